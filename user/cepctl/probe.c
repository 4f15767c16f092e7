// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* cepctl probe: does anything accept a connection there? */
#include <sys/random.h>
#include <unistd.h>

#include "diagnosis.h"

/* Adapters number their QPs from the bottom, so a stray packet for one of these hits none. */
#define MADE_UP_QPN_BASE	0xf00000
#define MADE_UP_QPN_COUNT	0x0ffff0

static uint32_t made_up_qpn(void)
{
	uint32_t random = 0;

	if (getentropy(&random, sizeof(random)))
		err(EXIT_FAILURE, "getentropy");
	return MADE_UP_QPN_BASE + random % MADE_UP_QPN_COUNT;
}

static bool request(struct call *call, const struct target *target)
{
	if (call_make_qp(call))
		return call_request(call, target, call->pair.qp->qp_num, NULL, 0);
	/* The device may have no user verbs. Only root can name a QP that does not exist. */
	return !geteuid() && call_request(call, target, made_up_qpn(), NULL, 0);
}

static error_t parse_option(int key, char *arg __attribute__((unused)), struct argp_state *state)
{
	struct target *target = state->input;

	if (key == ARGP_KEY_INIT)
		state->child_inputs[0] = target;
	if (key == ARGP_KEY_END && !target->host)
		argp_error(state, "give an address to probe");
	return ARGP_ERR_UNKNOWN;
}

static const struct argp probe_argp = {
	.parser = parse_option,
	.args_doc = "ADDRESS",
	.doc = "Ask any RDMA listener, whichever CM it uses, whether it accepts a connection.\v"
	       ADDRESS_HELP " The exit status is 0 if the listener accepts, and otherwise 1.",
	.children = (const struct argp_child[]) {
		{ .argp = &target_argp }, { .argp = &json_argp }, {}
	},
};

int cmd_probe(int argc, char **argv)
{
	struct target target = {};
	struct call call = { .size = MESSAGE_DEFAULT };
	struct diagnosis diagnosis;
	bool accepted;

	argp_parse(&probe_argp, argc, argv, 0, NULL, &target);
	call.channel = target_open(&target);
	accepted = call_connect(&call, &target, request);
	diagnosis = diagnose_call(&call, &target);
	if (output.json) {
		struct json_object *object = call_json(&call);

		put_diagnosis(object, &diagnosis);
		print_json(object);
	} else {
		printf("%s: %s\n", address_text(&call.remote).s,
		       accepted ? text("accepted in %s", time_text(call.connect_us).s).s :
				  call.failure.s);
		print_diagnosis(&diagnosis);
	}
	fflush(stdout);

	/* Many servers take a reject after their accept as fatal; all expect clients to leave. */
	if (accepted && call_confirm(&call))
		call_disconnect(&call);
	call_end(&call);
	cep_close(call.channel);
	return accepted ? EXIT_SUCCESS : EXIT_FAILURE;
}
