// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <ctype.h>
#include <stdio.h>

#include "metrics.h"

void begin_metric(const char *name, const char *type, const char *help)
{
	printf("# HELP ib_cep_%s %s.\n# TYPE ib_cep_%s %s\n", name, help, name, type);
}

static void print_quoted(const char *value)
{
	putchar('"');
	for (const char *c = value; *c; c++)
		printf(*c == '"' || *c == '\\' ? "\\%c" : "%c", isprint((unsigned char)*c) ? *c : '?');
	putchar('"');
}

void begin_port_sample(const char *name, const char *device, unsigned int port)
{
	printf("ib_cep_%s{device=", name);
	print_quoted(device);
	printf(",port=\"%u\"", port);
}

void add_label(const char *name, const char *value)
{
	printf(",%s=", name);
	print_quoted(value);
}
