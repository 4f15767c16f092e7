// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Usage: cep-shim-test [NAME SEEDS [trace]]; with no arguments, lists the names. */
#include <stdio.h>
#include <stdlib.h>

#include "selftest.h"

extern const struct selftest *const __start_selftests[], *const __stop_selftests[];

void shim_failed(void)
{
	_Exit(1);
}

int main(int argc, char **argv)
{
	shim_tracing = argc > 3;
	for (const struct selftest *const *test = __start_selftests; test < __stop_selftests; test++) {
		if (argc < 3) {
			puts((*test)->name);
		} else if (!strcmp((*test)->name, argv[1])) {
			for (u64 seed = 1; seed <= strtoull(argv[2], NULL, 10); seed++)
				shim_run(seed, (*test)->run, NULL);
			return 0;
		}
	}
	return argc < 3 ? 0 : 2;
}
