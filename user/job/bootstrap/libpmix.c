// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Start-up through libpmix. */
#include <stdio.h>
#include <strings.h>
#include <unistd.h>
#include <pmix.h>

#include "bootstrap/bootstrap.h"

/*
 * libpmix is one client a process, and can call back after we have given up
 * waiting, so this state is static.
 */
static struct {
	pmix_proc_t self;
	int timeout_ms;

	pthread_mutex_t lock;	/* guards what follows against libpmix's thread */
	pthread_cond_t answered;
	bool waiting;
	pmix_status_t status;
	char dead[ERROR_MAX / 2];
} client = { .lock = PTHREAD_MUTEX_INITIALIZER };

static void init_answered(void)
{
	pthread_condattr_t attr;

	pthread_condattr_init(&attr);
	pthread_condattr_setclock(&attr, CLOCK_MONOTONIC);
	pthread_cond_init(&client.answered, &attr);
	pthread_condattr_destroy(&attr);
}

/* One get. If its caller stops waiting, the callback frees it. */
struct fetch {
	pmix_proc_t proc;
	pmix_key_t key;
	void *value;
	size_t room;
	ssize_t len;
	bool waiting;
};

static int to_errno(pmix_status_t status)
{
	switch (status) {
	case PMIX_SUCCESS:
	case PMIX_OPERATION_SUCCEEDED:
		return 0;
	case PMIX_ERR_TIMEOUT:
		return -ETIMEDOUT;
	case PMIX_ERR_NOT_FOUND:
		return -ENOENT;
	case PMIX_ERR_NOMEM:
		return -ENOMEM;
	default:
		return -ECONNRESET;
	}
}

static pmix_proc_t process(pmix_rank_t rank)
{
	pmix_proc_t proc = client.self;

	proc.rank = rank;
	return proc;
}

static int libpmix_put(void *context, const char *key, const void *value, size_t len)
{
	pmix_value_t bytes = { .type = PMIX_BYTE_OBJECT, .data.bo = { (char *)value, len } };
	pmix_key_t name;

	(void)context;
	snprintf(name, sizeof(name), "cep.%s", key);
	return to_errno(PMIx_Put(PMIX_GLOBAL, name, &bytes) ?: PMIx_Commit());
}

/* Not every launcher honours PMIX_TIMEOUT, so deadlines are kept here. Call with the lock. */
static bool wait_while(const bool *waiting, int timeout_ms)
{
	struct timespec until = to_timespec(deadline_after(timeout_ms));

	while (*waiting && !pthread_cond_timedwait(&client.answered, &client.lock, &until))
		;
	return !*waiting;
}

static void take_value(pmix_status_t status, pmix_value_t *found, void *context)
{
	struct fetch *fetch = context;
	ssize_t len = to_errno(status);
	bool abandoned;

	if (!len && (!found || found->type != PMIX_BYTE_OBJECT))
		len = -EBADMSG;
	else if (!len)
		len = found->data.bo.size > fetch->room ? -EMSGSIZE : (ssize_t)found->data.bo.size;
	pthread_mutex_lock(&client.lock);
	abandoned = !fetch->waiting;
	if (!abandoned && len > 0)
		memcpy(fetch->value, found->data.bo.bytes, len);
	fetch->len = len;
	fetch->waiting = false;
	pthread_cond_signal(&client.answered);
	pthread_mutex_unlock(&client.lock);
	if (abandoned)
		free(fetch);
}

static ssize_t libpmix_get(void *context, uint32_t rank, const char *key, void *value,
			   size_t room)
{
	struct fetch *fetch = malloc(sizeof(*fetch));
	bool abandoned = false;
	ssize_t len;

	(void)context;
	if (!fetch)
		return -ENOMEM;
	*fetch = (struct fetch){
		.proc = process(rank), .value = value, .room = room, .waiting = true,
	};
	snprintf(fetch->key, sizeof(fetch->key), "cep.%s", key);
	len = to_errno(PMIx_Get_nb(&fetch->proc, fetch->key, NULL, 0, take_value, fetch));
	if (!len) {
		pthread_mutex_lock(&client.lock);
		abandoned = !wait_while(&fetch->waiting, client.timeout_ms);
		len = abandoned ? -ETIMEDOUT : fetch->len;
		fetch->waiting = false;
		pthread_mutex_unlock(&client.lock);
	}
	if (!abandoned)
		free(fetch);
	return len;
}

static void answer(pmix_status_t status, void *context)
{
	(void)context;
	pthread_mutex_lock(&client.lock);
	client.waiting = false;
	client.status = status;
	pthread_cond_signal(&client.answered);
	pthread_mutex_unlock(&client.lock);
}

