// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "failure.h"

#define FAILURES_AT_ONCE	128
#define TRIES_BEYOND_CHANCE	3

/* A record that gains a repeat between two pages comes twice. */
static void add_failure(struct failures *failures, const struct cep_failure *failure)
{
	struct cep_failure *end = failures->records + failures->count;

	for (struct cep_failure *old = failures->records; old < end; old++) {
		if (old->id == failure->id) {
			memmove(old, old + 1, (end - old - 1) * sizeof(*old));
			end[-1] = *failure;
			return;
		}
	}
	failures->records = grow(failures->records, failures->count, sizeof(*failure));
	failures->records[failures->count++] = *failure;
}

int read_failures(struct cep_channel *channel, struct failures *failures)
{
	struct cep_failure page[FAILURES_AT_ONCE];
	int count;

	failures->count = 0;
	/* Not until a page is empty, which during a flood of failures none might be. */
	do {
		count = cep_list_failures(channel, &failures->cursor, page, ARRAY_SIZE(page));
		for (int i = 0; i < count; i++)
			add_failure(failures, &page[i]);
	} while (count == ARRAY_SIZE(page));
	return count < 0 ? count : 0;
}

struct cep_entry_details failure_as_cep(const struct cep_failure *failure)
{
	struct cep_entry_details cep = { .entry = {
		.flags = failure->flags, .local = failure->local, .remote = failure->remote,
		.service_id = failure->service_id, .uid = failure->uid, .pid = failure->pid,
		.state = failure->state,
	} };

	memcpy(cep.entry.owner, failure->owner, sizeof(cep.entry.owner));
	memcpy(cep.label, failure->label, sizeof(cep.label));
	return cep;
}

bool is_known_cause(unsigned int cause)
{
	return strcmp(cep_cause_name(cause), "UNKNOWN") != 0;
}

/*
 * The peer went on asking for what this side had answered, and never answered that. A repeat
 * alone may only have crossed the answer, and a reject for a reason shows that it arrived.
 */
bool shows_one_way_loss(const struct cep_failure *failure)
{
	return failure->flags & CEP_ENTRY_PEER_REPEATS && !(failure->flags & CEP_ENTRY_DELAYED) &&
	       failure->tries >= TRIES_BEYOND_CHANCE &&
	       (!failure->reason || failure->reason == CEP_REJ_TIMEOUT);
}

struct text cause_text(const struct cep_failure *failure)
{
	enum cep_message answer = failure->flags & CEP_ENTRY_SIDR ? CEP_MSG_SIDR_REP : CEP_MSG_REJ;

	if (shows_one_way_loss(failure))
		return text("loss in one direction: the peer's messages arrive, and ours do not");
	if (failure->cause == CEP_CAUSE_UNANSWERED && failure->unanswered)
		return text("no answer to %s", cep_message_name(failure->unanswered));
	if (failure->cause == CEP_CAUSE_REJECTED)
		return text("rejected: %s", cep_reason_text(answer, failure->reason));
	if (failure->cause == CEP_CAUSE_REFUSED && failure->reason)
		return text("%s (%s)", cep_cause_text(failure->cause),
			    cep_reason_name(answer, failure->reason));
	return text("%s", cep_cause_text(failure->cause));
}
