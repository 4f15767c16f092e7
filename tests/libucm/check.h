/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef CHECK_H
#define CHECK_H

#include <stdbool.h>
#include <stdio.h>

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof(*(array)))
#define CHECK(condition)	count(condition, #condition, "")

static int passed, failed;

static inline void count(bool good, const char *what, const char *got)
{
	if (good) {
		passed++;
	} else {
		failed++;
		printf("wrong: %s %s\n", what, got);
	}
}

/* Returns the exit status. */
static inline int summary(void)
{
	printf("%d passed, %d failed\n", passed, failed);
	return !!failed;
}

#endif
