// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Silence alone never changes the choice, since the peer may only be busy. It starts
 * rounds of probes along all paths. The choice changes once the peer has answered on
 * one path while each better one has let several further probes go by.
 */
#include "fabric/search.h"

/* In probe intervals: before the first round, and before the paths are tested again. */
#define FIRST_DELAY 5
#define RETEST_DELAY 20
/* From the first answer. It outlasts a lost ARP packet, which is repeated after a second. */
#define GIVE_UP_DELAY 15
#define ROUNDS_BEFORE_BACKOFF 8
#define BACKOFF_DOUBLINGS 4
#define PROBES_PER_ROUND 32
#define PROBES_TO_GIVE_UP 4
/* How long later connections pass over a path that was given up. */
#define AVOID_MS 60000

typedef bool path_test(const struct search *search, const struct path *path);

bool is_path_error(int error)
{
	static const int errors[] = {
		EADDRINUSE, EADDRNOTAVAIL, ECOMM, EHOSTUNREACH, EMEDIUMTYPE, ENETDOWN, ENETUNREACH,
		ENODATA, ENODEV, ETIMEDOUT,
	};

	for (size_t i = 0; i < ARRAY_SIZE(errors); i++)
		if (error == -errors[i])
			return true;
	return false;
}

static const struct address *source_of(const struct search *search, const struct path *path)
{
	return &search->fabric->sources.addresses[path->local_id];
}

static int probe_interval(const struct search *search)
{
	const struct settings *settings = &search->fabric->env->settings;

	/* A short connect_timeout must leave time for a second path. */
	return MAX(MIN(settings->resend, settings->connect_timeout / 40), 1);
}

static struct avoided_path avoided_key(const struct path *path)
{
	struct avoided_path entry = { .key = {
		.lid = path->remote_lid, .vlan = path->remote.vlan, .local_id = path->local_id,
	} };

	memcpy(entry.key.gid, path->remote.gid.raw, sizeof(entry.key.gid));
	return entry;
}

static bool is_avoided(const struct search *search, const struct path *path)
{
	const struct table *avoided = &search->fabric->avoided_paths;
	struct avoided_path entry = avoided_key(path);
	int index = table_find(avoided, &entry);

	return index >= 0 && now_ms() < ((struct avoided_path *)table_item(avoided, index))->until;
}

static void set_avoided(struct search *search, const struct path *path, bool avoid)
{
	struct table *avoided = &search->fabric->avoided_paths;
	struct avoided_path entry = avoided_key(path);
	int index = table_find(avoided, &entry);

	if (index >= 0)
		table_remove(avoided, index);
	entry.until = now_ms() + AVOID_MS;
	if (avoid)
		table_add(avoided, &entry);
}

static bool has_not_failed(const struct search *search, const struct path *path)
{
	(void)search;
	return !path->failed;
}

static bool is_promising(const struct search *search, const struct path *path)
{
	return !path->failed && source_of(search, path)->present && !is_avoided(search, path);
}

static bool is_proven(const struct search *search, const struct path *path)
{
	return has_not_failed(search, path) && path->answered;
}

/* The best paths that pass @test and share no port. */
static struct path_set choose(const struct search *search, path_test *test)
{
	unsigned int local_taken = 0, remote_taken = 0;
	struct path_set set = {};

	for (unsigned int i = 0; i < search->path_count && set.count < search->rails_wanted; i++) {
		struct path *path = &search->paths[i];

		if (local_taken & 1U << path->local_physical ||
		    remote_taken & 1U << path->remote_physical || !test(search, path))
			continue;
		local_taken |= 1U << path->local_physical;
		remote_taken |= 1U << path->remote_physical;
		set.paths[set.count++] = path;
	}
	return set;
}

static bool choose_untested(struct search *search)
{
	search->chosen = choose(search, is_promising);
	if (!search->chosen.count)
		search->chosen = choose(search, has_not_failed);
	return search->chosen.count;
}

static void decide(struct search *search, const struct path_set *set)
{
	bool restart = !search->usable ||
		       memcmp(set->paths, search->chosen.paths, sizeof(set->paths)) != 0;

	for (struct path *path = search->paths; path < search->paths + search->path_count; path++) {
		if (!path->answered && path->probes >= PROBES_TO_GIVE_UP &&
		    !time_left(search->settle_at))
			set_avoided(search, path, true);
		path->answered = false;
	}
	search->chosen = *set;
	search->usable = true;
	search->heard = false;
	search->round = 0;
	cep_job_timer_set(&search->timer, RETEST_DELAY * probe_interval(search));
	if (restart)
		search->found(search->arg);
}

static void on_answer(struct probe_client *client, unsigned int index)
{
	struct search *search = container_of(client, struct search, client);
	struct path_set best;

	if (index >= search->path_count || !search->round)
		return;
	search->paths[index].answered = true;
	set_avoided(search, &search->paths[index], false);
	if (!search->heard) {
		search->heard = true;
		search->settle_at = deadline_after(GIVE_UP_DELAY * probe_interval(search));
		for (unsigned int i = 0; i < search->path_count; i++)
			search->paths[i].probes = 0;
		cep_job_timer_set(&search->timer, probe_interval(search));
	}
	best = choose(search, is_promising);
	for (unsigned int i = 0; i < best.count; i++)
		if (!best.paths[i]->answered)
			return;
	if (best.count)
		decide(search, &best);
}

