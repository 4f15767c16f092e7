// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The promises of the API that hold whatever a script does. The shim checks the kernel's rules. */
#include "fuzz.h"
#include "protocol/ip.h"
#include "protocol/wire.h"

#define ENTRIES_MAX	64
#define SILENCE_US	(30 * SECONDS)
/* By the default parameters, which scripts only lower: a peer's own wait, and one MRA. */
#define PEER_WAIT_US	(2 * 300 * SECONDS)

static bool is_among(int err, const int *errnos)
{
	while (*errnos && *errnos != -err)
		errnos++;
	return !err || *errnos;
}

static const int call_errnos[] = {
	EACCES, EADDRINUSE, EADDRNOTAVAIL, EAFNOSUPPORT, EBADFD, EBUSY, EDESTADDRREQ, EDQUOT, EFAULT,
	EINTR, EINVAL, EISCONN, EMSGSIZE, ENOBUFS, ENODATA, ENODEV, ENOENT, ENOMEM, ENOTTY,
	EOPNOTSUPP, EPERM, ERANGE, ETIME, E2BIG, 0
};

static const int event_errnos[] = {
	ECANCELED, ECONNABORTED, ECONNREFUSED, ECOMM, EHOSTUNREACH, EMEDIUMTYPE, ENETDOWN,
	ENETUNREACH, ETIMEDOUT, ECONNRESET, EHOSTDOWN, EXFULL, 0
};

void check_errno(int err)
{
	if (!is_among(err, call_errnos))
		shim_fail("errno %d is not in the header", err);
}

/* An idle CEP's communication ID means nothing. */
void check_refusal(const struct cep_event *before, const struct cep_event *after)
{
	const u8 *old = (const u8 *)before, *new = (const u8 *)after;
	size_t id = offsetof(struct cep_event, local_id);

	for (size_t i = 0; i < sizeof(*before); i++)
		if (old[i] != new[i] && (i - id >= sizeof(u32) || before->state != CEP_STATE_IDLE))
			shim_fail("a call that failed has changed byte %zu of the description", i);
}

void check_event(struct endpoint *endpoint, const struct cep_event *event)
{
	const u32 once = BIT(CEP_EVENT_RESOLVED) | BIT(CEP_EVENT_REQUEST) | BIT(CEP_EVENT_REPLY) |
			 BIT(CEP_EVENT_ESTABLISHED) | BIT(CEP_EVENT_DISCONNECTED);
	const struct consumer *consumer = endpoint->consumer;
	bool final = event->flags & CEP_EVENT_FINAL;

	check(event->size == sizeof(*event) && event->type && event->type <= CEP_EVENT_SIDR_REPLY);
	check(event->private_data_len <= CEP_DATA_MAX && event->info_len <= CEP_INFO_MAX);
	check(final || event->type != CEP_EVENT_CLOSED);
	if (!is_among(event->status, event_errnos))
		check_errno(event->status);
	if (!consumer->unordered && !consumer->lossy) {
		check(endpoint->finals < endpoint->attempts_max);
		check(!(endpoint->seen & BIT(event->type) & once));
	}
	endpoint->seen = final ? 0 : endpoint->seen | BIT(event->type);
	endpoint->finals += final;
}

static bool is_live_and_native(const struct endpoint *endpoint)
{
	return endpoint->cep && !endpoint->dying && endpoint->consumer->kind != CONSUMER_IB_CM;
}

/* Each attempt that is over has had its final event. */
void check_finals(void)
{
	bool idle[ENDPOINTS_MAX] = {};
	struct cep_event now;

	for (u32 i = 0; i < world.nr_endpoints; i++) {
		struct endpoint *endpoint = &world.endpoints[i];

		idle[i] = is_live_and_native(endpoint) &&
			  !endpoint->consumer->interface->describe(endpoint, &now) &&
			  now.state == CEP_STATE_IDLE;
	}
	/* Longer than a slow callback takes. */
	shim_sleep(100 * MS);
	shim_settle();
	for (u32 i = 0; i < world.nr_endpoints; i++) {
		struct endpoint *endpoint = &world.endpoints[i];
		struct consumer *consumer = endpoint->consumer;

		if (!idle[i] || endpoint->dying)
			continue;
		while (consumer->kind != CONSUMER_HANDLER &&
		       consumer->interface->fetch(consumer, &(struct input){}, false))
			continue;
		check(consumer->lossy || endpoint->finals >= endpoint->attempts_min);
	}
}

