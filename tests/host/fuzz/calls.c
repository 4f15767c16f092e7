// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Steps in which a consumer acts, through whichever interface it has. */
#include "fuzz.h"

#define STARTS	(BIT(CEP_OP_RESOLVE) | BIT(CEP_OP_CONNECT) | BIT(CEP_OP_LISTEN) | BIT(CEP_OP_SIDR_QUERY))

/* Changes whenever another task may have run. */
static u64 disturbances(void)
{
	return shim_totals.preemptions + shim_totals.contentions + shim_now;
}

int make_call(struct endpoint *endpoint, enum cep_op op, struct input *in)
{
	const struct interface *interface = endpoint->consumer->interface;
	u64 since = disturbances(), sends = world.sends;
	bool starts = BIT(op) & STARTS, alone;
	struct cep_event before, after;
	struct call call = { op };
	int err;

	if (endpoint->shared)
		return -EBADFD;
	fill_call(&call, endpoint, in);
	alone = !interface->describe(endpoint, &before);
	endpoint->attempts_max += starts;
	endpoint->resolving_since = 0;
	err = interface->call(endpoint, &call);
	alone = alone && !interface->describe(endpoint, &after) && since == disturbances();

	check_errno(err);
	/* A bad pointer can also be found after the command has run. */
	if (err == -EFAULT || call.compound)
		return err;
	if (err && alone) {
		check_refusal(&before, &after);
		check(world.sends == sends);
	}
	if (starts && (err || (alone && before.state != CEP_STATE_IDLE)))
		endpoint->attempts_max--;
	else if (starts && alone)
		endpoint->attempts_min++;
	if (!err && alone && op == CEP_OP_RESOLVE &&
	    call.param.resolve.local.device == endpoint->consumer->host->paths[0].device)
		endpoint->resolving_since = ++world.ticks;
	return err;
}

static enum cep_op any_op(struct input *in)
{
	return CEP_OP_SET_OPTIONS + below(in, CEP_OP_DESCRIBE - CEP_OP_SET_OPTIONS);
}

static enum cep_op next_op(enum cep_state state, struct input *in)
{
	switch (state) {
	case CEP_STATE_IDLE:
	case CEP_STATE_RESOLVED:
		return one_in(in, 8) ? CEP_OP_SIDR_QUERY : CEP_OP_CONNECT;
	case CEP_STATE_REQ_RCVD:
		return one_of(in, CEP_OP_ACCEPT, CEP_OP_ACCEPT, CEP_OP_ACCEPT, CEP_OP_ACCEPT,
			      CEP_OP_DELAY, CEP_OP_DELAY, CEP_OP_REJECT, CEP_OP_DISCARD);
	case CEP_STATE_REP_RCVD:
		return one_of(in, CEP_OP_CONFIRM, CEP_OP_CONFIRM, CEP_OP_DELAY, CEP_OP_REJECT);
	case CEP_STATE_REP_SENT:
		return one_of(in, CEP_OP_SET_OPTIONS, CEP_OP_ESTABLISH, CEP_OP_REJECT, CEP_OP_CANCEL);
	case CEP_STATE_ESTABLISHED:
		return one_of(in, CEP_OP_DISCONNECT, CEP_OP_SET_ALTERNATE, CEP_OP_MIGRATED);
	case CEP_STATE_LAP_RCVD:
		return one_of(in, CEP_OP_ALTERNATE_RESPOND, CEP_OP_ALTERNATE_RESPOND, CEP_OP_DELAY);
	case CEP_STATE_LAP_SENT:
	case CEP_STATE_DREQ_RCVD:
	case CEP_STATE_PEER_GONE:
		return CEP_OP_DISCONNECT;
	case CEP_STATE_SIDR_REQ_RCVD:
		return CEP_OP_SIDR_RESPOND;
	default:
		return one_in(in, 3) ? CEP_OP_CANCEL : CEP_OP_SET_OPTIONS;
	}
}

/* Makes a call that the state allows, nearly always. */
void advance(struct endpoint *endpoint, enum cep_state state, struct input *in)
{
	make_call(endpoint, one_in(in, 16) ? any_op(in) : next_op(state, in), in);
}

