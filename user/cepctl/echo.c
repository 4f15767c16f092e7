// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* cepctl ping --listen: accepts whoever calls, and sends each message back. */
#include <endian.h>
#include <inttypes.h>
#include <sys/epoll.h>
#include <sys/queue.h>
#include <unistd.h>

#include "echo.h"
#include "fields.h"
#include "queue_pair.h"
#include "walk.h"

/* Past this, the oldest caller makes room for the next. */
#define CALLERS_MAX	256
#define IDLE_MS		2000
#define KEEPALIVE_US	(60 * SECOND_US)

struct caller {
	TAILQ_ENTRY(caller) link;
	uint32_t cep;
	struct cep_addr local;
	struct cep_addr address;
	struct cep_event last;
	struct queue_pair pair;
	uint64_t bytes;
};

struct server {
	struct cep_channel *channel;
	int epoll;
	bool quiet;
	unsigned int listeners;
	unsigned int num_callers;
	uint64_t served;

	TAILQ_HEAD(, caller) callers;
};

static void report(const struct server *server, const struct caller *caller, const char *failure)
{
	struct text remote = address_text(&caller->address);

	if (output.json) {
		struct json_object *object = new_object();

		put_string(object, "local", end_text(caller->local).s);
		put_string(object, "peer", end_text(caller->address).s);
		put_service(object, caller->local.service_id);
		put_outcome(object, failure, &caller->last);
		put_number(object, "bytes", caller->bytes);
		print_json_element(object);
	} else if (failure) {
		printf("%s: %s\n", remote.s, failure);
	} else if (!server->quiet) {
		printf("%s: echoed %" PRIu64 " bytes\n", remote.s, caller->bytes);
	}
	fflush(stdout);
}

/* Destroying the CEP tells the peer, or answers its disconnect request. */
static void hang_up(struct server *server, struct caller *caller, const char *failure)
{
	cep_destroy(server->channel, caller->cep);
	queue_pair_close(&caller->pair);
	report(server, caller, failure);
	TAILQ_REMOVE(&server->callers, caller, link);
	server->num_callers--;
	server->served++;
	free(caller);
}

static int make_qp(struct caller *caller, const struct cep_event *request)
{
	struct echo_request wish;
	int ret;

	memcpy(&wish, request->private_data, sizeof(wish));
	if (be32toh(wish.magic) == ECHO_MAGIC && be32toh(wish.size) <= MESSAGE_MAX)
		return queue_pair_open(&caller->pair, request, be32toh(wish.size));

	/* A probe, or some other program. */
	ret = queue_pair_open(&caller->pair, request, MESSAGE_MAX);
	return ret == -ENOMEM ? queue_pair_open(&caller->pair, request, MESSAGE_DEFAULT) : ret;
}

static int accept_caller(struct server *server, struct caller *caller,
			 const struct cep_event *request)
{
	struct epoll_event interest = { .events = EPOLLIN, .data.ptr = caller };
	struct cep_conn_param param = {};
	int ret = make_qp(caller, request);

	if (ret)
		return ret;
	if (epoll_ctl(server->epoll, EPOLL_CTL_ADD, caller->pair.completions->fd, &interest))
		return -errno;
	param.qpn = caller->pair.qp->qp_num;
	return cep_set_context(server->channel, caller->cep, caller) ?:
	       cep_qp_ready_accept(caller->pair.qp, request, &param) ?:
	       cep_accept(server->channel, caller->cep, &param, NULL, 0);
}

static void answer(struct server *server, const struct cep_event *request)
{
	struct caller *caller = must(calloc(1, sizeof(*caller)));
	struct cep_answer_param refusal = { .reason = CEP_REJ_BAD_TRANSPORT };
	int ret = -EPROTONOSUPPORT;

	if (server->num_callers == CALLERS_MAX)
		hang_up(server, TAILQ_FIRST(&server->callers), "dropped to make room");
	caller->cep = request->cep;
	caller->local = request->local;
	caller->address = request->remote;
	TAILQ_INSERT_TAIL(&server->callers, caller, link);
	server->num_callers++;

	if (request->qp.transport == CEP_TRANSPORT_RC) {
		refusal.reason = CEP_REJ_NO_QP;
		ret = accept_caller(server, caller, request);
	}
	if (ret) {
		cep_reject(server->channel, caller->cep, &refusal, NULL, 0);
		caller->last.status = ret;
		hang_up(server, caller, text("cannot accept: %s", queue_pair_error(ret).s).s);
	}
}

