// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Loading an alternate path, and moving to it. */
#include <linux/errno.h>
#include <linux/minmax.h>

#include "actions.h"
#include "mra.h"
#include "negotiate.h"
#include "retransmit.h"

/* Before connecting: the REQ will carry it. */
int cep_do_offer_alternate(struct cep_conn *conn, struct cep_step *step)
{
	if (!cep_obeys(conn, UNCHECKED) && !step->adapter->alternates)
		return -EOPNOTSUPP;
	if (!cep_obeys(conn, UNCHECKED) && cep_route_equal(step->alternate, &conn->path))
		return -EINVAL;
	*conn->alternate = *step->alternate;
	conn->has_alternate = true;
	return CEP_STAY;
}

/* An APR does not say which LAP it answers, so there is one alternate at a time. */
int cep_do_send_lap(struct cep_conn *conn, struct cep_step *step)
{
	struct cep_terms *terms = &conn->terms;
	int err;

	if (terms->passive || conn->has_alternate)
		return -EBADFD;
	if (terms->no_alternates)
		return -EOPNOTSUPP;
	err = cep_do_offer_alternate(conn, step);
	if (err < 0)
		return err;

	conn->alternate->ack_timeout = terms->fixed_ack_timeout ? conn->path.ack_timeout :
		cep_ack_timeout(conn->alternate->packet_life, step->adapter->ack_delay);
	cep_wait_start(conn, step, CEP_MSG_LAP);
	return CEP_NEXT;
}

static int answer(struct cep_step *step, enum cep_alternate_status status)
{
	step->out.send = CEP_MSG_APR;
	step->out.reason = status;
	return CEP_STAY;
}

static bool names_route(const struct cep_step *step, const struct cep_route *route)
{
	return step->alternate && cep_route_equal(step->alternate, route);
}

int cep_do_lap_rcvd(struct cep_conn *conn, struct cep_step *step)
{
	conn->terms.remote_tid = step->msg->tid;
	if (!conn->terms.passive || !cep_takes_alternates(conn, step->adapter))
		return answer(step, CEP_APR_UNSUPPORTED);
	/* The peer has migrated, and this side's consumer has yet to say so. It will ask again. */
	if (names_route(step, &conn->path) && step->on_alternate)
		return CEP_STAY;
	if (names_route(step, &conn->path))
		return answer(step, CEP_APR_IS_CURRENT);
	if (conn->has_alternate) {
		step->out.repeat = names_route(step, conn->alternate);
		return answer(step, step->out.repeat ? CEP_APR_LOADED : CEP_APR_REJECTED);
	}
	if (!step->alternate)
		return answer(step, CEP_APR_BAD_GID);

	*conn->alternate = *step->alternate;
	if (conn->terms.fixed_ack_timeout)
		conn->alternate->ack_timeout = conn->path.ack_timeout;
	conn->has_alternate = true;
	conn->terms.local_time = step->msg->receiver_time;
	cep_await_consumer(conn, step);
	return cep_report(step, CEP_EVENT_ALTERNATE_REQUEST, 0);
}

/* A LAP before the consumer has answered the last. */
int cep_do_second_lap_rcvd(struct cep_conn *conn, struct cep_step *step)
{
	if (names_route(step, conn->alternate))
		return cep_do_repeat_mra(conn, step);
	return answer(step, names_route(step, &conn->path) ? CEP_APR_IS_CURRENT : CEP_APR_REJECTED);
}

static int settle(struct cep_conn *conn, u16 status)
{
	conn->has_alternate = status == CEP_APR_LOADED;
	conn->terms.no_alternates = status == CEP_APR_UNSUPPORTED;
	return CEP_NEXT;
}

int cep_do_send_apr(struct cep_conn *conn, struct cep_step *step)
{
	int err = cep_check_answer(step->arg.answer, CEP_MSG_APR);

	if (err)
		return err;
	cep_consumer_answered(conn, step);
	answer(step, step->arg.answer->reason);
	return settle(conn, step->arg.answer->reason);
}

int cep_do_lap_consumer_timeout(struct cep_conn *conn, struct cep_step *step)
{
	if (step->now < conn->wait.deadline) {
		cep_send_mra(conn, step);
		return CEP_STAY;
	}
	conn->terms.delay = 0;
	answer(step, CEP_APR_REJECTED);
	return settle(conn, CEP_APR_REJECTED);
}

int cep_do_apr_rcvd(struct cep_conn *conn, struct cep_step *step)
{
	cep_wait_answered(conn, step);
	if (!conn->terms.fixed_ack_timeout)
		conn->alternate->ack_timeout = cep_ack_timeout(conn->alternate->packet_life,
							       conn->terms.remote_ack_delay);
	cep_report(step, CEP_EVENT_ALTERNATE_REPLY, step->msg->reason ? -ECONNREFUSED : 0);
	return settle(conn, step->msg->reason);
}

/* After a timeout nobody knows what the peer has loaded, so no other LAP may follow. */
int cep_do_lap_timeout(struct cep_conn *conn, struct cep_step *step)
{
	if (!cep_wait_expired(conn, step))
		return CEP_STAY;
	cep_report(step, CEP_EVENT_ALTERNATE_REPLY, -ETIMEDOUT);
	return settle(conn, CEP_APR_UNSUPPORTED);
}

int cep_do_migrate(struct cep_conn *conn, struct cep_step *step)
{
	if (!conn->has_alternate)
		return -EBADFD;
	/* The old path stays known, since messages may still be on their way along it. */
	swap(conn->path, *conn->alternate);
	conn->has_alternate = false;
	conn->terms.migrated = true;
	return CEP_STAY;
}