static void expect_answer(void)
{
	pthread_mutex_lock(&client.lock);
	client.waiting = true;
	pthread_mutex_unlock(&client.lock);
}

static int await_answer(int timeout_ms)
{
	int err;

	pthread_mutex_lock(&client.lock);
	err = wait_while(&client.waiting, timeout_ms) ? to_errno(client.status) : -ETIMEDOUT;
	pthread_mutex_unlock(&client.lock);
	return err;
}

static int libpmix_barrier(void *context, int timeout_ms)
{
	static pmix_info_t collect = { .key = PMIX_COLLECT_DATA, .value.type = PMIX_BOOL };
	pmix_status_t status;

	collect.value.data.flag = ((struct bootstrap *)context)->collect;
	expect_answer();
	status = PMIx_Fence_nb(NULL, 0, &collect, 1, answer, NULL);
	return status == PMIX_SUCCESS ? await_answer(timeout_ms) : to_errno(status);
}

static void note_dead(const pmix_proc_info_t *proc)
{
	if (proc->state > PMIX_PROC_STATE_ERROR)
		list_append(client.dead, sizeof(client.dead), "%u", proc->proc.rank);
}

static void take_process_table(pmix_status_t status, pmix_info_t *info, size_t count,
			       void *context, pmix_release_cbfunc_t release, void *release_arg)
{
	const pmix_data_array_t *table = NULL;

	if (!status && count && info->value.type == PMIX_DATA_ARRAY)
		table = info->value.data.darray;
	pthread_mutex_lock(&client.lock);
	*client.dead = '\0';
	for (size_t i = 0; table && i < table->size; i++) {
		const pmix_info_t *row = table->array;

		if (table->type == PMIX_PROC_INFO)
			note_dead((const pmix_proc_info_t *)table->array + i);
		else if (table->type == PMIX_INFO && row[i].value.type == PMIX_PROC_INFO)
			note_dead(row[i].value.data.pinfo);
	}
	pthread_mutex_unlock(&client.lock);
	if (release)
		release(release_arg);
	answer(status, context);
}

static void libpmix_list_dead(void *context, char *list, size_t room)
{
	static const char * const keys[] = { PMIX_QUERY_PROC_TABLE, NULL };
	static pmix_info_t job = {
		.key = PMIX_NSPACE,
		.value = { .type = PMIX_STRING, .data.string = client.self.nspace },
	};
	static pmix_query_t query = { .keys = (char **)keys, .qualifiers = &job, .nqual = 1 };

	(void)context;
	/* A fence fails when a rank's socket closes, a moment before its death is on record. */
	for (int pause_ms = 20; !*list && pause_ms < TEARDOWN_TIMEOUT_MS; pause_ms *= 2) {
		usleep(pause_ms * 1000);
		expect_answer();
		if (PMIx_Query_info_nb(&query, 1, take_process_table, NULL) ||
		    await_answer(TEARDOWN_TIMEOUT_MS))
			return;
		pthread_mutex_lock(&client.lock);
		snprintf(list, room, "%s", client.dead);
		pthread_mutex_unlock(&client.lock);
	}
}

static void libpmix_close(void *context)
{
	(void)context;
	PMIx_Finalize(NULL, 0);
}

static uint32_t get_number(pmix_rank_t rank, const char *key)
{
	pmix_proc_t proc = process(rank);
	pmix_value_t *found;
	uint32_t number;

	if (PMIx_Get(&proc, key, NULL, 0, &found))
		return 0;
	number = found->type == PMIX_UINT16 ? found->data.uint16 : found->data.uint32;
	PMIX_VALUE_RELEASE(found);
	return number;
}

int libpmix_open(struct bootstrap *bootstrap, const struct settings *settings)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pmix_status_t status;

	pthread_once(&once, init_answered);
	status = PMIx_Init(&client.self, NULL, 0);
	if (status)
		return fail(-ENXIO, "no PMIx launcher answers: %s", PMIx_Error_string(status));
	client.timeout_ms = settings->connect_timeout;
	bootstrap->ops = (struct cep_job_bootstrap){
		.rank = client.self.rank,
		.ranks = get_number(PMIX_RANK_WILDCARD, PMIX_JOB_SIZE),
		.local_rank = get_number(client.self.rank, PMIX_LOCAL_RANK),
		.name = client.self.nspace, .context = bootstrap,
		.put = libpmix_put, .barrier = libpmix_barrier, .get = libpmix_get,
	};
	bootstrap->launcher = "pmix";
	bootstrap->list_dead = libpmix_list_dead;
	bootstrap->close = libpmix_close;
	return 0;
}