static void handle_event(struct server *server)
{
	struct cep_event event;
	struct caller *caller;

	if (cep_read(server->channel, &event, 1) != 1)
		return;
	caller = cep_event_context(&event);
	if (event.type == CEP_EVENT_REQUEST) {
		answer(server, &event);
	} else if (!caller) {
		warnx("no longer listening: %s", explanation(&event).s);
		server->listeners--;
	} else if (event.type != CEP_EVENT_ESTABLISHED) {
		caller->last = event;
		hang_up(server, caller, event.status ? explanation(&event).s : NULL);
	}
}

static void handle_completions(struct server *server, struct caller *caller)
{
	struct queue_pair *pair = &caller->pair;
	struct ibv_wc completion;

	while (queue_pair_poll(pair, &completion) > 0) {
		int ret;

		if (completion.status) {
			hang_up(server, caller, ibv_wc_status_str(completion.status));
			return;
		}
		if (completion.opcode & IBV_WC_RECV) {
			/* Data proves the connection, should the RTU have been lost. */
			cep_establish(server->channel, caller->cep);
			memcpy(pair->outgoing, pair->incoming, completion.byte_len);
			caller->bytes += completion.byte_len;
			ret = queue_pair_send(pair, completion.byte_len);
		} else {
			/* Only now is the outgoing buffer free for another echo. */
			ret = queue_pair_receive(pair);
		}
		if (ret) {
			hang_up(server, caller, strerror(-ret));
			return;
		}
	}
}

static struct text listen_on(struct server *server, const struct target *target,
			     struct cep_addr local, bool may_be_taken)
{
	struct cep_listen_param param = { .local = local };
	struct cep_options options = { .keepalive_us = KEEPALIVE_US };
	struct text holder = {};
	uint32_t cep;
	int ret;

	param.local.device = find_device(server->channel, &target->device);
	param.local.port = target->device.port;
	ret = cep_create(server->channel, NULL, &cep) ?:
	      cep_set_options(server->channel, cep, &options) ?:
	      cep_listen(server->channel, cep, &param);
	if (ret == -EADDRINUSE && may_be_taken) {
		cep_destroy(server->channel, cep);
		return text("not service %#018llx, which is taken", local.service_id);
	}
	if (ret == -EADDRINUSE)
		holder = listener_owner(server->channel, service_of(&local), false);
	if (ret)
		errx(EXIT_FAILURE, "cannot listen on %s: %s%s", address_text(&local).s,
		     command_error(ret), *holder.s ? text("; %s holds it", holder.s).s : "");
	server->listeners++;
	return local.family == CEP_FAMILY_IP ? text("port %u", param.out_ip_port) :
					       text("service %#018llx", param.out_service_id);
}

static void start_listening(struct server *server, const struct target *target)
{
	const struct cep_addr any_gid = { .family = CEP_FAMILY_IB, .service_id = PING_SERVICE_ID };
	const char *host = target->host ?: target->source;
	struct text where = listen_on(server, target, target_address(target, host), false);

	/* GIDs belong to no network namespace, so another's server may have them. */
	if (host)
		where = text("%s, %s", host, where.s);
	else if (!target->has_port && !target->has_service)
		where = text("%s and %s", where.s, listen_on(server, target, any_gid, true).s);
	fprintf(output.json ? stderr : stdout, "Listening on %s\n", where.s);
	fflush(stdout);
}

int echo_serve(const struct target *target, uint64_t count, bool quiet)
{
	struct server server = {
		.channel = open_channel(CEP_OPEN_NONBLOCK),
		.epoll = epoll_create1(EPOLL_CLOEXEC),
		.quiet = quiet,
	};
	struct epoll_event ready = { .events = EPOLLIN };

	TAILQ_INIT(&server.callers);
	if (server.epoll < 0 ||
	    epoll_ctl(server.epoll, EPOLL_CTL_ADD, cep_fd(server.channel), &ready))
		err(EXIT_FAILURE, "epoll");
	catch_interrupts();
	start_listening(&server, target);

	while (!interrupted && server.listeners && (!count || server.served < count)) {
		if (epoll_wait(server.epoll, &ready, 1, IDLE_MS) <= 0)
			close_idle_adapters();
		else if (ready.data.ptr)
			handle_completions(&server, ready.data.ptr);
		else
			handle_event(&server);
	}
	cep_close(server.channel);
	close(server.epoll);
	if (output.json)
		end_json_array();
	return server.listeners ? EXIT_SUCCESS : EXIT_FAILURE;
}
