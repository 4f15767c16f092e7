// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Deliberate faults in the state table. */
#include <sys/mman.h>

#include "sim.h"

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
	struct cep_cell *cell;

	if (state < 0 || input < 0 || (fault && next < 0) || !cep_table[state][input].action)
		return false;
	cell = (struct cep_cell *)&cep_table[state][input];
	if (mprotect((char *)cell - (uintptr_t)cell % PAGE_SIZE, (uintptr_t)cell % PAGE_SIZE + sizeof(*cell),
		     PROT_READ | PROT_WRITE))
		return false;
	if (fault)
		WRITE_ONCE(cell->next, next);
	else
		WRITE_ONCE(cell->action, NULL);
	return true;
}
