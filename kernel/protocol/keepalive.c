// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <linux/errno.h>
#include <linux/math64.h>
#include <linux/minmax.h>
#include <linux/string.h>
#include <asm/byteorder.h>

#include "keepalive.h"

/* Ticks of silence. */
#define FIRST_PROBE	32
#define VERDICT		60
#define BYSTANDER_NAP	8	/* while another connection probes */

/* At 20% loss each way, so many go unanswered once in 300,000 million times. */
#define PROBES_NEEDED	26

#define NEXT_HOP_US	4000000	/* so long, a probe that cannot leave is no evidence */
#define CLOCK_SLACK_US	1000000

static const u8 mark[8] = "alive?";

static bool wants_probe(const struct cep_liveness *peer, const struct cep_keepalive_check *check,
			u64 silent_ticks)
{
	/* A peer that speaks again after missing a probe may have restarted meanwhile. */
	return silent_ticks >= FIRST_PROBE || check->known_at < peer->peer_born ||
	       (peer->unanswered && peer->unanswered < PROBES_NEEDED);
}

/* Returns 0, -EHOSTDOWN or -ECONNRESET; and in any case what to do if the connection stays. */
int cep_liveness_check(struct cep_liveness *peer, struct cep_keepalive_check *check)
{
	u64 heard = min(max(peer->heard_at, check->known_at), check->now);
	u64 tick = div_u64(check->timeout_us, CEP_PROBE_TICKS);
	u64 ticks = div64_u64(check->now - heard, tick), next = FIRST_PROBE;
	u64 first_probe = heard + FIRST_PROBE * tick;
	bool excused = check->overloaded ||
		       (check->lacks_next_hop && check->now < first_probe + NEXT_HOP_US);
	bool dead;

	if (peer->probed_at <= heard)
		peer->in_silence = 0;
	dead = ticks >= VERDICT && peer->in_silence >= PROBES_NEEDED && !excused &&
	       peer->probed_at >= first_probe;

	if (wants_probe(peer, check, ticks)) {
		check->out_probe = peer->probed_at < heard + ticks * tick;
		next = check->out_probe || ticks >= VERDICT ? ticks + 1 :
		       min_t(u64, ticks + BYSTANDER_NAP, VERDICT);
	}
	if (check->out_probe) {
		peer->probed_at = check->now;
		peer->unanswered += peer->unanswered < PROBES_NEEDED;
		peer->in_silence += peer->in_silence < PROBES_NEEDED && !excused;
	}
	check->out_next = heard + next * tick;
	if (peer->restarted && check->known_at < peer->peer_born)
		return -ECONNRESET;
	return dead ? -EHOSTDOWN : 0;
}

/* @msg answers the probe of a connection that was *@known_at. Returns 0 or -ECONNRESET. */
int cep_liveness_answered(struct cep_liveness *peer, const struct cep_msg *msg, u64 now,
			  u64 *known_at)
{
	const struct cep_probe_answer *answer = (const void *)msg->data;
	u64 uptime = min(be64_to_cpu(answer->uptime_us), now);

	peer->heard_at = now;
	peer->unanswered = 0;
	peer->peer_born = 0;
	if (memcmp(answer->mark, mark, sizeof(mark)))
		return 0;

	/* Early rather than late: clocks drift, and the answer took its time. */
	peer->peer_born = now - min(now, uptime + uptime / 16 + CLOCK_SLACK_US);
	peer->restarted = !answer->connected && *known_at < peer->peer_born;
	*known_at = now;
	return answer->connected ? 0 : -ECONNRESET;
}

void cep_probe_write(struct cep_probe *probe, u64 guid, u32 qpn, const u8 *dgid)
{
	*probe = (struct cep_probe){ .guid = cpu_to_be64(guid), .qpn = cpu_to_be32(qpn) };
	memcpy(probe->mark, mark, sizeof(mark));
	memcpy(probe->dgid, dgid, sizeof(probe->dgid));
}

bool cep_probe_read(const struct cep_msg *msg, u64 *guid, u32 *qpn)
{
	const struct cep_probe *probe = (const void *)msg->data;

	*guid = be64_to_cpu(probe->guid);
	*qpn = be32_to_cpu(probe->qpn);
	return !memcmp(probe->mark, mark, sizeof(mark));
}

void cep_probe_answer_write(struct cep_probe_answer *answer, u64 uptime_us, bool connected)
{
	memcpy(answer->mark, mark, sizeof(mark));
	answer->uptime_us = cpu_to_be64(uptime_us);
	answer->connected = connected;
}
