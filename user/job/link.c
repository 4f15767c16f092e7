// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The handshake of each link, as far as it is the same for all methods.
 *
 * When two ranks call each other, the lower (job key, rank) gives up its call and
 * answers. The higher refuses the other call as crossed, or, if it arrives after
 * the answer, knows it for stale by its attempt number.
 */
#include "job.h"
#include "method/method.h"

/* In resend intervals: how long a caller that gave up may take to come by another path. */
#define RETURN_GRACE 20

static const struct {
	bool passing;	/* worth asking again */
	const char *text;
} refusals[] = {
	[REFUSED_CROSSED]	= { true, "it is calling us" },
	[REFUSED_STALE]		= { true, "it has seen a later request of ours" },
	[REFUSED_UNKNOWN_JOB]	= { true, "it has not added our job" },
	[REFUSED_XRC_GONE]	= { true, "its XRC receive QP is gone" },
	[REFUSED_MALFORMED]	= { false, "it does not understand our request" },
	[REFUSED_MISDIRECTED]	= { false, "another process has its address" },
	[REFUSED_MISMATCH]	= { false, "its message_size, wiring mode or rails differ" },
	[REFUSED_RESOURCES]	= { false, "it could not set up its QP" },
	[REFUSED_QP_IN_USE]	= { true, "its CM has an earlier connection to our QP number" },
	[REFUSED_ADDRESS_GONE]	= { true, "it has lost the address that we asked for" },
};

static bool known_refusal(int refusal)
{
	return refusal > ACCEPTED && refusal < (int)ARRAY_SIZE(refusals);
}

const char *refusal_text(int refusal)
{
	return known_refusal(refusal) ? refusals[refusal].text : "for an unknown reason";
}

static struct link *link_of(struct cep_job_link *pub)
{
	return container_of(pub, struct link, pub);
}

static void link_assign(struct link *link, const struct cep_job_port *source,
			struct cep_job_host *host, int sl)
{
	struct conn *conn = link->conn;
	struct port *port = &conn->job->fabric.ports[source->index];
	const struct settings *settings = &conn->job->env.settings;
	const struct cep_job_hooks *hooks = &conn->job->hooks;
	int chosen = !hooks->service_level ? -1 :
		     hooks->service_level(hooks->context, conn->peer_id, port->pub.index);

	link->port = port;
	link->source = *source;
	link->host = host;
	link->pub = (struct cep_job_link){
		.size = sizeof(link->pub), .port = &link->source, .mtu = source->mtu,
		.psn = arc4random() & 0xffffff, .sl = chosen < 0 ? sl : chosen & SL_MAX,
		.timeout_ms = settings->connect_timeout, .resend_ms = settings->resend,
		.read_depth = port->adapter->read_depth,
		.retry_count = settings->retry_count, .rnr_retry = settings->rnr_retry,
	};
	link->info = (struct cep_job_qp){
		.size = sizeof(link->info), .index = link - conn->links, .peer = conn->peer_id,
		.port = port->pub.index, .method = host ? host->ops.name : "self",
	};
}

void link_release(struct link *link, bool on_purpose)
{
	if (!link->held)
		return;
	link->held = false;
	link->host->ops.release(link->host->state, &link->pub, on_purpose);
	link->pub.context = NULL;
}

static void link_reset(struct link *link)
{
	link_release(link, false);
	xrc_leave(link);
	qp_drop(link);
	link->ready = false;
	link->established = false;
}

/*
 * The QPs are not reused: a CM that sees one QP number in two handshakes takes
 * the first for a stale connection.
 */
static void links_reset(struct conn *conn)
{
	for (unsigned int i = 0; i < conn->link_count; i++)
		link_reset(&conn->links[i]);
}

/* A request goes on by another path; anything else is the end of the connection. */
static int link_fail(struct link *link, int error, const char *reason)
{
	struct conn *conn = link->conn;

	if (conn->state != CONN_CALLING || !link->host || !is_path_error(error))
		return conn_fail(conn, error, "%s", reason);
	env_log(&conn->job->env, LOG_DEBUG, "%s: %s", peer_name(conn->peer_id), reason);
	link_reset(link);
	search_path_failed(conn->search, link->path, error);
	return error;
}