static struct endpoint *create(struct consumer *consumer, struct input *in)
{
	struct endpoint *endpoint;

	if (consumer->kind == CONSUMER_IB_CM && !consumer->host->plugged)
		return NULL;
	endpoint = endpoint_add(consumer, next_byte(in));
	if (!endpoint)
		return NULL;
	if (consumer->interface->create(endpoint, in)) {
		endpoint_mark_dead(endpoint);
		return NULL;
	}
	make_call(endpoint, CEP_OP_SET_OPTIONS, in);
	if (one_in(in, 8))
		make_call(endpoint, CEP_OP_SET_DISCRIMINATOR, in);
	return endpoint;
}

static struct endpoint *create_on(struct host *host, struct input *in)
{
	struct endpoint *endpoint;

	host->device_users++;
	endpoint = create(&host->consumers[below(in, CONSUMER_KINDS)], in);
	host->device_users--;
	wake_up_var(host);
	return endpoint;
}

static void listen_on(struct host *host, struct input *in)
{
	struct endpoint *endpoint = create_on(host, in);

	if (!endpoint)
		return;
	endpoint->service_id = pick_service(in, 0);
	if (!make_call(endpoint, CEP_OP_LISTEN, in))
		host->service_id = endpoint->service_id;
	endpoint_put(endpoint);
}

void step_listen(struct input *in)
{
	listen_on(pick_host(in), in);
}

static void connect_from(struct host *host, struct input *in)
{
	struct endpoint *endpoint = create_on(host, in);
	bool resolve = one_in(in, 3);

	if (!endpoint)
		return;
	endpoint->service_id = pick_service(in, host->peer->service_id);
	if (resolve && endpoint->consumer->kind != CONSUMER_IB_CM) {
		make_call(endpoint, CEP_OP_RESOLVE, in);
	} else if (!make_call(endpoint, CEP_OP_SET_PATH, in)) {
		if (!world.roce && one_in(in, 3))
			make_call(endpoint, CEP_OP_SET_ALTERNATE, in);
		make_call(endpoint, next_op(CEP_STATE_IDLE, in), in);
	}
	endpoint_put(endpoint);
}

/* The same arguments from both ends make connects cross, and from one end fill a window. */
void step_connect(struct input *in)
{
	struct host *host = pick_host(in);
	u8 shape = below(in, 8);
	struct input again = *in;

	if (!host->peer->service_id && shape != 7)
		listen_on(host->peer, &(struct input){ in->next + 1, 2 });
	connect_from(host, in);
	if (shape >= 6)
		connect_from(host->peer, &again);
	for (int i = 0; shape == 5 && i < 3; i++)
		connect_from(host, &(struct input){ again.next, again.left });
}

void step_advance(struct input *in)
{
	struct endpoint *endpoint = endpoint_get(in, NULL);
	struct cep_event now = {};

	if (!endpoint)
		return;
	endpoint->consumer->interface->describe(endpoint, &now);
	advance(endpoint, now.state, in);
	endpoint_put(endpoint);
}

void step_call(struct input *in)
{
	struct endpoint *endpoint = endpoint_get(in, NULL);

	if (!endpoint)
		return;
	make_call(endpoint, any_op(in), in);
	endpoint_put(endpoint);
}

void step_destroy(struct input *in)
{
	struct endpoint *endpoint = endpoint_get(in, NULL);

	if (!endpoint)
		return;
	endpoint_put(endpoint);
	endpoint_destroy(endpoint);
}

void step_fetch(struct input *in)
{
	struct host *host = pick_host(in);
	struct consumer *consumer =
		&host->consumers[one_of(in, CONSUMER_PROGRAM, CONSUMER_POLLER, CONSUMER_PRIVILEGED)];

	consumer->interface->fetch(consumer, in, false);
}

void step_inspect(struct input *in)
{
	struct endpoint *endpoint = endpoint_get(in, NULL);

	if (!endpoint)
		return;
	endpoint->consumer->interface->inspect(endpoint, in);
	endpoint_put(endpoint);
}
