// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <stdio.h>

#include "cq.h"

struct cq {
	struct fid_cq fid;
	struct domain *domain;
	size_t entry_size;

	pthread_mutex_t progress_lock;

	LIST_HEAD(, cq_binding) bindings;

	atomic_bool ready;		/* @completions is not empty; read without the lock */
	bool signalled;			/* and nobody has noticed yet */
	unsigned int signals;
	struct waiter waiter;

	STAILQ_HEAD(, completion) completions;
};

static struct cq *cq_of(struct fid *fid)
{
	return container_of(fid, struct cq, fid.fid);
}

void cq_add(struct cq *cq, struct completion *completion)
{
	STAILQ_INSERT_TAIL(&cq->completions, completion, entry);
	atomic_store_explicit(&cq->ready, true, memory_order_relaxed);
	if (cq->waiter.kind != FI_WAIT_NONE)
		waiter_wake(&cq->waiter);
}

static void drop_first(struct cq *cq)
{
	struct completion *completion = STAILQ_FIRST(&cq->completions);

	STAILQ_REMOVE_HEAD(&cq->completions, entry);
	free(completion);
	if (STAILQ_EMPTY(&cq->completions))
		atomic_store_explicit(&cq->ready, false, memory_order_relaxed);
}

static bool is_ready(struct cq *cq)
{
	return atomic_load_explicit(&cq->ready, memory_order_relaxed);
}

static void progress(struct cq *cq, unsigned int flags)
{
	struct cq_binding *binding;

	if (!cq->domain->serialized)
		pthread_mutex_lock(&cq->progress_lock);
	LIST_FOREACH(binding, &cq->bindings, entry)
		if (binding->job)
			cep_job_progress(binding->job, flags);
	if (!cq->domain->serialized)
		pthread_mutex_unlock(&cq->progress_lock);
}

/* Each format is the start of the next. */
static ssize_t take_entries(struct cq *cq, void *entries, size_t room, fi_addr_t *sources)
{
	const struct completion *first;
	size_t count = 0;

	for (; (first = STAILQ_FIRST(&cq->completions)) && !first->error && count < room; count++) {
		memcpy((char *)entries + count * cq->entry_size, &first->result, cq->entry_size);
		if (sources)
			sources[count] = FI_ADDR_NOTAVAIL;
		drop_first(cq);
	}
	return count ? (ssize_t)count : !first ? -FI_EAGAIN : first->error ? -FI_EAVAIL : 0;
}

static ssize_t cq_readfrom(struct fid_cq *fid, void *entries, size_t room, fi_addr_t *sources)
{
	struct cq *cq = cq_of(&fid->fid);
	ssize_t result;

	if (!is_ready(cq) || !room)
		progress(cq, 0);
	if (!is_ready(cq))
		return -FI_EAGAIN;
	domain_lock(cq->domain);
	result = take_entries(cq, entries, room, sources);
	domain_unlock(cq->domain);
	return result;
}

static ssize_t cq_read(struct fid_cq *fid, void *entries, size_t room)
{
	return cq_readfrom(fid, entries, room, NULL);
}

static ssize_t cq_sreadfrom(struct fid_cq *fid, void *entries, size_t room, fi_addr_t *sources,
			    const void *threshold __unused, int timeout_ms)
{
	struct timespec deadline = deadline_after(timeout_ms);
	struct cq *cq = cq_of(&fid->fid);
	unsigned int signals;
	ssize_t result;

	if (cq->waiter.kind == FI_WAIT_NONE)
		return -FI_EINVAL;
	if (!is_ready(cq))
		progress(cq, CEP_JOB_PROGRESS_LAST);
	domain_lock(cq->domain);
	signals = cq->signals;
	while (!is_ready(cq) && !cq->signalled && cq->signals == signals &&
	       waiter_sleep(&cq->waiter, &cq->domain->lock, &deadline))
		;
	cq->signalled = false;
	result = take_entries(cq, entries, room, sources);
	domain_unlock(cq->domain);
	return result;
}

static ssize_t cq_sread(struct fid_cq *fid, void *entries, size_t room, const void *threshold,
			int timeout_ms)
{
	return cq_sreadfrom(fid, entries, room, NULL, threshold, timeout_ms);
}

static ssize_t cq_readerr(struct fid_cq *fid, struct fi_cq_err_entry *error, uint64_t flags __unused)
{
	struct cq *cq = cq_of(&fid->fid);
	const struct completion *first;
	ssize_t result = -FI_EAGAIN;

	domain_lock(cq->domain);
	first = STAILQ_FIRST(&cq->completions);
	if (first && first->error) {
		memcpy(error, &first->result, sizeof(first->result));
		error->olen = first->overflow;
		error->err = first->error;
		error->prov_errno = first->error;
		/* Before 1.5 the entry had no size, and the pointer was never the caller's. */
		if (FI_VERSION_LT(cq->domain->fabric->fid.api_version, FI_VERSION(1, 5)) ||
		    !error->err_data_size)
			error->err_data = NULL;
		else
			error->err_data_size = 0;
		drop_first(cq);
		result = 1;
	}
	domain_unlock(cq->domain);
	return result;
}