/* The address may have moved to another GID index since the link was given it. */
static int refresh_source(struct link *link)
{
	struct cep_job_port now;
	int err = source_get(&link->conn->job->fabric.sources, link->source.address_id, &now);

	link->source.gid_index = now.gid_index;
	return err ? fail(err, "we have lost the address %s", gid_text(&now.gid)) : 0;
}

static void write_hello(struct link *link, uint32_t xrc_number)
{
	struct conn *conn = link->conn;
	struct cep_job *job = conn->job;
	struct hello hello = {
		.from = { job->env.key, job->env.rank, conn->attempt },
		.to = rank_tag(conn->peer->group->key, conn->peer->rank),
		.incarnation = job->incarnation, .message_size = env_message_size(&job->env),
		.xrc_number = xrc_number, .kind = link->pub.kind, .sl = link->pub.sl,
		.link = link->info.index, .link_count = conn->link_count,
		.address_id = link->pub.remote_address_id, .mtu = link->pub.mtu,
		.grh = link->source.flags & CEP_JOB_PORT_GRH, .data_len = link->data_len,
	};

	memcpy(hello.data, link->data, link->data_len);
	hello_write(&hello, link->pub.hello);
}

static void take_data(struct link *link, const struct hello *hello)
{
	link->info.data_len = hello->data_len;
	memcpy(link->info.data, hello->data, hello->data_len);
}

static void loop_back(struct link *link)
{
	struct cep_job_link *pub = &link->pub;
	struct cep_job_route route = {
		.size = sizeof(route), .remote_qpn = pub->qp->qp_num, .mtu = pub->mtu,
		.send_psn = pub->psn, .recv_psn = pub->psn,
		.initiator_depth = pub->read_depth, .responder_resources = pub->read_depth,
	};

	link->conn->remote_attempt = link->conn->attempt;
	link->info.data_len = link->data_len;
	memcpy(link->info.data, link->data, link->data_len);
	cep_job_port_path(pub->port, &pub->port->gid, pub->port->lid, pub->sl, &route.ah);
	if (!cep_job_link_ready(pub, &route))
		cep_job_link_established(pub);
}

static int link_start(struct link *link)
{
	uint32_t receive_qpn = 0;
	int err = refresh_source(link);

	if (err)
		return err;
	if (link->conn->xrc)
		err = xrc_attach(link, &receive_qpn);
	else if (!link->pub.qp)
		err = qp_create(link, IBV_QPT_RC);
	if (err == -EINPROGRESS)
		return 0;
	err = err ?: qp_prepare(link);
	if (err)
		return err;
	if (!link->host) {
		loop_back(link);
		return 0;
	}
	write_hello(link, receive_qpn);
	link->held = true;
	err = link->host->ops.connect(link->host->state, &link->pub);
	return err ? fail(err, "method %s cannot call: %s", link->info.method, strerror(-err)) : 0;
}

/* Starts each link that is neither under way nor done. */
void links_start(void *arg)
{
	struct conn *conn = arg;

	for (unsigned int i = 0; i < conn->link_count && conn->search && conn->search->usable; i++) {
		int err = conn->links[i].held ? 0 : link_start(&conn->links[i]);

		if (err)
			link_fail(&conn->links[i], err, cep_job_last_error());
	}
}

static struct port *port_of(struct cep_job *job, const struct path *path)
{
	return &job->fabric.ports[path->local_port];
}

bool link_needs_sa(struct cep_job *job, const struct path *path)
{
	/* The kernel CM asks the subnet administrator itself. */
	return job->env.settings.sl == SL_FROM_SA && path->sl == UNSET &&
	       path->method.index != METHOD_CM && !port_is_roce(port_of(job, path));
}

int link_ask_sa(struct cep_job *job, struct path *path)
{
	int sl = sa_service_level(&job->fabric.sa, port_of(job, path), &path->remote.gid);

	path->sl = MAX(sl, UNSET);
	return MIN(sl, 0);
}

