// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The rest of the protocol is linked against a copy of the table that can be damaged. */
#define cep_table shipped_table
#include "protocol/table.c"	/* NOLINT(bugprone-suspicious-include) */
#undef cep_table

#include "sim.h"

struct cep_cell cep_table[CEP_STATES][CEP_INPUTS];

static void __attribute__((constructor)) copy_table(void)
{
	memcpy(cep_table, shipped_table, sizeof(cep_table));
}

static int index_of(const char *name, const char * const *names, int count)
{
	while (count--)
		if (name && names[count] && !strcmp(names[count], name))
			break;
	return count;
}

/* "STATE:INPUT" empties a cell, and "STATE:INPUT:NEXT" makes it lead elsewhere. */
bool plant(char *fault)
{
	int state = index_of(strsep(&fault, ":"), state_names, CEP_STATES);
	int input = index_of(strsep(&fault, ":"), input_names, CEP_INPUTS);
	int next = index_of(fault, state_names, CEP_STATES);

	if (state < 0 || input < 0 || (fault && next < 0) || !cep_table[state][input].action)
		return false;
	if (fault)
		cep_table[state][input].next = next;
	else
		cep_table[state][input].action = NULL;
	return true;
}
