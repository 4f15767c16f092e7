/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef INFINIBAND_CEP_JOB_MESSAGE_H
#define INFINIBAND_CEP_JOB_MESSAGE_H

#include <infiniband/cep_job.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * DOC: Messages for runtimes
 *
 * A runtime that matches messages with its callers' buffers sends them with
 * cep_job_post(), and takes them through a &struct cep_job_receiver in place of
 * events. A short message arrives with its data. A long one arrives as an offer,
 * and its data moves only when cep_job_fetch() says where to: by RDMA, or within a
 * node from one process's memory to the other's.
 *
 * A runtime that passes addresses around by its own means opens a job with
 * %CEP_JOB_STANDALONE, and learns of peers through cep_job_add_name().
 */

struct cep_job_offer;

/* Bytes that can go ahead of a message's data. */
#define CEP_JOB_HEADER_MAX 64
/* Bytes in a name, and room for a printed one and its NUL. */
#define CEP_JOB_NAME_SIZE 64
#define CEP_JOB_NAME_STRLEN 96
/* A receiver has taken the message, and has too many that wait. */
#define CEP_JOB_RECEIVER_FULL 1

/**
 * enum cep_job_message_flags - flags of &struct cep_job_message
 * @CEP_JOB_MESSAGE_COPY: copy the data before cep_job_post() returns
 * @CEP_JOB_MESSAGE_OFFER: make it an offer however short it is, so that it completes
 *	only when the peer has fetched or declined it
 */
enum cep_job_message_flags {
	CEP_JOB_MESSAGE_COPY = 1 << 0,
	CEP_JOB_MESSAGE_OFFER = 1 << 1,
};

/**
 * struct cep_job_message - what cep_job_post() should send
 * @size: sizeof(struct cep_job_message)
 * @flags: &enum cep_job_message_flags
 * @peer: any peer, the caller's own rank included
 * @header: for the peer to decide by; always copied
 * @header_len: its length, up to %CEP_JOB_HEADER_MAX
 * @data: the data, which must stay as it is until the message has completed
 * @len: its length
 * @operation: given back on completion
 */
struct cep_job_message {
	uint32_t size;
	uint32_t flags;
	uint64_t peer;
	const void *header;
	size_t header_len;
	const void *data;
	size_t len;
	void *operation;
};

/**
 * cep_job_post() - send a message without copying it, connecting first if need be
 * @job: a started job
 * @message: the message
 *
 * It is like cep_job_send(), and keeps order with it. Unless the call fails, the
 * message completes once: through the receiver, perhaps before the call returns, or
 * in a job that has none with %CEP_JOB_EVENT_SENT. A peer without a receiver gets
 * header and data as one event. From a callback, the call only answers a peer that
 * is connected, and queue_limit does not apply.
 *
 * Return: as cep_job_send(); over XRC, -EOPNOTSUPP for an offer and -EMSGSIZE from
 * 4 GiB on; or -ENOTCONN from a callback.
 */
int cep_job_post(struct cep_job *job, const struct cep_job_message *message);

/**
 * struct cep_job_arrival - a message, as a receiver sees it
 * @size: sizeof(struct cep_job_arrival)
 * @header_len: the length of @header
 * @peer: its sender
 * @header: its header, valid until the callback returns
 * @data: likewise its data; NULL for an @offer that has not brought it along
 * @len: the length of the data
 * @offer: NULL, or what must be given to cep_job_fetch() or cep_job_decline(), now
 *	or later. It stays valid until then or until finalize, even if the peer dies.
 */
struct cep_job_arrival {
	uint32_t size;
	uint32_t header_len;
	uint64_t peer;
	const void *header;
	const void *data;
	uint64_t len;
	struct cep_job_offer *offer;
};

/**
 * struct cep_job_receiver - a runtime's callbacks for messages
 * @size: sizeof(struct cep_job_receiver)
 * @reserved: zero
 * @context: first argument of each callback
 * @received: a message has come; a peer's messages come in order. Return 0; or
 *	%CEP_JOB_RECEIVER_FULL, to have that peer send offers without data until 0 is
 *	returned again; or a negative errno, to fail the connection and leave any offer
 *	to the library.
 * @completed: a message or a fetch has ended with 0 or a negative errno
 *
 * They run like hooks, and may also use cep_job_post(), cep_job_fetch() and
 * cep_job_decline().
 */
