// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The subnet administrator, who knows one path between any two active ports of a partition. */
#include "internal.h"

#define PACKET_LIFE	18	/* OpenSM's default */
#define SENDS		11

struct ib_sa_query {
	struct shim_alarm alarm;
	struct shim_port *port;
	struct ib_sa_client *client;
	struct sa_path_rec record;
	void (*callback)(int status, struct sa_path_rec *record, unsigned int count, void *context);
	void *context;
	int status;
};

void ib_sa_register_client(struct ib_sa_client *client)
{
	*client = (struct ib_sa_client){ ATOMIC_INIT(1) };
	shim_registrations++;
}

static void put_client(struct ib_sa_client *client)
{
	if (atomic_dec_and_test(&client->users))
		complete(&client->comp);
}

void ib_sa_unregister_client(struct ib_sa_client *client)
{
	put_client(client);
	wait_for_completion(&client->comp);
	shim_registrations--;
}

static int find_path(struct shim_port *from, struct sa_path_rec *record, ib_sa_comp_mask mask)
{
	u32 dlid = be32_to_cpu(sa_path_get_dlid(record));
	struct shim_port *to = mask & IB_SA_PATH_REC_DGID ? shim_port_by_gid(&record->dgid) :
							    shim_port_by_lid(dlid);
	bool member = false;

	if (!to || to->state != IB_PORT_ACTIVE ||
	    (mask & IB_SA_PATH_REC_DLID && shim_port_by_lid(dlid) != to))
		return -EINVAL;
	for (int i = 0; i < SHIM_PKEYS; i++)
		member |= !((to->pkeys[i] ^ be16_to_cpu(record->pkey)) & 0x7fff);

	if (!(mask & IB_SA_PATH_REC_SLID))
		sa_path_set_slid(record, from->lid);
	if (!(mask & IB_SA_PATH_REC_DLID))
		sa_path_set_dlid(record, to->lid);
	if (!(mask & IB_SA_PATH_REC_PKEY))
		record->pkey = cpu_to_be16(to->pkeys[0]);
	record->dgid.global.subnet_prefix = cpu_to_be64(SHIM_SUBNET_PREFIX);
	record->dgid.global.interface_id = cpu_to_be64(be64_to_cpu(to->device->ib.node_guid) + to->num);
	record->mtu = min(from->mtu, to->mtu);
	record->rate = IB_RATE_100_GBPS;
	record->packet_life_time = PACKET_LIFE;
	return member || !(mask & IB_SA_PATH_REC_PKEY) ? 0 : -EINVAL;
}

static void answer(void *argument)
{
	struct ib_sa_query *query = argument;

	query->callback(query->status, query->status ? NULL : &query->record, !query->status,
			query->context);
	query->port->sa_outstanding--;
	put_client(query->client);
	kfree(query);
}

static void ring(struct shim_alarm *alarm)
{
	shim_spawn("ib_sa", answer, container_of(alarm, struct ib_sa_query, alarm));
}

/* As in ib_sa, a query is sent eleven times, and the answer to any of them ends it. */
static u64 time_to_answer(struct shim_port *port, u64 interval_us)
{
	u64 first = U64_MAX;

	for (u64 sent = 0; sent < SENDS * interval_us && sent < first; sent += interval_us) {
		port->sa_requests++;
		if (!port->sa_silent && !shim_chance(port->sa_loss_percent))
			first = min(first, sent + shim_settings.sa_us);
	}
	return first;
}

int ib_sa_path_rec_get(struct ib_sa_client *client, struct ib_device *device, u32 num,
		       struct sa_path_rec *record, ib_sa_comp_mask mask, unsigned long timeout_ms,
		       gfp_t gfp,
		       void (*callback)(int status, struct sa_path_rec *record, unsigned int count,
					void *context),
		       void *context, struct ib_sa_query **handle)
{
	struct shim_port *port = to_shim_port(device, num);
	u64 interval_us = timeout_ms * MS / (SENDS - 1), time;
	struct ib_sa_query *query;

	if (port->sa_absent)
		return -EAGAIN;
	query = kmalloc(sizeof(*query), gfp);
	if (!query)
		return -ENOMEM;
	*query = (struct ib_sa_query){
		.port = port, .client = client, .record = *record, .callback = callback, .context = context
	};
	time = time_to_answer(port, interval_us);
	query->status = time > SENDS * interval_us ? -ETIMEDOUT : find_path(port, &query->record, mask);
	atomic_inc(&client->users);
	port->sa_outstanding++;
	*handle = query;
	query->alarm.ring = ring;
	shim_alarm_set(&query->alarm, shim_now + min(time, SENDS * interval_us));
	return 0;
}

void ib_sa_cancel_query(int id, struct ib_sa_query *query)
{
	if (!shim_alarm_cancel(&query->alarm))
		return;
	query->status = -EINTR;
	ring(&query->alarm);
}
