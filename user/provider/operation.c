// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "operation.h"

int operation_create(struct cq_binding *binding, const struct iovec *iov, size_t count,
		     void *context, uint64_t flags, uint64_t kind, struct operation **operation)
{
	struct operation *new;
	size_t len = 0;

	if (count > IOV_LIMIT)
		return -FI_EINVAL;
	for (size_t i = 0; i < count; i++) {
		if (iov[i].iov_len > SSIZE_MAX - len)
			return -FI_EMSGSIZE;
		len += iov[i].iov_len;
	}
	new = malloc(sizeof(*new));
	if (!new)
		return -FI_ENOMEM;
	/* Field by field: clearing all of it would be a tenth of the provider's work. */
	new->completion = (struct completion){ .result = { .op_context = context, .flags = kind } };
	new->binding = binding;
	new->report_success = binding && !(flags & NO_COMPLETION) &&
			      (!binding->selective || flags & FI_COMPLETION);
	new->iov_count = MAX(count, 1);
	new->iov[0] = (struct iovec){};
	new->len = len;
	new->bounce = NULL;
	new->inbound = false;
	new->hold.region = NULL;
	new->parent = NULL;
	new->children = 0;
	new->multi = false;
	new->retired = false;
	for (size_t i = 0; i < count; i++)
		new->iov[i] = iov[i];
	*operation = new;
	return 0;
}

void operation_free(struct operation *operation)
{
	free(operation->bounce);
	free(operation);
}

void *operation_gather(struct operation *operation)
{
	size_t at = 0;

	operation->bounce = malloc(operation->len ?: 1);
	for (size_t i = 0; operation->bounce && i < operation->iov_count; i++) {
		if (operation->iov[i].iov_len)
			memcpy((char *)operation->bounce + at, operation->iov[i].iov_base,
			       operation->iov[i].iov_len);
		at += operation->iov[i].iov_len;
	}
	return operation->bounce;
}

static void scatter(const struct operation *operation, const char *data, size_t len)
{
	for (const struct iovec *iov = operation->iov; len; iov++) {
		size_t part = MIN(len, iov->iov_len);

		if (part)
			memcpy(iov->iov_base, data, part);
		data += part;
		len -= part;
	}
}

void operation_fill(struct endpoint *ep, struct operation *operation, const void *data,
		    struct cep_job_offer *offer, size_t len)
{
	struct completion *completion = &operation->completion;
	size_t taken = MIN(len, operation->len);

	completion->result.len = taken;
	completion->overflow = len - taken;
	if (!offer) {
		scatter(operation, data, taken);
		operation_complete(ep, operation, 0);
		return;
	}
	if (operation->iov_count > 1) {
		operation->bounce = malloc(taken ?: 1);
		operation->inbound = true;
	}
	if (operation->iov_count == 1 || operation->bounce) {
		cep_job_fetch(ep->job, offer, operation->bounce ?: operation->iov->iov_base, taken,
			      operation);
		return;
	}
	cep_job_decline(ep->job, offer, -ENOMEM);
	operation_complete(ep, operation, -FI_ENOMEM);
}

/* The last completion in a multi-receive buffer gives the buffer back. */
static void leave_parent(struct operation *operation)
{
	struct operation *parent = operation->parent;

	if (--parent->children || !parent->retired)
		return;
	operation->completion.result.flags |= FI_MULTI_RECV;
	operation->report_success = true;
	free(parent);
}

/* Open MPI, for one, takes the context of any failed send for a request of its own. */
static bool can_report_error(const struct completion *completion)
{
	return completion->result.op_context || !(completion->result.flags & FI_SEND);
}

void operation_complete_locked(struct operation *operation, int status)
{
	struct completion *completion = &operation->completion;
	struct cq *cq = operation->binding ? operation->binding->cq : NULL;

	if (operation->bounce) {
		if (operation->inbound && !status)
			scatter(operation, operation->bounce, completion->result.len);
		free(operation->bounce);
	}
	if (operation->hold.region)
		region_release(&operation->hold);
	if (operation->parent)
		leave_parent(operation);
	completion->error = -status ?: completion->overflow ? FI_ETRUNC : 0;
	if (cq && (operation->report_success || (completion->error && can_report_error(completion))))
		cq_add(cq, completion);
	else
		free(operation);
}

void operation_complete(struct endpoint *ep, struct operation *operation, int status)
{
	domain_lock(ep->domain);
	operation_complete_locked(operation, status);
	domain_unlock(ep->domain);
}