struct cep_job_receiver {
	uint32_t size;
	uint32_t reserved;
	void *context;
	int (*received)(void *context, const struct cep_job_arrival *arrival);
	void (*completed)(void *context, void *operation, int status);
};

/**
 * cep_job_set_receiver() - take messages and completions through callbacks
 * @job: a job that has not been started
 * @receiver: the callbacks; copied
 *
 * They replace the events %CEP_JOB_EVENT_RECEIVED, %CEP_JOB_EVENT_SENT and
 * %CEP_JOB_EVENT_WRITABLE. Offers that wait for the peer do not count towards
 * queue_limit; inbox_limit bounds those that were copied. Finalize declines with
 * -ESHUTDOWN all that have not been fetched.
 *
 * Return: 0, -EINVAL, or -EBUSY once started.
 */
int cep_job_set_receiver(struct cep_job *job, const struct cep_job_receiver *receiver);

/**
 * cep_job_fetch() - have the data of an offer put into a buffer
 * @job: its job
 * @offer: the offer, which is the caller's no longer
 * @buffer: any memory that can be written; it need not be registered
 * @room: its length. Data beyond that is dropped, and the sender is not told.
 * @operation: given back on completion, perhaps before the call returns
 */
void cep_job_fetch(struct cep_job *job, struct cep_job_offer *offer, void *buffer,
		   size_t room, void *operation);

/**
 * cep_job_decline() - do without the data of an offer
 * @job: its job
 * @offer: the offer, which is the caller's no longer
 * @status: 0 or a negative errno, with which the sender's message completes
 */
void cep_job_decline(struct cep_job *job, struct cep_job_offer *offer, int status);

/**
 * enum cep_job_progress_flags - flags of cep_job_progress()
 * @CEP_JOB_PROGRESS_LAST: the caller is about to sleep, so the library's thread
 *	takes over at once
 */
enum cep_job_progress_flags {
	CEP_JOB_PROGRESS_LAST = 1 << 0,
};

/**
 * cep_job_progress() - move messages on the caller's thread
 * @job: a started job
 * @flags: &enum cep_job_progress_flags
 *
 * While these calls keep coming, messages raise no interrupt and wake no thread.
 * The library's thread takes over 10 to 20 ms after the last. A caller that has
 * found nothing to do for a while yields its CPU.
 *
 * Return: 0, -EINVAL or -EDEADLK.
 */
int cep_job_progress(struct cep_job *job, unsigned int flags);

/**
 * cep_job_get_name() - get the name by which other processes can reach this one
 * @job: a started job with %CEP_JOB_STANDALONE
 * @name: receives %CEP_JOB_NAME_SIZE bytes, in a fixed byte order
 *
 * It has room for one port, one connection method and the port's best addresses:
 * three of IPv4, or one of IPv4 and one of any other kind.
 *
 * Return: 0, -EINVAL, or -EMSGSIZE if the method's address is too long for it.
 */
int cep_job_get_name(struct cep_job *job, void *name);

/**
 * cep_job_add_name() - find the peer that has a name
 * @job: a started job with %CEP_JOB_STANDALONE
 * @name: what cep_job_get_name() gave
 * @peer: receives the peer, which is a group of its own
 *
 * A process that has connected to us is a peer already, and keeps its number. If
 * no connection has been made within the keepalive setting, the library makes one,
 * so that a runtime that only waits for the peer hears of its death.
 *
 * Return: 0, -EBADMSG, -EINVAL or -ENOMEM.
 */
int cep_job_add_name(struct cep_job *job, const void *name, uint64_t *peer);

/**
 * cep_job_print_name() - check a name, and write it as text
 * @name: %CEP_JOB_NAME_SIZE bytes
 * @text: receives as much as fits of the best address, the job key and the rank,
 *	joined by slashes, and a NUL
 * @room: the room at @text, which may be 0
 *
 * Return: the length of the whole text, or -EBADMSG.
 */
int cep_job_print_name(const void *name, char *text, size_t room);

#ifdef __cplusplus
}
#endif

#endif