static int cq_signal(struct fid_cq *fid)
{
	struct cq *cq = cq_of(&fid->fid);

	domain_lock(cq->domain);
	cq->signalled = true;
	cq->signals++;
	waiter_wake(&cq->waiter);
	domain_unlock(cq->domain);
	return 0;
}

/* Only here is the descriptor cleared, so a program that polls pays for no system call. */
int cq_trywait(struct fid *fid)
{
	struct cq *cq = cq_of(fid);
	bool ready;

	if (cq->waiter.fd < 0)
		return -FI_EINVAL;
	progress(cq, CEP_JOB_PROGRESS_LAST);
	domain_lock(cq->domain);
	ready = is_ready(cq) || cq->signalled;
	cq->signalled = false;
	if (!ready)
		waiter_clear(&cq->waiter);
	domain_unlock(cq->domain);
	return ready ? -FI_EAGAIN : 0;
}

static const char *cq_strerror(struct fid_cq *fid __unused, int error, const void *data __unused,
			       char *text, size_t room)
{
	if (text)
		snprintf(text, room, "%s", fi_strerror(error));
	return fi_strerror(error);
}

int cq_bind(struct cq_binding *binding, struct domain *domain, struct fid *fid, struct cep_job *job)
{
	struct cq *cq = cq_of(fid);
	struct cq_binding *other;

	if (binding->cq || cq->domain != domain)
		return -FI_EINVAL;
	pthread_mutex_lock(&cq->progress_lock);
	binding->job = job;
	LIST_FOREACH(other, &cq->bindings, entry)
		if (other->job == job)
			binding->job = NULL;
	LIST_INSERT_HEAD(&cq->bindings, binding, entry);
	domain_lock(domain);
	binding->cq = cq;
	domain_unlock(domain);
	pthread_mutex_unlock(&cq->progress_lock);
	return 0;
}

void cq_unbind(struct cq_binding *binding)
{
	struct cq *cq = binding->cq;

	if (!cq)
		return;
	pthread_mutex_lock(&cq->progress_lock);
	LIST_REMOVE(binding, entry);
	domain_lock(cq->domain);
	binding->cq = NULL;
	domain_unlock(cq->domain);
	pthread_mutex_unlock(&cq->progress_lock);
}

static int cq_control(struct fid *fid, int command, void *arg)
{
	return waiter_control(&cq_of(fid)->waiter, command, arg);
}

static int cq_close(struct fid *fid)
{
	struct completion *completion, *next;
	struct cq *cq = cq_of(fid);

	if (!LIST_EMPTY(&cq->bindings))
		return -FI_EBUSY;
	STAILQ_FOREACH_SAFE(completion, &cq->completions, entry, next)
		free(completion);
	waiter_free(&cq->waiter);
	pthread_mutex_destroy(&cq->progress_lock);
	cq->domain->users--;
	free(cq);
	return 0;
}

static struct fi_ops cq_fid_ops = {
	sizeof(struct fi_ops), cq_close, UNSUPPORTED, cq_control, UNSUPPORTED,
};

static struct fi_ops_cq cq_ops = {
	.size = sizeof(struct fi_ops_cq), .read = cq_read, .readfrom = cq_readfrom,
	.readerr = cq_readerr, .sread = cq_sread, .sreadfrom = cq_sreadfrom,
	.signal = cq_signal, .strerror = cq_strerror,
};

int cq_open(struct fid_domain *domain, struct fi_cq_attr *attr, struct fid_cq **opened,
	    void *context)
{
	static const size_t entry_sizes[] = {
		[FI_CQ_FORMAT_UNSPEC]	= sizeof(struct fi_cq_entry),
		[FI_CQ_FORMAT_CONTEXT]	= sizeof(struct fi_cq_entry),
		[FI_CQ_FORMAT_MSG]	= sizeof(struct fi_cq_msg_entry),
		[FI_CQ_FORMAT_DATA]	= sizeof(struct fi_cq_data_entry),
		[FI_CQ_FORMAT_TAGGED]	= sizeof(struct fi_cq_tagged_entry),
	};
	struct cq *cq;
	int err;

	if (attr->format > FI_CQ_FORMAT_TAGGED || attr->flags & ~FI_AFFINITY)
		return -FI_EINVAL;
	cq = calloc(1, sizeof(*cq));
	err = cq ? waiter_init(&cq->waiter, attr->wait_obj) : -FI_ENOMEM;
	if (err) {
		free(cq);
		return err;
	}
	cq->fid = (struct fid_cq){ { FI_CLASS_CQ, context, &cq_fid_ops }, &cq_ops };
	cq->domain = container_of(domain, struct domain, fid);
	cq->domain->users++;
	cq->entry_size = entry_sizes[attr->format];
	pthread_mutex_init(&cq->progress_lock, NULL);
	STAILQ_INIT(&cq->completions);
	*opened = &cq->fid;
	return 0;
}
