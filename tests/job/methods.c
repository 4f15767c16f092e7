// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The registry of connection methods, and a method of the program's own. */
#include <errno.h>
#include <fcntl.h>
#include <infiniband/cep_job_method.h>

#include "harness.h"

/* The program's method: pipes, which lose nothing, between ranks that share memory. */
struct pipe_method {
	struct cep_job_host *host;
	int pipe[2];
	int open_error;
};

struct packet {
	enum { REQUEST, REPLY, CONFIRM } kind;
	int reply_fd;
	struct cep_job_link *from, *to;
	union ibv_gid gid;
	uint32_t qpn, psn;
	uint8_t hello[CEP_JOB_HELLO_SIZE];
};

static void transmit(struct pipe_method *pipes, int fd, int kind, struct cep_job_link *from,
		 struct cep_job_link *to)
{
	struct packet packet = {
		kind, pipes->pipe[1], from, to, from->port->gid, from->qp->qp_num, from->psn, {}
	};

	memcpy(packet.hello, from->hello, sizeof(packet.hello));
	if (write(fd, &packet, sizeof(packet)) != sizeof(packet))
		abort();
}

static int make_ready(struct cep_job_link *link, const struct packet *packet)
{
	struct cep_job_route route = {
		.size = sizeof(route), .remote_qpn = packet->qpn, .mtu = link->mtu,
		.send_psn = link->psn, .recv_psn = packet->psn,
	};

	cep_job_port_path(link->port, &packet->gid, 0, link->sl, &route.ah);
	return cep_job_link_ready(link, &route);
}

static void receive(void *arg)
{
	struct pipe_method *pipes = arg;
	struct cep_job_link *link;
	struct packet in;

	if (read(pipes->pipe[0], &in, sizeof(in)) != sizeof(in))
		return;
	if (in.kind == REQUEST) {
		if (!cep_job_link_request(pipes->host, 0, in.hello, &link) &&
		    !make_ready(link, &in))
			transmit(pipes, in.reply_fd, REPLY, link, in.from);
		return;
	}
	if (in.kind == REPLY) {
		if (cep_job_link_reply(in.to, in.hello) || make_ready(in.to, &in))
			return;
		transmit(pipes, in.reply_fd, CONFIRM, in.to, in.from);
	}
	cep_job_link_established(in.to);
}

static int pipes_open(void *context, struct cep_job_host *host, void **state)
{
	struct pipe_method *pipes = context;

	*state = pipes;
	pipes->host = host;
	return pipes->open_error ?: pipe2(pipes->pipe, O_NONBLOCK) ?:
	       cep_job_host_watch(host, pipes->pipe[0], receive, pipes);
}

static int pipes_query(void *state, const struct cep_job_port *port, void *address)
{
	memcpy(address, &((struct pipe_method *)state)->pipe[1], sizeof(int));
	return port->index ? -EOPNOTSUPP : (int)sizeof(int);
}

static int pipes_connect(void *state, struct cep_job_link *link)
{
	int fd;

	memcpy(&fd, link->address, sizeof(fd));
	transmit(state, fd, REQUEST, link, NULL);
	return 0;
}

static void pipes_release(void *state, struct cep_job_link *link, int on_purpose)
{
	(void)state;
	(void)link;
	(void)on_purpose;
}

static void pipes_close(void *state)
{
	close(((struct pipe_method *)state)->pipe[0]);
	close(((struct pipe_method *)state)->pipe[1]);
}

static int add_pipes(struct rank *rank, const char *name, int index, int open_error)
{
	static struct pipe_method instances[RANKS_MAX];
	struct cep_job_method own = {
		.size = sizeof(own), .index = index, .priority = 90, .name = name,
		.context = &instances[rank->number], .open = pipes_open, .query = pipes_query,
		.connect = pipes_connect, .release = pipes_release, .close = pipes_close,
	};

	instances[rank->number].open_error = open_error;
	return cep_job_register_method(rank->job, &own);
}

static const char *method_between(struct rank *from, struct rank *to)
{
	exchange(from, to);
	assert_string_equal(qp_of(to, from->number, 0).method, qp_of(from, to->number, 0).method);
	return qp_of(from, to->number, 0).method;
}

DEFINE_TEST(a_program_adds_its_own_and_others_skip_it)
{
	struct world *world = world_create(3, 3, "");
	struct rank *rank = world->rank;

	add_nodes(1, false);
	world_open(world);
	assert_fails(add_pipes(rank, "post", 5, 0), -EINVAL, "index");
	assert_fails(add_pipes(rank, "UD", 200, 0), -EEXIST, "taken");
	assert_ok(add_pipes(&rank[0], "post", 200, 0));
	assert_ok(add_pipes(&rank[1], "post", 200, 0));
	assert_fails(add_pipes(rank, "other", 200, 0), -EEXIST, "taken");
	world_start(world);

	assert_string_equal(method_between(&rank[0], &rank[1]), "post");
	assert_string_equal(method_between(&rank[2], &rank[0]), "cm");
	assert_fails(add_pipes(rank, "late", 201, 0), -EBUSY, "started");
}

