// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Sending, and what a runtime that has a receiver calls. */
#include <sched.h>

#include "api/job.h"
#include "conn/active.h"
#include "message/fetch.h"
#include "message/outbox.h"

#define ERRNO_MAX 4095

/* Connecting may drop the lock, which a callback's caller relies on. */
static int find_stream(struct conn_manager *manager, uint64_t id, bool in_hook,
		       struct stream **stream)
{
	struct peer *peer;
	int err = peer_get(&manager->groups, id, &peer);

	if (!err && peer->error)
		err = fail(peer->error, "%s: the connection has failed: %s", peer_name(id),
			   strerror(-peer->error));
	if (!err && !peer->conn)
		err = in_hook ? fail(-ENOTCONN, "%s: not connected", peer_name(id)) :
				active_connect(manager, id, &peer);
	if (!err)
		*stream = stream_of(peer->conn);
	return err;
}

static int check_message(const struct env *env, const struct cep_job_message *wanted)
{
	if (env->wiring_only)
		return fail(-EOPNOTSUPP, "with CEP_JOB_WIRING_ONLY the caller posts its own sends");
	if (wanted->flags & ~(CEP_JOB_MESSAGE_COPY | CEP_JOB_MESSAGE_OFFER) ||
	    (wanted->len && !wanted->data) || (wanted->header_len && !wanted->header))
		return fail(-EINVAL, "unknown flags, or no data");
	if (wanted->header_len > CEP_JOB_HEADER_MAX)
		return fail(-EMSGSIZE, "a header is at most %d bytes", CEP_JOB_HEADER_MAX);
	if (wanted->len > ((size_t)env->settings.message_size ?: SSIZE_MAX))
		return fail(-EMSGSIZE, "%zu bytes exceed message_size=%d", wanted->len,
			    env->settings.message_size);
	return 0;
}

static int submit(struct cep_job *job, const struct cep_job_message *wanted, bool signal,
		  bool in_hook)
{
	struct message *message = message_create(wanted, signal);
	struct stream *stream = NULL;
	int err;

	if (!message)
		return no_memory();
	err = in_hook ? 0 : job_enter(job);
	if (!err) {
		err = find_stream(manager_of(job), wanted->peer, in_hook, &stream) ?:
		      outbox_send(stream, message, wanted, in_hook);
		if (!in_hook)
			job_leave(job, 0);
	}
	if (err)
		message_destroy(message);
	return err;
}

int cep_job_send(struct cep_job *job, uint64_t peer, const void *data, size_t len,
		 void *context, unsigned int flags)
{
	struct cep_job_message wanted = {
		.flags = CEP_JOB_MESSAGE_COPY, .peer = peer, .data = data, .len = len,
		.operation = context,
	};

	if (flags & ~CEP_JOB_SEND_SIGNAL)
		return fail(-EINVAL, "unknown flags");
	if (len > UINT32_MAX)
		return fail(-EMSGSIZE, "an event holds less than 4 GiB; see cep_job_post()");
	return check_message(&job->env, &wanted) ?:
	       submit(job, &wanted, flags & CEP_JOB_SEND_SIGNAL, false);
}

int cep_job_post(struct cep_job *job, const struct cep_job_message *message)
{
	struct cep_job_message wanted;

	return copy_in(&wanted, message) ?: check_message(&job->env, &wanted) ?:
	       submit(job, &wanted, true, loop_is_held(&job->env.loop));
}

static void fetched(struct messenger *messenger, void *operation, int status)
{
	const struct cep_job_receiver *receiver = &messenger->manager.env->receiver;

	receiver->completed(receiver->context, operation, status);
}

void cep_job_fetch(struct cep_job *job, struct cep_job_offer *offer, void *buffer, size_t room,
		   void *operation)
{
	bool in_hook = loop_lock(&job->env.loop);

	offer_fetch(offer, buffer, room, fetched, operation);
	if (!in_hook)
		loop_unlock(&job->env.loop);
}

void cep_job_decline(struct cep_job *job, struct cep_job_offer *offer, int status)
{
	bool in_hook = loop_lock(&job->env.loop);

	offer_decline(offer, status <= 0 && status >= -ERRNO_MAX ? status : -EINVAL);
	if (!in_hook)
		loop_unlock(&job->env.loop);
}

int cep_job_progress(struct cep_job *job, unsigned int flags)
{
	struct loop *loop = &job->env.loop;
	bool idle;
	int err;

	if (flags & ~CEP_JOB_PROGRESS_LAST || job->env.wiring_only)
		return fail(-EINVAL, "unknown flags, or a job without messages");
	if (atomic_load_explicit(&loop->wanted, memory_order_relaxed))
		sched_yield();
	err = job_enter(job);
	if (err)
		return err;
	idle = poll_once(&job->messenger, flags & CEP_JOB_PROGRESS_LAST);
	loop_unlock(loop);
	if (idle)
		sched_yield();
	return 0;
}
