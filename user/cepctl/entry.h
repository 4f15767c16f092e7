/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A CEP in words and in JSON, for every command that shows one. */
#ifndef CEPCTL_ENTRY_H
#define CEPCTL_ENTRY_H

#include "fields.h"

/* What libucm-job writes into a label. */
struct job_label {
	char job[CEP_LABEL_SIZE];
	uint32_t rank;
};

bool read_job_label(const char label[CEP_LABEL_SIZE], struct job_label *parsed);
bool has_process(const struct cep_entry *entry);
struct text owner_text(const struct cep_entry *entry);
struct text job_text(const char label[CEP_LABEL_SIZE]);
struct text service_text(uint64_t id);
struct text peer_text(const struct cep_entry *entry);
/* Where it is and whose: the fields that a CEP and a record of the history share. */
struct json_object *identity_json(const struct cep_entry_details *cep, const struct port_list *ports);

/* A table of CEPs, or with --json an array. */
struct listing {
	struct libscols_table *table;
	struct port_list ports;
};

struct listing listing_begin(struct cep_channel *channel);
void listing_add(struct listing *listing, const struct cep_entry_details *cep);
void listing_end(struct listing *listing);

#endif
