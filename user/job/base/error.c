// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <stdarg.h>
#include <stdio.h>
#include <sys/resource.h>
#include <infiniband/cep_job.h>

#include "base/error.h"

static __thread char last_error[ERROR_MAX];

const char *cep_job_last_error(void)
{
	return last_error;
}

void set_last_error(const char *format, ...)
{
	char text[ERROR_MAX];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	memcpy(last_error, text, sizeof(text));
}

void blame_memlock(int error)
{
	struct rlimit limit;

	/* The kernel says EPERM if the limit is zero. */
	if ((error == -ENOMEM || error == -EPERM) && !getrlimit(RLIMIT_MEMLOCK, &limit) &&
	    limit.rlim_cur != RLIM_INFINITY)
		set_last_error("%s; locked memory is limited to %llu KiB (ulimit -l)", last_error,
			       (unsigned long long)limit.rlim_cur / 1024);
}

void list_append(char *list, size_t room, const char *format, ...)
{
	size_t len = strlen(list);
	va_list args;

	if (len && len + 2 < room)
		len += snprintf(list + len, room - len, ", ");
	va_start(args, format);
	len += vsnprintf(list + len, room - len, format, args);
	va_end(args);
	if (len >= room)
		memcpy(list + room - sizeof("..."), "...", sizeof("..."));
}
