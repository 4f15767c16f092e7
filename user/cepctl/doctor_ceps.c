// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * cepctl doctor: connects that are stuck now, and those that have failed. A stuck one is
 * described as the failure that it is heading for, so that both get the same explanation.
 */
#include "doctor.h"
#include "failure.h"
#include "walk.h"

#define STUCK_US	(2 * SECOND_US)
/* The kernel has no cause of this number. */
#define ONE_WAY_LOSS	0

/* The failures of one cause. */
struct tally {
	uint64_t count;
	bool several_subjects;
	struct cep_failure last;
};

/* In @fix, %s stands for the peer. A cause that is missing here is nobody's fault, or speaks for itself. */
static const struct advice {
	const char *why;	/* NULL for the cause's own words */
	const char *fix;
	bool about_service;
} advice[NUM_CAUSES] = {
	[ONE_WAY_LOSS] = { NULL, "cepctl probe %s  # then look at each hop from here to there", false },
	[CEP_CAUSE_NO_ROUTE] = { NULL, "ip route get %s", false },
	[CEP_CAUSE_NOT_RDMA] = { NULL, "ip route get %s; cepctl ports", false },
	[CEP_CAUSE_NO_NEIGHBOUR] = {
		"no answer to ARP or neighbour discovery: either the host is down, or it is on another network",
		"ping %s", false },
	[CEP_CAUSE_NEIGHBOURS_FULL] = {
		"the neighbour table had no room for the peer",
		"sysctl net.ipv4.neigh.default.gc_thresh3 net.ipv6.neigh.default.gc_thresh3  # and raise them",
		false },
	[CEP_CAUSE_PORT_DOWN] = { NULL, "cepctl ports", false },
	[CEP_CAUSE_NO_SA] = {
		"the subnet administrator did not answer: either no subnet manager ran, or it was overloaded",
		"sminfo", false },
	[CEP_CAUSE_NO_PATH] = {
		"the subnet administrator knew no path: either the peer's port was down, or the P_Key is wrong for it",
		"cepctl probe %s", false },
	[CEP_CAUSE_NO_SOURCE] = { NULL, "cepctl ports", false },
	[CEP_CAUSE_NO_MEMORY] = { NULL, "cepctl list --summary; free", true },
	[CEP_CAUSE_UNANSWERED] = {
		"no answer: either our messages do not reach a CM there, or its answers are lost",
		"cepctl doctor  # on %s, which reports loss in one direction if ours arrive", false },
	[CEP_CAUSE_PEER_STALLED] = {
		"the peer's CM answered, but its program is stopped or too busy",
		"cepctl doctor  # on %s", false },
	[CEP_CAUSE_BACKLOG] = { NULL, "cepctl history --cause backlog", true },
	[CEP_CAUSE_STALLED] = {
		"the program here left a request unanswered: either it was stopped, or too busy",
		"cepctl list --listening", true },
	[CEP_CAUSE_MTU] = { NULL, "ip link  # here and on %s, and make the MTUs equal", false },
	[CEP_CAUSE_SERVICE_TAKEN] = { NULL, "cepctl list --listening", true },
	[CEP_CAUSE_PEER_DEAD] = {
		"no answer to keepalive probes: either the host went down, or the path to it did",
		"cepctl probe %s", false },
	[CEP_CAUSE_PEER_RESTARTED] = { NULL, "uptime  # on %s", false },
	[CEP_CAUSE_DEVICE_GONE] = { NULL, "dmesg", true },
};

static unsigned int real_cause(const struct cep_failure *failure)
{
	if (shows_one_way_loss(failure))
		return ONE_WAY_LOSS;
	if (failure->cause != CEP_CAUSE_GAVE_UP || !failure->unanswered ||
	    failure->duration_us < STUCK_US)
		return failure->cause;
	return failure->flags & CEP_ENTRY_DELAYED ? CEP_CAUSE_PEER_STALLED : CEP_CAUSE_UNANSWERED;
}

static struct text host_text(const struct cep_failure *failure)
{
	struct cep_addr host = failure->remote;

	host.ip_port = 0;
	return end_text(host);
}

static struct text subject_of(const struct cep_failure *failure)
{
	return advice[real_cause(failure)].about_service || !names_host(&failure->remote) ?
	       service_text(failure->service_id) : host_text(failure);
}

static void count_in(struct tally tallies[NUM_CAUSES], const struct cep_failure *failure)
{
	struct tally *tally = &tallies[real_cause(failure)];

	tally->several_subjects |= tally->count && !tally->several_subjects &&
				   strcmp(subject_of(failure).s, subject_of(&tally->last).s) != 0;
	tally->count += failure->count;
	tally->last = *failure;
}

static struct text why(struct cep_channel *channel, const struct cep_failure *failure)
{
	struct text holder;

	if (advice[real_cause(failure)].why)
		return text("%s", advice[real_cause(failure)].why);
	if (failure->cause != CEP_CAUSE_SERVICE_TAKEN)
		return cause_text(failure);
	holder = listener_owner(channel, failure->service_id, true);
	return text("rdma_listen() failed with EINVAL because a native listener %s",
		    *holder.s ? text("holds the port: %s", holder.s).s :
				"held the port, which has gone or is another user's");
}

