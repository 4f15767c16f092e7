// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The module's state table, made writable: to count which cells run, and to plant faults. */
#include <stdio.h>
#include <sys/mman.h>

#include "names.h"
#include "sim.h"

static struct cep_cell shipped[CEP_STATES][CEP_INPUTS];
static u64 visits[CEP_STATES][CEP_INPUTS];

static struct cep_cell *writable_cell(int state, int input)
{
	char *cell = (char *)&cep_table[state][input];
	size_t offset = (uintptr_t)cell % PAGE_SIZE;

	if (mprotect(cell - offset, offset + sizeof(struct cep_cell), PROT_READ | PROT_WRITE))
		shim_fail("the state table cannot be changed");
	/* Or the compiler drops stores to what it knows to be constant. */
	asm("" : "+r" (cell));
	return (struct cep_cell *)cell;
}

static int count_and_run(struct cep_conn *conn, struct cep_step *step)
{
	visits[conn->state][step->input]++;
	return shipped[conn->state][step->input].action(conn, step);
}

void count_cells(void)
{
	for (int state = 0; state < CEP_STATES; state++) {
		for (int input = 0; input < CEP_INPUTS; input++) {
			struct cep_cell *cell = writable_cell(state, input);

			shipped[state][input] = *cell;
			if (cell->action)
				cell->action = count_and_run;
		}
	}
}

/* The units and the fuzzer have kill and keepalive. */
static bool is_simulated(int state, int input)
{
	return input != CEP_IN_KILL && input != CEP_IN_PEER_LOST &&
	       (state != CEP_STATE_DREQ_SENT || input != CEP_IN_DISCONNECT_ANSWER);
}

void report_cells(void)
{
	for (int state = 0; state < CEP_STATES; state++)
		for (int input = 0; input < CEP_INPUTS; input++)
			if (shipped[state][input].action && !visits[state][input] &&
			    is_simulated(state, input))
				printf("unvisited %s:%s\n", state_names[state], input_names[input]);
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
		writable_cell(state, input)->next = next;
	else
		writable_cell(state, input)->action = NULL;
	return true;
}
