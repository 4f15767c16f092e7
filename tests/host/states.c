// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Prints the generated part of Documentation/states.md. */
#include <stdio.h>

#include "names.h"

static bool leads_to(const struct cep_cell *cell, int state)
{
	return cell->action && (cell->next == state || cell->otherwise == state);
}

/* Ways of giving up leave nearly every state, and would hide the rest of the diagram. */
static bool is_drawn(int input)
{
	return input != CEP_IN_DESTROY && input != CEP_IN_DEVICE_GONE;
}

static void print_arrow(int from, int to)
{
	int labels = 0;

	for (int input = CEP_IN_REQ; input < CEP_INPUTS; input++) {
		if (!is_drawn(input) || !leads_to(&cep_table[from][input], to))
			continue;
		if (!labels++)
			printf("    %s --> %s: %s", state_names[from], state_names[to],
			       input_names[input]);
		else
			printf(", %s", input_names[input]);
	}
	if (labels)
		putchar('\n');
}

static void print_cell(int state, int input)
{
	const struct cep_cell *cell = &cep_table[state][input];

	if (!cell->action)
		return;
	printf("| %s | `%s` | %s", input_names[input], cell->name,
	       cell->next < CEP_STATES ? state_names[cell->next] : "unchanged");
	if (cell->otherwise != cell->next)
		printf(" or %s", state_names[cell->otherwise]);
	puts(" |");
}

int main(void)
{
	puts("## Diagram\n\nDESTROY and DEVICE_GONE are left out.\n\n```mermaid\nstateDiagram-v2");
	for (int from = 0; from < CEP_STATES; from++)
		for (int to = 0; to < CEP_STATES; to++)
			print_arrow(from, to);
	puts("```\n\n## Table");

	for (int state = 0; state < CEP_STATES; state++) {
		printf("\n### %s\n\n| Input | Action | Next |\n|---|---|---|\n", state_names[state]);
		for (int input = CEP_IN_REQ; input < CEP_INPUTS; input++)
			print_cell(state, input);
	}
	return 0;
}