static int take_path(struct link *link, struct path *path)
{
	struct cep_job *job = link->conn->job;
	bool self = link->conn->peer_id == job->env.rank;
	struct cep_job_link *pub = &link->pub;
	/* Only after a change of path is this asked with the job locked. */
	int err = link_needs_sa(job, path) ? link_ask_sa(job, path) : 0;
	int sl = path->sl != UNSET ? path->sl : job->env.settings.sl;
	struct cep_job_port source;

	source_get(&job->fabric.sources, path->local_id, &source);
	if (path->remote.flags & ADDRESS_GRH)
		source.flags |= CEP_JOB_PORT_GRH;
	link_assign(link, &source, self ? NULL : method_by_index(job, path->method.index),
		    sl < 0 ? CEP_JOB_SL_AUTO : sl);
	link->path = path;
	pub->remote_gid = path->remote.gid;
	pub->remote_lid = path->remote_lid;
	pub->remote_address_id = path->remote_id;
	pub->mtu = MIN(pub->mtu, path->remote.mtu);
	pub->address_len = path->method.address_len;
	memcpy(pub->address, path->method.address, pub->address_len);
	return err ? link_fail(link, err, cep_job_last_error()) : 0;
}

/* Makes the request, or makes it afresh, on the paths that the search has chosen. */
void links_take_paths(void *arg)
{
	struct conn *conn = arg;
	const struct path_set *chosen = &conn->search->chosen;

	if (conn->link_count) {
		links_reset(conn);
		conn->attempt = ++conn->job->last_attempt;
	}
	if (chosen->count < conn->search->rails_wanted)
		env_log(&conn->job->env, LOG_WARN, "%s: only %u of %u rails reach it",
			peer_name(conn->peer_id), chosen->count, conn->search->rails_wanted);
	conn->last_refusal = ACCEPTED;
	conn->link_count = chosen->count * conn->qps_per_port;
	for (unsigned int i = 0; i < conn->link_count; i++)
		if (take_path(&conn->links[i], chosen->paths[i % chosen->count]))
			return;
	links_start(conn);
}

static bool is_later(uint32_t attempt, uint32_t than)
{
	return (int32_t)(attempt - than) > 0;
}

/* Returns whether the peer has restarted. */
static bool note_incarnation(struct peer *peer, uint32_t incarnation)
{
	if (incarnation == peer->incarnation)
		return false;
	peer->former_incarnation = peer->incarnation;
	peer->incarnation = incarnation;
	peer->latest_attempt = 0;
	return peer->former_incarnation;
}

static bool outranks(const struct cep_job *job, const struct sender *other)
{
	return job->env.key != other->key ? job->env.key > other->key : job->env.rank > other->rank;
}

static void drop_if_up(struct conn *conn, const char *why)
{
	if (conn && conn->state == CONN_UP)
		conn_fail(conn, -ECONNRESET, "%s", why);
}

/* Finds or makes the connection that a request belongs to. */
static enum refusal admit(struct peer *peer, const struct hello *hello, struct conn **admitted)
{
	bool xrc = hello->kind != CEP_JOB_LINK_RC;
	struct conn **slot = xrc ? &peer->xrc_inbound : &peer->conn, *conn;
	struct cep_job *job = peer->job;

	if (hello->incarnation == peer->former_incarnation)
		return REFUSED_STALE;
	*admitted = *slot;
	if (*slot && (*slot)->state != CONN_CALLING && hello->incarnation == peer->incarnation &&
	    hello->from.attempt == (*slot)->remote_attempt)
		return hello->link_count == (*slot)->link_count ? ACCEPTED : REFUSED_MALFORMED;
	if (hello->incarnation == peer->incarnation &&
	    !is_later(hello->from.attempt, peer->latest_attempt))
		return REFUSED_STALE;

	/* What came over an old connection goes first. */
	if (peer->conn || peer->xrc_inbound)
		completions_drain(job);
	if (note_incarnation(peer, hello->incarnation)) {
		drop_if_up(peer->conn, "it has restarted");
	} else if (*slot && (*slot)->state == CONN_CALLING) {
		job->counters.crossed++;
		if (outranks(job, &hello->from))
			return REFUSED_CROSSED;
	}
	drop_if_up(*slot, "it has dropped the connection and called again");

	/* One that never came up is reused, so that its queued sends wait on. */
	conn = *slot ?: conn_create(peer, xrc, xrc);
	if (!conn)
		return REFUSED_RESOURCES;
	links_reset(conn);
	search_destroy(conn->search);
	conn->search = NULL;
	conn->withdrawn = 0;
	conn->xrc = xrc;
	conn->state = CONN_ANSWERING;
	conn->attempt = ++job->last_attempt;
	conn->remote_attempt = hello->from.attempt;
	conn->link_count = hello->link_count;
	peer->latest_attempt = hello->from.attempt;
	cep_job_timer_set(&conn->deadline, job->env.settings.connect_timeout);
	*admitted = conn;
	return ACCEPTED;
}

