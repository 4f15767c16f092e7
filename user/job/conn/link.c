// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "conn/conn.h"
#include "conn/qp.h"
#include "conn/xrc.h"

#define PSN_MASK 0xffffff

void link_assign(struct link *link, const struct cep_job_port *source, struct cep_job_host *host,
		 int sl)
{
	struct conn *conn = link->conn;
	const struct settings *settings = &conn_env(conn)->settings;
	const struct cep_job_hooks *hooks = &conn_env(conn)->hooks;
	int hooked_sl = !hooks->service_level ? -1 :
			hooks->service_level(hooks->context, conn->peer_id, source->index);

	link->port = &conn->manager->fabric->ports[source->index];
	link->source = *source;
	link->host = host;
	link->pub = (struct cep_job_link){
		.size = sizeof(link->pub), .port = &link->source, .mtu = source->mtu,
		.psn = get_random_u32() & PSN_MASK, .sl = hooked_sl < 0 ? sl : hooked_sl & SL_MAX,
		.timeout_ms = settings->connect_timeout, .resend_ms = settings->resend,
		.read_depth = link->port->adapter->read_depth,
		.retry_count = settings->retry_count, .rnr_retry = settings->rnr_retry,
	};
	link->info = (struct cep_job_qp){
		.size = sizeof(link->info), .index = link - conn->links, .peer = conn->peer_id,
		.port = source->index, .method = host ? host->ops.name : "self",
	};
}

void link_write_hello(struct link *link, uint32_t xrc_number)
{
	struct hello hello = conn_hello(link->conn);

	hello.xrc_number = xrc_number;
	hello.kind = link->pub.kind;
	hello.link = link->info.index;
	hello.sl = link->pub.sl;
	hello.address_id = link->pub.remote_address_id;
	hello.mtu = link->pub.mtu;
	hello.grh = link->source.flags & CEP_JOB_PORT_GRH;
	hello.data_len = link->data_len;
	memcpy(hello.data, link->data, link->data_len);
	hello_write(&hello, link->pub.hello);
}

void link_read_hello(struct link *link, const struct hello *hello)
{
	if (hello->grh)
		link->source.flags |= CEP_JOB_PORT_GRH;
	link->pub.mtu = MIN(link->pub.mtu, hello->mtu);
	link->info.data_len = hello->data_len;
	memcpy(link->info.data, hello->data, hello->data_len);
}

void link_release(struct link *link, bool on_purpose)
{
	if (!link->held)
		return;
	link->held = false;
	link->host->ops.release(link->host->state, &link->pub, on_purpose);
	link->pub.context = NULL;
}

void link_halt(struct link *link)
{
	if (link->conn->xrc)
		xrc_leave(link);
	else if (link->pub.qp)
		qp_flush(link);
}

void link_drop_qp(struct link *link)
{
	struct conn_manager *manager = link->conn->manager;
	const struct cep_job_hooks *hooks = &manager->env->hooks;

	if (link->prepared && hooks->retire)
		hooks->retire(hooks->context, &link->info);
	if (link->xrc.share) {
		xrc_put(link);
	} else if (link->pub.qp) {
		if (link->ready)
			manager->ops->qp_retired(manager, link->pub.qp);
		ibv_destroy_qp(link->pub.qp);
	}
	manager->ops->link_dropped(link);
	link->prepared = false;
	link->pub.qp = NULL;
	link->info.qp = NULL;
}

/*
 * The QP is not reused: a CM that sees one QP number in two handshakes takes the
 * first for a stale connection.
 */
void link_reset(struct link *link)
{
	link_release(link, false);
	xrc_leave(link);
	link_drop_qp(link);
	link->ready = false;
	link->established = false;
}

void links_reset(struct conn *conn)
{
	for (unsigned int i = 0; i < conn->link_count; i++)
		link_reset(&conn->links[i]);
	pipe_destroy(conn->pipe);
	conn->pipe = NULL;
}
