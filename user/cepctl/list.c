// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* cepctl list: the CEPs of this host, as ss(8) lists sockets. */
#include <inttypes.h>

#include "entry.h"
#include "filter.h"
#include "walk.h"

struct request {
	struct filter filter;
	bool summary;
};

static void print_summary(const uint64_t counts[NUM_STATES])
{
	struct libscols_table *table;

	if (output.json) {
		struct json_object *object = new_object();

		for (int state = CEP_STATE_RESOLVING; state < NUM_STATES; state++)
			put_number(object, cep_state_name(state), counts[state]);
		print_json(object);
		return;
	}
	table = table_new((const char *[]) { "STATE", ">COUNT" }, 2);
	for (int state = 0; state < NUM_STATES; state++)
		if (counts[state])
			table_add(table, (const char *[]) {
				cep_state_name(state), text("%" PRIu64, counts[state]).s
			});
	table_end(table);
}

static void summarise(struct cep_channel *channel, const struct filter *filter)
{
	struct cep_walk walk = { .channel = channel };
	const struct cep_entry_details *cep;
	uint64_t counts[NUM_STATES] = {};

	while ((cep = next_cep(&walk)))
		if (filter_matches(filter, cep) && cep->entry.state < NUM_STATES)
			counts[cep->entry.state]++;
	print_summary(counts);
}

static void list(struct cep_channel *channel, const struct filter *filter)
{
	struct listing listing = listing_begin(channel);
	struct cep_walk walk = { .channel = channel };
	const struct cep_entry_details *cep;

	while ((cep = next_cep(&walk)))
		if (filter_matches(filter, cep))
			listing_add(&listing, cep);
	listing_end(&listing);
}

static error_t parse_option(int key, char *arg __attribute__((unused)), struct argp_state *state)
{
	struct request *request = state->input;

	if (key == ARGP_KEY_INIT)
		state->child_inputs[0] = &request->filter;
	else if (key == 's')
		request->summary = true;
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static const struct argp list_argp = {
	.options = (const struct argp_option[]) {
		{ "summary", 's', NULL, 0, "Count them by state instead", 0 }, {}
	},
	.parser = parse_option,
	.doc = "List connection endpoints, those of ib_cm's users included.\n"
	       "\vWithout CAP_NET_ADMIN, only your own are shown.",
	.children = (const struct argp_child[]) {
		{ .argp = &filter_argp }, { .argp = &table_argp }, {}
	},
};

int cmd_list(int argc, char **argv)
{
	struct request request = {};
	struct cep_channel *channel;

	argp_parse(&list_argp, argc, argv, 0, NULL, &request);
	channel = open_channel(0);
	request.filter.device_id = find_device(channel, &request.filter.device);
	if (request.summary)
		summarise(channel, &request.filter);
	else
		list(channel, &request.filter);
	cep_close(channel);
	return EXIT_SUCCESS;
}
