// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Usage: cep-node SEED
 *
 * Obeys a command a line. The answer is a line for each packet and each piece of a
 * program's output, then "done RESULT". The clock stands still between commands.
 * At the end of the input it unloads ib_cep, and the shim looks for leaks.
 */
#include <stdio.h>
#include <stdlib.h>

#include "node.h"

#define PREEMPTION_PERCENT	20
#define RAM_PAGES		((1UL << 30) / PAGE_SIZE)

static char *rest;

char *word(void)
{
	return strsep(&rest, "\n ") ?: "";
}

u64 number(void)
{
	return strtoull(word(), NULL, 0);
}

size_t bytes(void *to, size_t room)
{
	const char *hex = word();
	size_t size = strlen(hex) / 2;

	WARN_ON(size > room);
	for (size_t i = 0; i < size; i++)
		((u8 *)to)[i] = strtoul((char[]){ hex[2 * i], hex[2 * i + 1], '\0' }, NULL, 16);
	return size;
}

void print_bytes(const void *from, size_t size)
{
	putchar(' ');
	for (const u8 *byte = from; size--; byte++) {
		putchar("0123456789abcdef"[*byte >> 4]);
		putchar("0123456789abcdef"[*byte & 15]);
	}
}

static int do_sleep(void)
{
	shim_sleep(number());
	return 0;
}

static int do_set(void)
{
	const char *name = word();

	return shim_set_param(name, word());
}

static int do_get(void)
{
	return shim_get_number(word());
}

static const struct {
	const char *name;
	int (*run)(void);
} commands[] = {
	{ "sleep", do_sleep },		/* MICROSECONDS */
	{ "set", do_set },		/* PARAMETER VALUE */
	{ "get", do_get },		/* PARAMETER */
	{ "interface", do_interface },	/* MAC IPV4 IPV6 */
	{ "station", do_station },	/* MAC IPV4 IPV6 */
	{ "plug", do_plug },		/* INTERFACE NAME */
	{ "unplug", do_unplug },	/* INTERFACE */
	{ "packet", do_packet },	/* MAC SOURCE DESTINATION MAD */
	{ "start", do_start },		/* JOB USER PATH,ARGUMENT,... */
	{ "input", do_input },		/* JOB [BYTES] */
	{ "signal", do_signal },	/* JOB NUMBER */
};

static int obey(const char *name)
{
	for (int i = 0; i < ARRAY_SIZE(commands); i++)
		if (!strcmp(commands[i].name, name))
			return commands[i].run();
	shim_fail("there is no command %s", name);
}

static void serve(void *unused)
{
	char *line = NULL;
	size_t room = 0;

	shim_preemption = PREEMPTION_PERCENT;
	shim_settings.ram_pages = RAM_PAGES;
	network_init();
	WARN_ON(shim_insmod("ib_cep"));
	while (getline(&line, &room, stdin) > 0) {
		int result;

		rest = line;
		result = obey(word());
		shim_settle();
		printf("done %d\n", result);
		fflush(stdout);
	}
	free(line);
	shim_rmmod("ib_cep");
	network_exit();
}

void shim_failed(void)
{
	_Exit(1);
}

int main(int argc, char **argv)
{
	if (argc != 2)
		return 2;
	shim_run(strtoull(argv[1], NULL, 0), serve, NULL);
	return 0;
}
