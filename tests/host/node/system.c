// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The node's side of its programs' system calls. */
#include "node.h"
#include "system.h"

static int next_fd = NODE_FIRST_FD;
static u32 next_qpn = 17;

static int finish(long result)
{
	job_take_signals();
	return result == -ERESTARTSYS ? -EINTR : result;
}

static struct file *file_of(int fd)
{
	struct file *file = xa_load(&job_current()->files, fd);

	if (!file)
		shim_fail("a program uses descriptor %d, which is not open", fd);
	return file;
}

int node_open(int flags)
{
	struct file *file = shim_open(flags);
	int fd = next_fd++;

	if (IS_ERR(file))
		return PTR_ERR(file);
	xa_store(&job_current()->files, fd, file, __GFP_NOFAIL);
	return fd;
}

int node_close(int fd)
{
	shim_close(file_of(fd));
	xa_erase(&job_current()->files, fd);
	return finish(0);
}

int node_ioctl(int fd, unsigned int request, void *argument)
{
	return finish(shim_ioctl(file_of(fd), request, argument));
}

int node_read(int fd, void *buffer, size_t size)
{
	return finish(shim_read(file_of(fd), buffer, size));
}

/* Returns the events, which have the values of poll()'s. */
int node_poll(int fd, uint64_t timeout_us)
{
	return finish(shim_poll(file_of(fd), timeout_us));
}

uint64_t node_now_us(void)
{
	return shim_now;
}

void node_handle(int signal, void (*handler)(int signal))
{
	job_current()->handlers[signal] = handler;
}

void node_pause(void)
{
	job_wait();
}

char *node_read_line(void)
{
	struct job *job = job_current();
	char *end, *line;

	while (!(end = strchr(job->input, '\n'))) {
		if (job->input_closed)
			return NULL;
		job_wait();
	}
	line = strndup(job->input, ++end - job->input);
	memmove(job->input, end, strlen(end) + 1);
	return line;
}

void node_print(const char *text)
{
	job_print(text);
}

uint32_t node_create_qp(uint32_t device)
{
	struct job *job = job_current();
	u32 qpn = next_qpn++;

	xa_store(&job->qps, qpn, shim_qp_create(network_device(device), qpn, job->process),
		 __GFP_NOFAIL);
	return qpn;
}

void node_destroy_qp(uint32_t qpn)
{
	shim_qp_destroy(xa_erase(&job_current()->qps, qpn));
}