static struct text occasion(const struct tally *tally, bool now)
{
	struct cep_entry_details cep = failure_as_cep(&tally->last);
	struct text owner = owner_text(&cep.entry), count = text("%llu", (__u64)tally->count);

	if (*owner.s)
		owner = text(", for %s", owner.s);
	if (now)
		return text("%s waiting now%s", count.s, owner.s);
	if (tally->count == 1)
		return text("at %s%s", date_text(tally->last.last_us).s, owner.s);
	return text("%s times, last at %s%s", count.s, date_text(tally->last.last_us).s, owner.s);
}

static void explain(struct cep_channel *channel, const struct tally tallies[NUM_CAUSES], bool now)
{
	for (unsigned int cause = 0; cause < NUM_CAUSES; cause++) {
		const struct tally *tally = &tallies[cause];

		if (tally->count && advice[cause].fix)
			finding(WARNING,
				text("%s%s", subject_of(&tally->last).s,
				     tally->several_subjects ? " and others" : "").s,
				text("%s (%s)", why(channel, &tally->last).s, occasion(tally, now).s).s,
				text(advice[cause].fix, host_text(&tally->last).s).s);
	}
}

/* Zero if all is well with it. */
static enum cep_cause looming_cause(const struct cep_entry_details *cep)
{
	const struct cep_entry *entry = &cep->entry;

	if (entry->flags & CEP_ENTRY_NEIGHBOURS_FULL)
		return CEP_CAUSE_NEIGHBOURS_FULL;
	if (entry->state == CEP_STATE_REQ_RCVD)
		return cep->age_us >= STUCK_US ? CEP_CAUSE_STALLED : 0;
	if (entry->waited_us < STUCK_US)
		return 0;
	if (entry->flags & CEP_ENTRY_NO_NEIGHBOUR)
		return CEP_CAUSE_NO_NEIGHBOUR;
	if (!entry->awaited || entry->flags & CEP_ENTRY_PACED)
		return 0;
	return entry->flags & CEP_ENTRY_DELAYED ? CEP_CAUSE_PEER_STALLED : CEP_CAUSE_UNANSWERED;
}

/* By a signal or a debugger. The state follows the name, which may hold anything. */
static bool is_stopped(const struct cep_entry *entry)
{
	struct text status = read_line("/proc/%u/stat", entry->pid);
	const char *after_name = strrchr(status.s, ')');

	return has_process(entry) && after_name &&
	       (!strncmp(after_name, ") T", 3) || !strncmp(after_name, ") t", 3));
}

static void check_listener(const struct cep_entry *entry, struct json_object *reported)
{
	struct text service = service_text(entry->service_id), owner = owner_text(entry);
	struct text key = text("%s %s", service.s, owner.s);
	bool stopped = is_stopped(entry);

	if (!stopped && (!entry->backlog || entry->pending < entry->backlog))
		return;
	/* An rdma_cm listener is there once for each device. */
	if (json_object_object_get(reported, key.s))
		return;
	put_bool(reported, key.s, true);
	if (stopped)
		finding(WARNING, service.s, text("the listener %s is stopped", owner.s).s,
			text("kill -CONT %u", entry->pid).s);
	else
		finding(WARNING, address_text(&entry->local).s,
			text("the backlog is full: %s is not answering requests", owner.s).s,
			text("cepctl list --service %#llx", entry->service_id).s);
}

void check_ceps(struct cep_channel *channel)
{
	struct tally *tallies = must(calloc(NUM_CAUSES, sizeof(*tallies)));
	struct json_object *reported = new_object();
	struct cep_walk walk = { .channel = channel };
	const struct cep_entry_details *cep;

	while ((cep = next_cep(&walk))) {
		const struct cep_entry *entry = &cep->entry;
		struct cep_failure failure = {
			.flags = entry->flags, .count = 1, .local = entry->local,
			.remote = entry->remote, .service_id = entry->service_id, .pid = entry->pid,
			.cause = looming_cause(cep), .state = entry->state, .tries = entry->tries,
		};

		memcpy(failure.owner, entry->owner, sizeof(failure.owner));
		if (entry->state == CEP_STATE_LISTEN)
			check_listener(entry, reported);
		else if (failure.cause && !(failure.cause == CEP_CAUSE_STALLED && is_stopped(entry)))
			count_in(tallies, &failure);
	}
	explain(channel, tallies, true);
	json_object_put(reported);
	free(tallies);
}

void check_history(struct cep_channel *channel, uint64_t since_us)
{
	struct tally *tallies = must(calloc(NUM_CAUSES, sizeof(*tallies)));
	struct failures failures = {};

	/* check_modules() has spoken of a module that is too old to keep one. */
	read_failures(channel, &failures);
	for (size_t i = 0; i < failures.count; i++)
		if (failures.records[i].last_us >= since_us &&
		    (failures.records[i].service_id & DOCTOR_SERVICE_MASK) != DOCTOR_SERVICES)
			count_in(tallies, &failures.records[i]);
	explain(channel, tallies, false);
	free(failures.records);
	free(tallies);
}
