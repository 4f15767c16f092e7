/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef CEPCTL_RECORD_H
#define CEPCTL_RECORD_H

#include "fields.h"

#define EVENT_PREFIX	"cep_"

enum record_kind { RECORD_SEND, RECORD_RECEIVE, RECORD_DROP, RECORD_STATE, RECORD_KINDS };

/* What a tracepoint said. Zero or NULL is not set; strings last until the next line is read. */
struct record {
	uint64_t time_us;
	enum record_kind kind;
	enum cep_message message;
	const char *from;
	const char *to;
	const char *cause;
	struct port_name where;
	struct cep_addr peer;
	uint64_t service_id;
	uint32_t local_id;
	uint32_t peer_id;
	uint32_t local_qpn;
	uint32_t peer_qpn;
	int status;
	unsigned int reason;
	bool has_reason;
	bool resend;
};

/* record.c */
extern const char *const record_kinds[RECORD_KINDS];

bool parse_record(char *line, struct record *record);
struct json_object *record_json(const struct record *record);

/* match.c: every meaning that the value of --match can have. */
struct match {
	const char *word;
	struct port_name where;
	bool is_number;
	uint64_t number;
	bool is_address;
	struct cep_addr address;
};

void parse_match(struct argp_state *state, const char *value, struct match *match);
bool record_matches(const struct record *record, const struct match *match);

#endif
