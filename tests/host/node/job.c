// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Programs as tasks of the node: their start, input, output, signals and end. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "node.h"

#define ARGUMENTS_MAX	8

static struct job jobs[NODE_JOBS];

struct job *job_current(void)
{
	for (struct job *job = jobs; job < jobs + NODE_JOBS; job++)
		if (job->task == current)
			return job;
	shim_fail("a system call comes from no program");
}

static struct job *named_job(void)
{
	u64 index = number();

	WARN_ON(index >= NODE_JOBS);
	return &jobs[index];
}

void job_print(const char *text)
{
	printf("output %td", job_current() - jobs);
	print_bytes(text, strlen(text));
	putchar('\n');
}

/* On the way back to the program. */
void job_take_signals(void)
{
	struct job *job = job_current();

	if (current->killed)
		longjmp(job->leave, 1);
	current->signalled = false;
	while (job->pending) {
		int signal = __builtin_ctz(job->pending);

		job->pending &= ~BIT(signal);
		job->handlers[signal](signal);
	}
}

/* Until there is more input, or a signal. */
void job_wait(void)
{
	set_current_state(TASK_INTERRUPTIBLE);
	schedule();
	job_take_signals();
}

static int call_main(char *command)
{
	char *argv[ARGUMENTS_MAX + 1] = {};
	int (*start)(int argc, char **argv);
	void *object;
	int argc = 0;

	while (command && argc < ARGUMENTS_MAX)
		argv[argc++] = strsep(&command, ",");
	object = dlopen(argv[0], RTLD_NOW);
	if (!object)
		shim_fail("%s", dlerror());
	start = dlsym(object, "main");
	return start(argc, argv);
}

static void release(struct job *job)
{
	unsigned long index;
	struct shim_qp *qp;
	struct file *file;

	xa_for_each(&job->files, index, file)
		shim_close(xa_erase(&job->files, index));
	xa_for_each(&job->qps, index, qp)
		shim_qp_destroy(xa_erase(&job->qps, index));
	xa_destroy(&job->files);
	xa_destroy(&job->qps);
	shim_process_exit(job->process);
	free(job->command);
}

/* The status is as wait() gives it. */
static void run(void *argument)
{
	struct job *job = argument;

	shim_process_enter(job->process);
	if (!setjmp(job->leave))
		job->status = call_main(job->command) << 8;
	release(job);
	job->task = NULL;
	printf("exit %td %d\n", job - jobs, job->status);
}

int do_start(void)
{
	struct job *job = named_job();
	u32 uid = number();

	job->process = shim_process_create(uid, uid ? 0 : U64_MAX, &init_net);
	job->command = strdup(word());
	xa_init(&job->files);
	xa_init(&job->qps);
	job->task = shim_spawn("program", run, job);
	return 0;
}

/* With no bytes, the input ends. */
int do_input(void)
{
	struct job *job = named_job();
	size_t unread = strlen(job->input);
	size_t size = bytes(job->input + unread, sizeof(job->input) - unread - 1);

	job->input[unread + size] = '\0';
	job->input_closed |= !size;
	if (job->task)
		shim_wake(job->task, TASK_INTERRUPTIBLE);
	return 0;
}

int do_signal(void)
{
	struct job *job = named_job();
	u32 signal = number() % ARRAY_SIZE(job->handlers);

	if (!job->task)
		return 0;
	if (job->handlers[signal])
		job->pending |= BIT(signal);
	else
		job->status = signal;
	shim_signal(job->task, !job->handlers[signal]);
	return 0;
}
