// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <stdarg.h>
#include <stdio.h>

#include "base/env.h"

void env_log(const struct env *env, enum log_level level, const char *format, ...)
{
	char text[2 * ERROR_MAX];
	va_list args;

	if ((int)level > env->settings.verbose)
		return;
	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	fprintf(stderr, "cep-job [%s rank %u] %s\n", env->host_name, env->rank, text);
}
