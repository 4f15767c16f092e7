// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Pairs our ports with a peer's, and picks the method and service level of each pair. */
#include "job.h"
#include "method/method.h"

/* How likely it is that two ports reach each other; 0 if they cannot. */
static int affinity(const struct record_port *ours, const struct record_port *theirs)
{
	int bits = 0;

	if (ours->gid_type != theirs->gid_type)
		return 0;
	if (ours->gid_type == IBV_GID_TYPE_IB)
		return ours->gid.global.subnet_prefix == theirs->gid.global.subnet_prefix;
	/* IPv4 cannot reach IPv6. Beyond that RoCE is routed: take the closest address. */
	if (!ours->gid.global.subnet_prefix != !theirs->gid.global.subnet_prefix)
		return 0;
	while (bits < 128 && !((ours->gid.raw[bits / 8] ^ theirs->gid.raw[bits / 8]) &
			       0x80 >> bits % 8))
		bits++;
	return 1 + bits;
}

/* Both ends come to the same choice, since neither's order of methods matters. */
static void match_method(struct cep_job *job, const struct record_port *ours, struct rail *rail)
{
	int best = -1;

	for (int i = 0; i < ours->method_count; i++) {
		for (int j = 0; j < rail->remote->method_count; j++) {
			const struct record_method *a = &ours->methods[i];
			const struct record_method *b = &rail->remote->methods[j];
			int merit = MAX(a->priority, b->priority) << 8 | (UINT8_MAX - a->index);

			if (a->index == b->index && merit > best) {
				best = merit;
				rail->remote_method = b;
			}
		}
	}
	for (unsigned int i = 0; rail->remote_method && i < job->method_count; i++)
		if (job->methods[i].ops.index == rail->remote_method->index)
			rail->host = &job->methods[i];
}

/* Makes a rail of the two unused ports that suit each other best. */
static bool pair_ports(struct cep_job *job, struct plan *plan, int partner[PORTS_MAX],
		       unsigned int *taken)
{
	int best = 0, best_ours = 0, best_theirs = 0;

	for (int i = 0; i < job->record.port_count; i++) {
		for (int j = 0; partner[i] < 0 && j < plan->record.port_count; j++) {
			int merit = affinity(&job->record.ports[i], &plan->record.ports[j]);

			if (!(*taken & 1U << j) && merit > best) {
				best = merit;
				best_ours = i;
				best_theirs = j;
			}
		}
	}
	if (best) {
		partner[best_ours] = best_theirs;
		*taken |= 1U << best_theirs;
	}
	return best;
}

static int add_rail(struct cep_job *job, struct plan *plan, int ours, int theirs)
{
	struct rail *rail = &plan->rails[plan->rail_count++];

	*rail = (struct rail){
		.port = &job->ports[ours], .remote = &plan->record.ports[theirs],
		.sl = job->settings.sl < 0 ? CEP_JOB_SL_AUTO : job->settings.sl,
	};
	match_method(job, &job->record.ports[ours], rail);
	if (!rail->host)
		return fail(-EHOSTUNREACH, "it has none of our connection methods");
	/* The kernel CM asks the subnet administrator itself. */
	if (job->settings.sl == SL_FROM_SA && rail->host->ops.index != METHOD_CM &&
	    rail->port->pub.link_layer == IBV_LINK_LAYER_INFINIBAND)
		rail->sl = sa_service_level(job, rail->port, &rail->remote->gid);
	return MIN(rail->sl, 0);
}

int plan_make(struct cep_job *job, uint64_t id, struct plan *plan)
{
	int partner[PORTS_MAX], wanted;
	unsigned int taken = 0;
	uint64_t key;
	int err = peer_fetch_record(job, id, &plan->record, &key);

	if (err)
		return err;
	plan->rail_count = 0;
	plan->qps_per_port = MIN(job->record.qps_per_port, plan->record.qps_per_port);
	plan->xrc = job->xrc && plan->record.xrc && id != job->rank;
	memset(partner, -1, sizeof(partner));
	wanted = MIN(job->record.port_count, plan->record.port_count);
	for (int paired = 0; paired < wanted && !err; paired++)
		if (!pair_ports(job, plan, partner, &taken))
			err = fail(-EHOSTUNREACH, "%d of %d rails share a subnet with it", paired,
				   wanted);
	for (int i = 0; i < job->record.port_count && !err; i++)
		if (partner[i] >= 0)
			err = add_rail(job, plan, i, partner[i]);
	return err ? fail(err, "%s: %s", peer_name(id), cep_job_last_error()) : 0;
}