DEFINE_TEST(the_highest_priority_of_either_side_wins_and_ties_go_by_index)
{
	static const char * const lists[] = {
		"", "methods=cm,oob:99", "methods=oob:70,ud:70", "methods=ud:70,oob:70",
		"exclude_methods=cm", "methods=cm exclude_methods=cm",
	};
	struct world *world = world_create(6, 6, "");
	struct rank *rank = world->rank;

	add_nodes(1, false);
	for (int i = 0; i < 6; i++)
		add_settings(&rank[i], lists[i]);
	world_open(world);
	world_start(world);

	assert_string_equal(method_between(&rank[0], &rank[1]), "oob");
	assert_string_equal(method_between(&rank[2], &rank[3]), "ud");
	assert_string_equal(method_between(&rank[0], &rank[4]), "ud");
	assert_string_equal(method_between(&rank[5], &rank[0]), "cm");
	assert_fails(try_send(&rank[4], 5, 0), -EHOSTUNREACH, "rank 5: it has none of our");
}

DEFINE_TEST(unsupported_is_quiet_and_other_trouble_is_named)
{
	struct world *world = world_create(7, 7, "");
	struct rank *rank = world->rank;

	add_nodes(1, false);
	sim_set(&sim.no_cm, true);
	add_settings(&rank[2], "methods=ud,rdmacm");
	add_settings(&rank[3], "methods=cm");
	add_settings(&rank[4], "exclude_methods=cm,ud,oob");
	add_settings(&rank[5], "methods=ud:101");
	world_open(world);
	assert_ok(add_pipes(&rank[0], "post", 200, -EOPNOTSUPP));
	assert_ok(add_pipes(&rank[6], "post", 200, -EACCES));
	launcher_excuse(world, 5);

	assert_int_equal(world_together(world, step_start), 5);
	assert_string_equal(method_between(&rank[0], &rank[1]), "ud");
	assert_contains(rank[2].error, "methods: there is no method rdmacm; there are cm, ud, oob");
	assert_contains(rank[3].error, "sim0 port 1 has no connection method: cm (cannot open");
	assert_contains(rank[4].error, "exclude_methods lists them all");
	assert_contains(rank[5].error, "the priority of ud");
	assert_string_equal(rank[6].error, "method post: Permission denied");
}

DEFINE_TEST(address_handles_are_per_remote_port)
{
	struct world *world = world_launch(8, 4, "");

	for (int peer = 4; peer < 8; peer++)
		exchange(world->rank, &world->rank[peer]);
	assert_int_equal(sim_get(&sim.address_handles), 1 + 4);
}

static uint8_t tapped[256];
static size_t tapped_len;

static void tap(void *context, const void *address, size_t address_len, const void *message,
		size_t len)
{
	(void)context;
	(void)address;
	(void)address_len;
	memcpy(tapped, message, len);
	tapped_len = len;
}

/* A real request, cut short at each byte, and with each byte changed. */
DEFINE_TEST(damaged_requests_do_no_harm)
{
	struct world *world = world_create(3, 3, "");
	struct cep_job_channel wire = sim_channel(0), tapping = wire;
	struct rank *rank = world->rank;
	uint8_t victim = 1;

	add_nodes(1, false);
	world_open(world);
	tapping.send = tap;
	assert_ok(cep_job_set_channel(rank[0].job, &tapping));
	world_start(world);
	assert_ok(cep_job_connect(rank[0].job, victim));
	assert_ok(cep_job_disconnect(rank[0].job, victim, CEP_JOB_DISCONNECT_FORCE));
	launcher_excuse(world, 3);
	assert_ok(step_finalize(&rank[0]));

	for (size_t i = 0; i < tapped_len; i++) {
		wire.send(wire.context, &victim, 1, tapped, i);
		tapped[i] ^= 0xc5;
		wire.send(wire.context, &victim, 1, tapped, tapped_len);
		tapped[i] ^= 0xc5;
	}
	exchange(&rank[1], &rank[2]);
	assert_in_range(info_of(&rank[1]).strangers, 20, 40);
}

SUITE(methods,
	TEST(a_program_adds_its_own_and_others_skip_it),
	TEST(the_highest_priority_of_either_side_wins_and_ties_go_by_index),
	TEST(unsupported_is_quiet_and_other_trouble_is_named),
	WITH_METHOD(address_handles_are_per_remote_port, "ud"),
	WITH_METHOD(damaged_requests_do_no_harm, "oob"))
