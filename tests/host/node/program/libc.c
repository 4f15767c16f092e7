// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Linked into a program, these take the place of the C library's calls, and lead to the node. */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <rdma/ib_user_cep.h>

#include "../system.h"

#define UNUSED		__attribute__((unused))

#pragma GCC diagnostic ignored "-Wmissing-prototypes"

static bool input_ended;

static int with_errno(int result)
{
	if (result >= 0)
		return result;
	errno = -result;
	return -1;
}

/* The node has no other file, and so no rdma_cm. */
int __wrap_open(const char *path, int flags)
{
	return with_errno(strcmp(path, CEP_DEVICE_PATH) ? -ENOENT : node_open(flags));
}

FILE *__wrap_fopen(const char *path UNUSED, const char *mode UNUSED)
{
	errno = ENOENT;
	return NULL;
}

int __wrap_close(int fd)
{
	return with_errno(fd < NODE_FIRST_FD ? -EBADF : node_close(fd));
}

int __wrap_ioctl(int fd, unsigned long request, void *argument)
{
	return with_errno(node_ioctl(fd, request, argument));
}

ssize_t __wrap_read(int fd, void *buffer, size_t size)
{
	return with_errno(node_read(fd, buffer, size));
}

int __wrap_poll(struct pollfd *one, nfds_t count, int timeout_ms)
{
	if (count != 1 || timeout_ms < 0)
		return with_errno(-EINVAL);
	one->revents = node_poll(one->fd, timeout_ms * 1000ULL) & one->events;
	return !!one->revents;
}

int __wrap_clock_gettime(clockid_t clock UNUSED, struct timespec *now)
{
	*now = (struct timespec) { node_now_us() / 1000000, node_now_us() % 1000000 * 1000 };
	return 0;
}

int __wrap_sigaction(int signal, const struct sigaction *action, struct sigaction *old UNUSED)
{
	node_handle(signal, action->sa_handler);
	return 0;
}

int __wrap_pause(void)
{
	node_pause();
	return with_errno(-EINTR);
}

/* What getline() is in the C library's header. */
ssize_t __wrap___getdelim(char **line, size_t *room UNUSED, int end UNUSED, FILE *input UNUSED)
{
	free(*line);
	*line = node_read_line();
	input_ended = !*line;
	return input_ended ? -1 : (ssize_t)strlen(*line);
}

int __wrap_feof(FILE *input UNUSED)
{
	return input_ended;
}

int __wrap_puts(const char *text)
{
	node_print(text);
	node_print("\n");
	return 0;
}

int __wrap_printf(const char *format, ...)
{
	va_list arguments;
	char text[256];
	int length;

	va_start(arguments, format);
	length = vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	node_print(text);
	return length;
}
