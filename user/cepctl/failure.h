/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The kernel's history of failures, and what its records mean. */
#ifndef CEPCTL_FAILURE_H
#define CEPCTL_FAILURE_H

#include "entry.h"

/* Every cause fits a byte. */
#define NUM_CAUSES	(UINT8_MAX + 1)

struct failures {
	struct cep_failure *records;	/* oldest first; the caller frees them */
	size_t count;
	uint64_t cursor;
};

/* Replaces the records by those that are new or have changed since. Returns 0 or an errno. */
int read_failures(struct cep_channel *channel, struct failures *failures);
struct cep_entry_details failure_as_cep(const struct cep_failure *failure);
bool is_known_cause(unsigned int cause);
bool shows_one_way_loss(const struct cep_failure *failure);
struct text cause_text(const struct cep_failure *failure);

#endif
