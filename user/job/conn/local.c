// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "conn/local.h"
#include "conn/passive.h"

#define SOCKET_TYPE (SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC)
#define BACKLOG 4096
#define EVENTS_PER_WAKE 64

/* A request, which comes with the memory, or its reply. */
struct greeting {
	uint8_t refusal;
	uint8_t hello[CEP_JOB_HELLO_SIZE];
};

union descriptor_message {
	struct cmsghdr header;
	uint8_t bytes[CMSG_SPACE(sizeof(int))];
};

static socklen_t socket_name(struct sockaddr_un *name, uint64_t key, uint32_t rank)
{
	*name = (struct sockaddr_un){ .sun_family = AF_UNIX };
	return offsetof(struct sockaddr_un, sun_path) + 1 +
	       sprintf(name->sun_path + 1, "cep-job-%016" PRIx64 "-%" PRIu32, key, rank);
}

static struct greeting greeting_of(struct conn *conn)
{
	struct hello hello = conn_hello(conn);
	struct greeting greeting = {};

	hello.link_count = 1;
	hello.mtu = IBV_MTU_4096;
	hello_write(&hello, greeting.hello);
	return greeting;
}

static bool send_request(struct pipe *pipe, struct greeting request, int memory_fd)
{
	struct iovec iov = { &request, sizeof(request) };
	union descriptor_message control = {};
	struct msghdr message = {
		.msg_iov = &iov, .msg_iovlen = 1,
		.msg_control = &control, .msg_controllen = sizeof(control),
	};

	control.header = (struct cmsghdr){
		.cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS,
	};
	memcpy(CMSG_DATA(&control.header), &memory_fd, sizeof(int));
	return sendmsg(pipe->fd, &message, MSG_NOSIGNAL) == sizeof(request);
}

/* Maps the memory that comes with it. */
static enum refusal receive_request(struct pipe *pipe, struct hello *hello)
{
	struct greeting request;
	struct iovec iov = { &request, sizeof(request) };
	union descriptor_message control = {};
	struct msghdr message = {
		.msg_iov = &iov, .msg_iovlen = 1,
		.msg_control = &control, .msg_controllen = CMSG_LEN(sizeof(int)),
	};
	ssize_t len = recvmsg(pipe->fd, &message, MSG_CMSG_CLOEXEC);
	int memory_fd;
	bool valid;

	if (control.header.cmsg_type != SCM_RIGHTS ||
	    control.header.cmsg_len != CMSG_LEN(sizeof(int)))
		return message.msg_flags & MSG_CTRUNC ? REFUSED_DESCRIPTORS : REFUSED_MALFORMED;
	memcpy(&memory_fd, CMSG_DATA(&control.header), sizeof(int));
	valid = len == sizeof(request) && hello_read(hello, request.hello) &&
		hello->kind == CEP_JOB_LINK_RC && pipe_map_memory(pipe, memory_fd);
	close(memory_fd);
	return valid ? ACCEPTED : REFUSED_RESOURCES;
}

static void attach(struct conn *conn, struct pipe *pipe)
{
	conn->pipe = pipe;
	conn->link_count = 0;
	pipe->conn = conn;
}

static void on_request(struct conn_manager *manager, struct pipe *pipe)
{
	struct greeting reply = {};
	struct conn *conn = NULL;
	struct hello hello;

	LIST_REMOVE(pipe, entry);
	reply.refusal = receive_request(pipe, &hello) ?: passive_admit_local(manager, &hello, &conn);
	if (!reply.refusal) {
		attach(conn, pipe);
		reply = greeting_of(conn);
	}
	send(pipe->fd, &reply, sizeof(reply), MSG_NOSIGNAL);
	if (reply.refusal)
		pipe_destroy(pipe);
	else
		conn_established(conn);
}

static void on_hang_up(struct conn *conn)
{
	static const char reason[] = "it has exited or given up the connection";
	bool on_purpose;

	conn->pipe->ended = true;
	pipe_peer_has_closed(conn->pipe, &on_purpose);
	conn_take_leave(conn, on_purpose ? 0 : -ECONNRESET, reason);
	if (on_purpose)
		conn_close(conn, -ECONNRESET);
	else
		conn_fail(conn, -ECONNRESET, "%s", reason);
}

/* A child that has the peer's socket keeps it open. */
void local_check_peer(struct conn *conn)
{
	if (conn->pipe->pid && kill(conn->pipe->pid, 0) && errno == ESRCH)
		on_hang_up(conn);
}

static void retry_later(struct conn *conn, enum refusal refusal)
{
	conn->setup.last_refusal = refusal;
	links_reset(conn);
	cep_job_timer_set(&conn->setup.retry, RETRY_DELAY * conn_env(conn)->settings.resend);
}

static void on_reply(struct conn *conn, const struct greeting *reply)
{
	struct hello hello;

	if (refusal_is_temporary(reply->refusal))
		retry_later(conn, reply->refusal);
	else if (reply->refusal)
		conn_fail(conn, -ECONNREFUSED, "refused: %s", refusal_text(reply->refusal));
	else if (!conn_take_reply(conn, reply->hello, 0, &hello))
		conn_established(conn);
}

static void on_readable(struct conn *conn)
{
	struct greeting reply = {};
	ssize_t len = recv(conn->pipe->fd, &reply, sizeof(reply), 0);

	if (len < 0 && errno == EAGAIN)
		return;
	if (len <= 0)
		on_hang_up(conn);
	else if (conn->state == CONN_CONNECTING)
		on_reply(conn, &reply);
}