static void check_entry(const struct cep_entry *entry)
{
	check(entry->state != CEP_STATE_IDLE && entry->state <= CEP_STATE_SIDR_REQ_RCVD);
	check(!entry->awaited || entry->tries <= entry->max_tries);
	check(entry->awaited || !(entry->flags & CEP_ENTRY_PACED));
	/* No message can pin a native CEP for longer than the limits allow. */
	if (!(entry->flags & CEP_ENTRY_IB_CM) && entry->remaining_us > PEER_WAIT_US)
		check((entry->remaining_us - PEER_WAIT_US) / (4 * CEP_CM_RETRIES_MAX) <= world.longest_us);
}

static int list_entries(struct cep_entry *entries, int room)
{
	struct cep_entry entry;
	u64 cursor = 0;
	int count = 0;

	while (!ib_cep_next_entry(world.observer, true, &cursor, &entry)) {
		check_entry(&entry);
		if (count < room)
			entries[count++] = entry;
	}
	return count;
}

void check_entries(void)
{
	list_entries(NULL, 0);
}

/* With the wire cut, no wait outlasts the time that it had left, but for the timers' slack. */
void check_deadlines(void)
{
	static struct cep_entry before[ENTRIES_MAX], after[ENTRIES_MAX];
	int nr_before, nr_after;

	fabric_cut();
	shim_sleep(4 * SECONDS);
	nr_before = list_entries(before, ENTRIES_MAX);
	shim_sleep(SILENCE_US);
	nr_after = list_entries(after, ENTRIES_MAX);
	for (struct cep_entry *old = before; old < before + nr_before; old++) {
		if (!(old->awaited || old->state == CEP_STATE_TIMEWAIT) ||
		    old->remaining_us > SILENCE_US * 3 / 4)
			continue;
		for (struct cep_entry *new = after; new < after + nr_after; new++)
			if (new->local_id == old->local_id && new->state == old->state)
				shim_fail("CEP %#x stays in state %u past its deadline", old->local_id,
					  old->state);
	}
}

/* No attempt on a device outlasts its removal. */
void check_removal(const struct host *host, u32 device, u64 began)
{
	struct cep_event now;

	for (u32 i = 0; i < world.nr_endpoints; i++) {
		struct endpoint *endpoint = &world.endpoints[i];

		/* A program's file is closed before the last removal. */
		if (!is_live_and_native(endpoint) || endpoint->consumer->file)
			continue;
		endpoint->users++;
		ib_cep_describe(endpoint->cep, &now);
		endpoint_put(endpoint);
		check(now.state == CEP_STATE_IDLE || now.local.device != device);
		if (endpoint->consumer->host == host && now.state == CEP_STATE_RESOLVING)
			check(!endpoint->resolving_since || endpoint->resolving_since > began);
	}
}

static void check_ip_header(const struct cep_msg *msg)
{
	u8 header[CEP_IP_HEADER_SIZE];
	u16 port, again;

	if (!cep_ip_header_read(msg->data, &port))
		return;
	cep_ip_header_write(header, msg->primary.sgid, msg->primary.dgid, port);
	check(cep_ip_header_read(header, &again) && again == port);
}

/* What is sent decodes, and encodes to the same bytes again. */
void check_mad(const u8 *mad)
{
	u8 again[CEP_MAD_SIZE] __aligned(8) = {};
	struct cep_msg msg;

	if (((const struct ib_mad_hdr *)mad)->method == IB_MGMT_METHOD_GET_RESP)
		return;
	check(cep_decode(&msg, mad));
	check(msg.data_len == cep_data_max(msg.kind) && msg.info_len <= CEP_INFO_MAX);
	cep_encode(again, &msg);
	check(!memcmp(mad, again, sizeof(again)));
	if (msg.kind == CEP_MSG_REQ)
		check_ip_header(&msg);
}
