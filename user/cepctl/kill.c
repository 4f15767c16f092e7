// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* cepctl kill: ends connections, as "ss -K" does. */
#include "entry.h"
#include "filter.h"
#include "walk.h"

struct request {
	struct filter filter;
	bool all;
	bool dry_run;
};

static bool is_connected(const struct cep_entry *entry)
{
	return entry->state == CEP_STATE_ESTABLISHED || entry->state == CEP_STATE_LAP_SENT ||
	       entry->state == CEP_STATE_LAP_RCVD;
}

/* All are chosen before any is ended, or an owner that reconnects at once could be hit for ever. */
static size_t choose(struct cep_channel *channel, const struct filter *filter,
		     struct cep_entry_details **chosen)
{
	struct cep_walk walk = { .channel = channel };
	const struct cep_entry_details *cep;
	size_t count = 0;

	*chosen = NULL;
	while ((cep = next_cep(&walk))) {
		if (!is_connected(&cep->entry) || !filter_matches(filter, cep))
			continue;
		*chosen = grow(*chosen, count, sizeof(*cep));
		(*chosen)[count++] = *cep;
	}
	return count;
}

static int end_connections(struct cep_channel *channel, const struct request *request)
{
	struct cep_entry_details *chosen;
	size_t count = choose(channel, &request->filter, &chosen), ended = 0;
	struct listing listing;
	int error = 0;

	/* Before any is printed: a reader that leaves early must not stop it half way. */
	for (size_t i = 0; i < count; i++) {
		int ret = request->dry_run ? 0 : cep_kill(channel, &chosen[i].entry);

		if (!ret)
			chosen[ended++] = chosen[i];
		else if (ret != -ENOENT && ret != -EBADFD)	/* it has ended meanwhile */
			error = ret;
	}
	listing = listing_begin(channel);
	for (size_t i = 0; i < ended; i++)
		listing_add(&listing, &chosen[i]);
	listing_end(&listing);
	free(chosen);
	fflush(stdout);

	if (error)
		warnx("cannot end a connection: %s", dump_error(error));
	else if (!ended)
		warnx("no established connection matches");
	else if (request->dry_run)
		warnx("nothing was ended, because of --dry-run");
	return ended && !error ? EXIT_SUCCESS : EXIT_FAILURE;
}

static error_t parse_option(int key, char *arg __attribute__((unused)), struct argp_state *state)
{
	struct request *request = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &request->filter;
		break;
	case 'a':
		request->all = true;
		break;
	case 'n':
		request->dry_run = true;
		break;
	case ARGP_KEY_END:
		if (!request->filter.narrows && !request->all)
			argp_error(state, "say which connections, as with --peer or --pid, or give --all");
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static const struct argp kill_argp = {
	.options = (const struct argp_option[]) {
		{ "all", 'a', NULL, 0, "Every connection, if no filter is given", 0 },
		{ "dry-run", 'n', NULL, 0, "Only list what would be ended", 0 },
		{}
	},
	.parser = parse_option,
	.doc = "End established connections, and list them. Both ends see an ordinary disconnect.\n"
	       "\vWithout CAP_NET_ADMIN, only your own can be ended. The exit status is 1 if none matches.",
	.children = (const struct argp_child[]) {
		{ .argp = &filter_argp }, { .argp = &table_argp }, {}
	},
};

int cmd_kill(int argc, char **argv)
{
	struct request request = {};
	struct cep_channel *channel;
	int status;

	argp_parse(&kill_argp, argc, argv, 0, NULL, &request);
	channel = open_channel(0);
	request.filter.device_id = find_device(channel, &request.filter.device);
	status = end_connections(channel, &request);
	cep_close(channel);
	return status;
}