static void accept_all(void *arg)
{
	struct conn_manager *manager = arg;
	struct local_sockets *local = &manager->local;
	int fd;

	while ((fd = accept4(local->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC)) >= 0) {
		struct pipe *pipe = pipe_create(local->epoll_fd, fd, fd);

		if (pipe)
			LIST_INSERT_HEAD(&local->strangers, pipe, entry);
	}
	cep_job_timer_set(&local->accept_again, errno == EAGAIN ? -1 : manager->env->settings.resend);
}

/* One at a time: handling an event may destroy the pipe of the next. */
static void serve_sockets(void *arg)
{
	struct conn_manager *manager = arg;
	struct epoll_event event;

	for (int i = 0; i < EVENTS_PER_WAKE &&
			epoll_wait(manager->local.epoll_fd, &event, 1, 0) == 1; i++) {
		struct pipe *pipe = event.data.ptr;

		if (!pipe)
			accept_all(manager);
		else if (!pipe->conn)
			on_request(manager, pipe);
		else
			on_readable(pipe->conn);
	}
	manager->ops->rung(manager);
}

static struct pipe *dial(struct conn_manager *manager, const struct peer *peer)
{
	struct sockaddr_un name;
	socklen_t len = socket_name(&name, peer->group->key, peer->rank);
	int fd = socket(AF_UNIX, SOCKET_TYPE, 0);

	if (fd >= 0 && !connect(fd, (struct sockaddr *)&name, len))
		return pipe_create(manager->local.epoll_fd, fd, fd);
	if (fd >= 0)
		close(fd);
	return NULL;
}

/* The kernel limits the descriptors that all of a user's processes have in flight, too. */
static bool descriptors_are_short(void)
{
	return errno == ETOOMANYREFS || errno == EMFILE || errno == ENFILE;
}

static void request(struct conn *conn, struct pipe *pipe, int memory_fd)
{
	conn_new_attempt(conn);
	attach(conn, pipe);
	if (!send_request(pipe, greeting_of(conn), memory_fd)) {
		if (descriptors_are_short())
			retry_later(conn, REFUSED_DESCRIPTORS);
		else	/* the peer is gone, as the socket is about to say */
			shutdown(pipe->fd, SHUT_RDWR);
	}
	close(memory_fd);
}

static void request_again(void *arg)
{
	struct conn *conn = arg;
	struct pipe *pipe = dial(conn->manager, conn->peer);
	int memory_fd = pipe ? pipe_make_memory(pipe) : -1;

	if (memory_fd >= 0) {
		request(conn, pipe, memory_fd);
		return;
	}
	if (descriptors_are_short())
		retry_later(conn, REFUSED_DESCRIPTORS);
	else
		conn_fail(conn, -ECONNRESET, "it no longer takes requests through shared memory");
	pipe_destroy(pipe);
}

static struct pipe *loop_back(struct conn_manager *manager)
{
	int fds[2];

	return socketpair(AF_UNIX, SOCKET_TYPE, 0, fds) ? NULL :
	       pipe_create(manager->local.epoll_fd, fds[0], fds[1]);
}

bool local_connect(struct conn_manager *manager, struct peer *peer, const struct record *record)
{
	bool self = peer_id(peer) == manager->env->rank;
	struct conn *conn;
	struct pipe *pipe;
	int memory_fd;

	if (manager->local.listener < 0 || record->host != manager->fabric->record.host)
		return false;
	pipe = self ? loop_back(manager) : dial(manager, peer);
	memory_fd = pipe ? pipe_make_memory(pipe) : -1;
	conn = memory_fd >= 0 ? conn_create(manager, peer, false, false) : NULL;
	if (!conn) {
		if (memory_fd >= 0)
			close(memory_fd);
		pipe_destroy(pipe);
		return false;
	}
	conn->state = CONN_CONNECTING;
	timer_init(&conn->setup.retry, &manager->env->loop, request_again, conn);
	if (!self) {
		request(conn, pipe, memory_fd);
		return true;
	}
	close(memory_fd);
	attach(conn, pipe);
	pipe_arm(pipe);
	conn_established(conn);
	return true;
}

void local_listen(struct conn_manager *manager)
{
	/* Its edges only, or the thread would spin while no descriptor is to be had. */
	struct epoll_event event = { .events = EPOLLIN | EPOLLET };
	struct local_sockets *local = &manager->local;
	struct env *env = manager->env;
	struct sockaddr_un name;
	socklen_t len = socket_name(&name, env->key, env->rank);

	if (env->wiring_only || !env->settings.shared_memory)
		return;
	timer_init(&local->accept_again, &env->loop, accept_all, manager);
	local->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	local->listener = socket(AF_UNIX, SOCKET_TYPE, 0);
	if (local->epoll_fd < 0 || local->listener < 0 ||
	    bind(local->listener, (struct sockaddr *)&name, len) ||
	    listen(local->listener, BACKLOG) ||
	    epoll_ctl(local->epoll_fd, EPOLL_CTL_ADD, local->listener, &event) ||
	    loop_watch(&env->loop, local->epoll_fd, serve_sockets, manager)) {
		env_log(env, LOG_WARN, "no shared memory: %s", strerror(errno));
		local_close(manager);
	}
}

void local_close(struct conn_manager *manager)
{
	struct local_sockets *local = &manager->local;
	struct pipe *pipe, *next;

	LIST_FOREACH_SAFE(pipe, &local->strangers, entry, next)
		pipe_destroy(pipe);
	if (local->listener >= 0) {
		cep_job_timer_set(&local->accept_again, -1);
		close(local->listener);
	}
	if (local->epoll_fd >= 0)
		close(local->epoll_fd);
	*local = (struct local_sockets){ .epoll_fd = -1, .listener = -1 };
}