static enum refusal answer(struct link *link, struct cep_job_host *host,
			   const struct cep_job_port *source, const struct hello *hello)
{
	int err;

	link_assign(link, source, host, hello->sl);
	if (hello->grh)
		link->source.flags |= CEP_JOB_PORT_GRH;
	link->pub.mtu = MIN(link->pub.mtu, hello->mtu);
	link->pub.kind = hello->kind;
	take_data(link, hello);
	if (hello->kind == CEP_JOB_LINK_XRC_JOIN && xrc_join(link, hello->xrc_number))
		return REFUSED_XRC_GONE;
	err = link->pub.qp ? 0 : qp_create(link, link->conn->xrc ? IBV_QPT_XRC_RECV : IBV_QPT_RC);
	err = err ?: qp_prepare(link);
	if (err) {
		conn_fail(link->conn, err, "%s", cep_job_last_error());
		return REFUSED_RESOURCES;
	}
	write_hello(link, link->port->adapter->xrc_srqn);
	link->held = true;
	return ACCEPTED;
}

static enum refusal identify(struct cep_job *job, const struct hello *hello, struct peer **peer)
{
	struct group *group = group_by_key(job, hello->from.key);

	if (hello->to != rank_tag(job->env.key, job->env.rank))
		return REFUSED_MISDIRECTED;
	if (!group)
		return REFUSED_UNKNOWN_JOB;
	if (hello->from.rank >= group->ranks || (!group->number && hello->from.rank == job->env.rank))
		return REFUSED_MALFORMED;
	return peer_get(job, cep_job_peer(group->number, hello->from.rank), peer) ?
	       REFUSED_RESOURCES : ACCEPTED;
}

int cep_job_link_request(struct cep_job_host *host, unsigned int port, const void *bytes,
			 struct cep_job_link **pub)
{
	enum refusal refusal = REFUSED_MALFORMED;
	struct cep_job *job = host->job;
	struct cep_job_port source;
	struct hello hello;
	struct peer *peer;
	struct conn *conn;
	struct link *link;
	int err;

	if (port < job->fabric.port_count && hello_read(&hello, bytes))
		refusal = identify(job, &hello, &peer);
	if (refusal) {
		job->counters.strangers++;
		env_log(&job->env, LOG_DEBUG, "refusing a stranger (reason %d)", refusal);
		return refusal;
	}
	if (hello.message_size != env_message_size(&job->env) ||
	    hello.link_count > job->fabric.rail_count * job->env.settings.qps_per_port ||
	    (hello.kind != CEP_JOB_LINK_RC && !job->fabric.xrc))
		return REFUSED_MISMATCH;
	err = source_get(&job->fabric.sources, hello.address_id, &source);
	if (err == -EINVAL || source.index != port)
		return REFUSED_MISDIRECTED;
	if (err)
		return REFUSED_ADDRESS_GONE;
	refusal = admit(peer, &hello, &conn);
	env_log(&job->env, LOG_DEBUG, "request %u from %s (refusal %d)", hello.from.attempt,
		peer_name(peer_id(peer)), refusal);
	if (refusal)
		return refusal;
	link = &conn->links[hello.link];
	*pub = &link->pub;
	if (link->held)
		return link->host == host ? ACCEPTED : REFUSED_MALFORMED;
	return answer(link, host, &source, &hello);
}

int cep_job_link_reply(struct cep_job_link *pub, const void *bytes)
{
	struct link *link = link_of(pub);
	struct conn *conn = link->conn;
	struct peer *peer = conn->peer;
	struct hello hello;

	if (conn->state != CONN_CALLING || !hello_read(&hello, bytes) ||
	    hello.from.key != peer->group->key || hello.from.rank != peer->rank ||
	    hello.link != link->info.index)
		return conn_fail(conn, -EPROTO, "its reply makes no sense");
	note_incarnation(peer, hello.incarnation);
	conn->remote_attempt = hello.from.attempt;
	/* With XRC its own call is a separate matter, and may still be on its way. */
	if (!conn->xrc)
		peer->latest_attempt = hello.from.attempt;
	link->info.remote_srqn = hello.xrc_number;
	pub->mtu = MIN(pub->mtu, hello.mtu);
	take_data(link, &hello);
	return refresh_source(link) ? link_fail(link, -EADDRNOTAVAIL, cep_job_last_error()) : 0;
}

