// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* watch --match: a value is compared by what it means, however it is spelled. */
#include "host.h"
#include "record.h"

#define HEX_CHARACTERS	"0123456789abcdefABCDEFxX"

static bool is(const char *word, const char *name)
{
	return name && same_name(word, name);
}

/* These are never looked up as host names. */
static bool is_word(const char *value)
{
	/* Every code that has a name fits a byte. */
	for (unsigned int code = 0; code <= UINT8_MAX; code++)
		if (is(value, cep_message_name(code)) || is(value, cep_state_name(code)) ||
		    is(value, cep_reason_name(CEP_MSG_REJ, code)) ||
		    is(value, cep_reason_name(CEP_MSG_APR, code)) ||
		    is(value, cep_reason_name(CEP_MSG_SIDR_REP, code)) ||
		    is(value, drop_name(code)) || is(value, errno_name(code)) ||
		    (code < RECORD_KINDS && is(value, record_kinds[code])))
			return true;
	return is(value, "resend");
}

static bool is_device(const char *value)
{
	return *read_line("/sys/class/infiniband/%.*s/node_type", (int)strcspn(value, "/:"), value).s;
}

void parse_match(struct argp_state *state, const char *value, struct match *match)
{
	*match = (struct match) {};
	if (is_word(value)) {
		match->word = value;
		return;
	}
	if (is_device(value)) {
		parse_port_name(state, value, &match->where);
		return;
	}
	match->is_number = read_service(value, &match->number);
	/* Bare digits are a number or a GID, and no host's name. */
	if (!value[strspn(value, HEX_CHARACTERS)])
		match->is_address = !cep_addr_parse(&match->address, text("gid:%s", value).s, NULL);
	if (!match->is_address && *value && (!match->is_number || value[strspn(value, HEX_CHARACTERS)]))
		match->is_address = !cep_addr_parse(&match->address, value, NULL);
	if (!match->is_number && !match->is_address)
		argp_error(state, "'%s' is not an address, a number, a device or a name that events use",
			   value);
}

static bool has_word(const struct record *record, const char *word)
{
	return is(word, record_kinds[record->kind]) || is(word, record->from) ||
	       is(word, record->to) || is(word, record->cause) ||
	       (record->message && is(word, cep_message_name(record->message))) ||
	       (record->has_reason && is(word, cep_reason_name(record->message, record->reason))) ||
	       is(word, errno_name(-record->status)) ||
	       (record->resend && is(word, "resend"));
}

static bool has_ip_port(const struct record *record, uint64_t port)
{
	return is_ip_service(record->service_id) && (uint16_t)record->service_id == port;
}

static bool has_number(const struct record *record, uint64_t number)
{
	if (record->has_reason && number == record->reason)
		return true;
	return number && (number == record->local_id || number == record->peer_id ||
			  number == record->local_qpn || number == record->peer_qpn ||
			  number == record->peer.lid || number == record->where.port ||
			  number == record->service_id || has_ip_port(record, number));
}

static bool has_address(const struct record *record, const struct cep_addr *wanted)
{
	if (!host_matches(wanted, &record->peer))
		return false;
	/* Only requests name their service, and the answers must not be lost with it. */
	if (!record->service_id && names_host(wanted))
		return true;
	return (!wanted->service_id || wanted->service_id == record->service_id) &&
	       (!wanted->ip_port || has_ip_port(record, wanted->ip_port));
}

bool record_matches(const struct record *record, const struct match *match)
{
	if (match->word)
		return has_word(record, match->word);
	if (*match->where.device)
		return port_matches(&match->where, record->where.device, record->where.port);
	return (match->is_number && has_number(record, match->number)) ||
	       (match->is_address && has_address(record, &match->address));
}