/* Returns whether it made a choice, after which the search may be gone. */
static bool settle(struct search *search)
{
	struct path_set best = choose(search, is_proven);
	const struct path *end = best.count == search->rails_wanted ? best.paths[best.count - 1] :
				 search->paths + search->path_count;

	for (const struct path *path = search->paths; path < end; path++)
		if (!path->answered && path->probes < PROBES_TO_GIVE_UP)
			return false;
	/* Only paths that have failed before are left; what was wrong may have passed. */
	if (!best.count) {
		for (unsigned int i = 0; i < search->path_count; i++)
			search->paths[i].failed = false;
		best = choose(search, is_proven);
	}
	decide(search, &best);
	return true;
}

static void probe(struct search *search, struct path *path)
{
	int err = probe_send(&search->fabric->prober, &search->client, path - search->paths, path,
			     search->peer_tag);

	if (err == -EAGAIN)
		return;
	path->tried = true;
	path->error = err ?: path->error;
	path->probes += path->probes < PROBES_TO_GIVE_UP;
}

/* The chosen paths go first, and at first alone, which is enough if they work. */
static void send_probes(struct search *search)
{
	if (!search->round) {
		for (unsigned int i = 0; i < search->chosen.count; i++)
			probe(search, search->chosen.paths[i]);
		return;
	}
	for (unsigned int i = 0; i < MIN(search->path_count, PROBES_PER_ROUND); i++) {
		struct path *path = &search->paths[search->cursor++ % search->path_count];

		if (!path->answered)
			probe(search, path);
	}
}

static void probe_round(void *arg)
{
	struct search *search = arg;
	unsigned int quick_rounds = ROUNDS_BEFORE_BACKOFF + search->path_count / PROBES_PER_ROUND;
	unsigned int doublings = 0;

	if (search->heard && !time_left(search->settle_at) && settle(search))
		return;
	send_probes(search);
	if (++search->round > quick_rounds && !search->heard)
		doublings = MIN(search->round - quick_rounds, BACKOFF_DOUBLINGS);
	cep_job_timer_set(&search->timer, probe_interval(search) << doublings);
}

void search_start(struct search *search, bool verify, void (*found)(void *arg), void *arg)
{
	bool has_choice = search->path_count > 1;

	search->found = found;
	search->arg = arg;
	search->usable = !verify || !has_choice;
	for (unsigned int i = 0; i < search->chosen.count; i++)
		search->chosen.paths[i]->tried = true;
	if (!search->usable) {
		probe_round(search);
		return;
	}
	if (has_choice)
		cep_job_timer_set(&search->timer, FIRST_DELAY * probe_interval(search));
	found(arg);
}

void search_path_failed(struct search *search, struct path *path, int error)
{
	path->error = error;
	path->failed = true;
	search->usable = false;
	if (!search->heard) {
		search->round = 1;
		cep_job_timer_set(&search->timer, 0);
	}
}

bool search_rule_out(struct search *search, struct path *path, int error)
{
	path->error = error;
	path->failed = true;
	path->tried = true;
	return choose_untested(search);
}

static const char *error_text(int error)
{
	if (error == -ECOMM)
		return "the subnet administrator did not answer";
	return error == -EADDRINUSE ? "another process answers" : strerror(-error);
}

void search_describe(const struct search *search, char *text, size_t room)
{
	for (unsigned int i = 0; i < search->path_count; i++) {
		const struct path *path = &search->paths[i];
		bool has_cause = path->error && path->error != -ETIMEDOUT;

		if (path->tried)
			list_append(text, room, has_cause ? "%s to %s [%s]" : "%s to %s",
				    address_name(source_of(search, path)),
				    gid_text(&path->remote.gid), error_text(path->error));
	}
}

int search_create(struct fabric *fabric, const struct record *theirs, uint64_t key, uint32_t rank,
		  struct search **search)
{
	struct search *new = malloc(sizeof(*new));
	struct env *env = fabric->env;
	int count;

	if (!new)
		return no_memory();
	*new = (struct search){
		.fabric = fabric, .peer_tag = rank_tag(key, rank), .peer_host = theirs->host,
		.rails_wanted = MIN(fabric->rail_count, theirs->rail_count),
		.client = { .answered = on_answer, .slot = -1 },
	};
	timer_init(&new->timer, &env->loop, probe_round, new);
	sources_describe(&fabric->sources, &fabric->record);
	count = paths_list(&fabric->record, theirs,
			   env->key != key ? env->key < key : env->rank < rank, &new->paths);
	if (count >= 0) {
		new->path_count = count;
		count = probe_client_add(&fabric->prober, &new->client);
	}
	if (count < 0) {
		search_destroy(new);
		return count;
	}
	choose_untested(new);
	*search = new;
	return 0;
}

void search_destroy(struct search *search)
{
	if (!search)
		return;
	cep_job_timer_set(&search->timer, -1);
	probe_client_remove(&search->fabric->prober, &search->client);
	free(search->paths);
	free(search);
}