void cep_job_link_refused(struct cep_job_link *pub, int refusal)
{
	struct link *link = link_of(pub);
	struct conn *conn = link->conn;

	/* The caller is still asking, and will be answered with another QP. */
	if (conn->state == CONN_ANSWERING && refusal == REFUSED_QP_IN_USE) {
		link_reset(link);
		return;
	}
	/* On another fabric, the same LID or private address may be another rank's. */
	if (conn->state == CONN_CALLING && !link->ready &&
	    (refusal == REFUSED_ADDRESS_GONE ||
	     (refusal == REFUSED_MISDIRECTED && conn->search->path_count > 1))) {
		link_fail(link, refusal == REFUSED_MISDIRECTED ? -EADDRINUSE : -EHOSTUNREACH,
			  refusal_text(refusal));
		return;
	}
	if (conn->state != CONN_CALLING || link->ready || !known_refusal(refusal) ||
	    !refusals[refusal].passing) {
		conn_fail(conn, -ECONNREFUSED, "refused: %s", refusal_text(refusal));
		return;
	}
	link_release(link, false);
	conn->last_refusal = refusal;
	/* It took a late copy of our request, and dropped it when nobody confirmed. */
	if (refusal == REFUSED_STALE) {
		links_reset(conn);
		conn->attempt = ++conn->job->last_attempt;
	}
	if (refusal == REFUSED_XRC_GONE && pub->kind == CEP_JOB_LINK_XRC_JOIN) {
		env_log(&conn->job->env, LOG_INFO, "%s: %s", peer_name(conn->peer_id),
			refusal_text(refusal));
		xrc_forget(link->share);
		link_reset(link);
		cep_job_timer_set(&conn->retry, 0);
	} else {
		cep_job_timer_set(&conn->retry, 4 * conn->job->env.settings.resend);
	}
}

int cep_job_link_ready(struct cep_job_link *pub, const struct cep_job_route *route)
{
	struct link *link = link_of(pub);
	struct cep_job_route copy;
	int err = copy_in(&copy, route) ?: check_reserved(copy.reserved);

	if (!err && pub->kind != CEP_JOB_LINK_XRC_JOIN)
		err = qp_connect(link, &copy);
	if (err)
		return link_fail(link, err, cep_job_last_error());
	link->ready = true;
	if (link->conn->state == CONN_ANSWERING) {
		pub->remote_gid = copy.ah.grh.dgid;
		pub->remote_lid = copy.ah.dlid;
	}
	if (pub->kind == CEP_JOB_LINK_XRC && link->share)
		xrc_connected(link, copy.remote_qpn);
	return 0;
}

void cep_job_link_established(struct cep_job_link *pub)
{
	struct link *link = link_of(pub);
	struct conn *conn = link->conn;

	link->established = true;
	if (conn->state != CONN_CALLING && conn->state != CONN_ANSWERING)
		return;
	for (unsigned int i = 0; i < conn->link_count; i++)
		if (!conn->links[i].established)
			return;
	conn_up(conn);
}

void cep_job_link_closed(struct cep_job_link *pub, int error, const char *reason)
{
	struct conn *conn = link_of(pub)->conn;
	struct cep_job *job = conn->job;

	/* The peer's last messages may have arrived without our having looked. */
	completions_drain(job);
	/* A peer that has left the last barrier closes on purpose, so this one has died. */
	if (error && conn->state == CONN_UP && !conn->closing && job->state == JOB_FINALIZING) {
		/* conn_fail() would not note the failure of an inbound connection. */
		conn_note_failure(conn, error, reason);
		job->failure_unseen = true;
	}
	if (conn->state == CONN_ANSWERING && (error == -ECONNRESET || error == -ECONNREFUSED)) {
		link_reset(link_of(pub));
		conn->withdrawn = error;
		cep_job_timer_set(&conn->deadline, MIN(time_left(conn->deadline.due),
						       RETURN_GRACE * job->env.settings.resend));
	} else if (error) {
		link_fail(link_of(pub), error, reason);
	} else {
		conn_close(conn, -ECONNRESET);
	}
}
