// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <sys/param.h>

#include "diagnosis.h"
#include "host.h"
#include "peers.h"

#define TRIAL_US		(3 * SECOND_US)
#define PARTITIONS_TRIED	8
/* The size of the CM's own messages, which have got through. */
#define SMALLEST_MTU		256

static void add_cause(struct diagnosis *diagnosis, struct text cause)
{
	if (diagnosis->count < CAUSES_MAX)
		diagnosis->causes[diagnosis->count++] = cause;
}

#define blame(diagnosis, ...)	add_cause(diagnosis, text(__VA_ARGS__))

/* The local ports that the call could have used. */
struct candidates {
	struct host_port *ports;
	size_t count;
	bool any_active;
	bool any_active_infiniband;
};

static struct candidates find_candidates(const struct target *target)
{
	struct candidates found = {};
	size_t count = host_ports(&found.ports);

	for (size_t i = 0; i < count; i++) {
		const struct host_port *port = &found.ports[i];
		bool active = !strcmp(port->state.s, "ACTIVE");

		if (!port_matches(&target->device, port->device.s, port->number))
			continue;
		found.any_active |= active;
		found.any_active_infiniband |= active && !port->roce;
		found.ports[found.count++] = *port;
	}
	return found;
}

/* Beside an active port, one that is down is taken for a spare. */
static void blame_links(struct diagnosis *diagnosis, const struct candidates *candidates)
{
	for (size_t i = 0; i < candidates->count; i++) {
		const struct host_port *port = &candidates->ports[i];
		struct text interface = read_line("%s/gid_attrs/ndevs/0", port->path.s);
		struct trouble trouble = link_trouble(port, *interface.s ? interface.s : "INTERFACE");

		if (!*trouble.what.s || (candidates->any_active && !awaits_subnet_manager(port)))
			continue;
		blame(diagnosis, "%s/%u: %s", port->device.s, port->number, trouble.what.s);
		if (!*diagnosis->fix.s || awaits_subnet_manager(port))
			diagnosis->fix = trouble.fix;
	}
}

/* Those of the active InfiniBand ports, each partition once. */
static size_t own_pkeys(const struct candidates *candidates, uint16_t all[PKEYS_MAX])
{
	size_t total = 0;

	for (size_t i = 0; i < candidates->count; i++) {
		const struct host_port *port = &candidates->ports[i];
		uint16_t pkeys[PKEYS_MAX];
		size_t count = port->roce || strcmp(port->state.s, "ACTIVE") != 0 ? 0 :
			       port_pkeys(port, pkeys);

		for (size_t j = 0; j < count && total < PKEYS_MAX; j++)
			if (!has_partition(all, total, pkeys[j]))
				all[total++] = pkeys[j];
	}
	return total;
}

static bool has_path(const struct call *call, const struct target *target, uint16_t pkey)
{
	struct cep_resolve_param param = target->resolve;
	struct cep_event event;
	uint32_t cep;
	int ret = cep_create(call->channel, NULL, &cep);

	if (ret)
		return false;
	param.remote = call->remote;
	param.pkey = pkey;
	param.timeout_us = MIN(target->timeout_us, TRIAL_US);
	ret = cep_resolve_wait(call->channel, cep, &param, &event);
	cep_destroy(call->channel, cep);
	return !ret;
}

static void blame_partition(struct diagnosis *diagnosis, const struct call *call,
			    const struct target *target, const uint16_t *pkeys, size_t count)
{
	for (size_t i = 0; i < MIN(count, PARTITIONS_TRIED) && count > 1 && !interrupted; i++) {
		if (!has_path(call, target, pkeys[i]))
			continue;
		blame(diagnosis, "wrong P_Key: there is no path in %s, but there is one in 0x%04x",
		      target->resolve.pkey ? text("partition 0x%04x", target->resolve.pkey).s :
					     "the port's first partition", pkeys[i]);
		diagnosis->fix = text("cepctl ping %s --pkey 0x%04x", address_text(&call->remote).s,
				      pkeys[i]);
		return;
	}
	blame(diagnosis, "no active port of the subnet has that address");
	blame(diagnosis, "the P_Key is wrong: the peer shares no partition with us (%s), or both are limited members",
	      pkeys_text(pkeys, count).s);
	diagnosis->fix = text("cepctl doctor; cepctl ports  # on the peer");
}

static void blame_address(struct diagnosis *diagnosis, const struct call *call,
			  const struct target *target, const struct candidates *candidates)
{
	uint16_t pkeys[PKEYS_MAX], wanted = target->resolve.pkey;
	size_t count = own_pkeys(candidates, pkeys);

	if (count && wanted && !has_partition(pkeys, count, wanted)) {
		blame(diagnosis, "wrong P_Key: no port here is in partition 0x%04x; the P_Keys are %s",
		      wanted, pkeys_text(pkeys, count).s);
	} else if (call->event.status != -EHOSTUNREACH) {
		return;
	} else if (count && call->remote.family == CEP_FAMILY_IB) {
		blame_partition(diagnosis, call, target, pkeys, count);
	} else {
		blame(diagnosis, "the host is down, or nobody has that address");
		blame(diagnosis, "ARP or neighbour discovery is lost on the way there or back");
		if (candidates->any_active_infiniband)
			blame(diagnosis, "the peer's IPoIB interface has another P_Key");
	}
}

static void diagnose_resolve(struct diagnosis *diagnosis, const struct call *call,
			     const struct target *target)
{
	struct candidates candidates = find_candidates(target);

	if (call->event.status == -EXFULL) {
		blame(diagnosis, "this host knows too many neighbours to learn another; the peer was not asked");
		diagnosis->fix = text("cepctl doctor");
	} else if (call->event.status == -ECOMM) {
		blame(diagnosis, "there is no subnet manager any more");
		blame(diagnosis, "the subnet administrator is slow, and needs longer than %s",
		      time_text(call->resolve_us).s);
		diagnosis->fix = text("sminfo  # no answer means the first");
	} else {
		blame_links(diagnosis, &candidates);
		if (candidates.any_active)
			blame_address(diagnosis, call, target, &candidates);
	}
	free(candidates.ports);
}

/* Only root is told. */
static bool heard_meanwhile(const struct call *call)
{
	struct cep_addr remote = { .lid = call->event.path.dlid };
	const struct peer *peer;
	struct peers peers;
	bool heard;

	memcpy(remote.gid, call->event.path.dgid, sizeof(remote.gid));
	read_peers(call->channel, &peers);
	peer = find_peer(&peers, &call->event.local, &remote);
	heard = peer && peer->silent_us < call->connect_us / 2;
	free(peers.all);
	return heard;
}

static void diagnose_silence(struct diagnosis *diagnosis, const struct call *call)
{
	if (heard_meanwhile(call)) {
		blame(diagnosis, "loss in one direction: the peer's other messages arrive here, and ours do not arrive there");
		blame(diagnosis, "the peer throws the requests away, as at a limit");
		diagnosis->fix = text("cepctl stats  # on the peer");
		return;
	}
	blame(diagnosis, "our requests do not reach a CM there: it has none, or %s",
	      call->event.path.dlid ? "they are lost, as with a wrong P_Key" :
				      "UDP port 4791 is lost or blocked on the way");
	blame(diagnosis, "they do, and its answers are lost on the way back");
	diagnosis->fix = text("cepctl doctor  # on the peer, which reports loss in one direction if they arrive");
}

static void note_slow_sa(struct diagnosis *diagnosis, const struct call *call)
{
	struct port_list list = read_ports(call->channel, NULL);

	for (size_t i = 0; i < list.count; i++) {
		const struct cep_port_details *port = &list.ports[i];

		/* Otherwise it was ARP that took the time, or a query that was lost. */
		if (port->info.device == call->event.local.device &&
		    port->info.port == call->event.local.port && port->sa_response_us >= SLOW_SA_US)
			blame(diagnosis, "the subnet administrator is slow: the path took %s",
			      time_text(port->sa_response_us).s);
	}
	free(list.ports);
}

struct diagnosis diagnose_call(const struct call *call, const struct target *target)
{
	const struct cep_event *event = &call->event;
	struct diagnosis diagnosis = {};

	if (!*call->failure.s) {
		if (call->resolve_us >= SLOW_SA_US)
			note_slow_sa(&diagnosis, call);
	} else if (!call->resolved) {
		diagnose_resolve(&diagnosis, call, target);
	} else if (event->flags & CEP_EVENT_PEER_STALLED) {
		blame(&diagnosis, "the program that listens there is stopped");
		blame(&diagnosis, "it is too busy to take the request");
		diagnosis.fix = text("cepctl doctor  # on the peer, which says which");
	} else if (event->status == -ETIMEDOUT && event->unanswered == CEP_MSG_REQ) {
		diagnose_silence(&diagnosis, call);
	}
	return diagnosis;
}

/* Sends ever larger single packets on a new connection. Returns the largest that came back. */
static uint32_t largest_packet(const struct call *failed, const struct target *target,
			       uint32_t limit, enum exchange_result *result)
{
	struct call call = { .channel = failed->channel, .size = limit };
	struct target brief = *target;
	uint32_t largest = 0;
	uint64_t elapsed_us;

	brief.remotes[0] = failed->remote;
	brief.num_remotes = 1;
	brief.connect.timeout_us = MIN(target->timeout_us, TRIAL_US);
	if (call_connect(&call, &brief, request_echo) && call_confirm(&call)) {
		for (uint32_t size = SMALLEST_MTU; largest < limit; size *= 2) {
			*result = exchange(&call, MIN(size, limit), brief.connect.timeout_us,
					   &elapsed_us);
			if (*result != VERIFIED)
				break;
			largest = MIN(size, limit);
			if (queue_pair_receive(&call.pair))
				break;
		}
	}
	call_end(&call);
	return largest;
}

struct diagnosis diagnose_exchange(const struct call *call, const struct target *target,
				   enum exchange_result result)
{
	uint32_t mtu = call->event.path.mtu, packet = MIN(call->size, mtu), largest = 0;
	struct diagnosis diagnosis = {};

	if ((result == UNACKNOWLEDGED || result == NO_ECHO) && packet > SMALLEST_MTU)
		largest = largest_packet(call, target, packet, &result);

	if (interrupted || result == NOT_SENT)
		return diagnosis;
	if (result == VERIFIED) {
		blame(&diagnosis, "packets are lost now and then, or in bursts: single ones got through just now");
	} else if (largest) {
		blame(&diagnosis, "the path does not carry the MTU of %u that both ends have: %u bytes get through, %u do not",
		      mtu, largest, MIN(2 * largest, packet));
		diagnosis.fix = text("cepctl ping %s --mtu %u  # until the switches' MTU is raised, or the interfaces' lowered",
				     address_text(&call->remote).s, largest);
	} else if (result == UNACKNOWLEDGED) {
		blame(&diagnosis, "the QP's packets are lost in one direction or both, though the CM's are not");
		blame(&diagnosis, "the listener is not 'cepctl ping --listen', and takes no data");
	} else {
		blame(&diagnosis, "the listener is not 'cepctl ping --listen'");
		blame(&diagnosis, "%s", result == REFUSED ? "the data was damaged on the way" :
							    "it stopped after accepting");
	}
	return diagnosis;
}

void print_diagnosis(const struct diagnosis *diagnosis)
{
	for (size_t i = 0; i < diagnosis->count; i++)
		printf("  %-7s %s\n", diagnosis->count == 1 ? "cause:" : i ? "or:" : "either:",
		       diagnosis->causes[i].s);
	if (*diagnosis->fix.s)
		printf("  %-7s $ %s\n", "", diagnosis->fix.s);
}

void put_diagnosis(struct json_object *object, const struct diagnosis *diagnosis)
{
	struct json_object *causes = diagnosis->count ? put_array(object, "causes") : NULL;

	for (size_t i = 0; i < diagnosis->count; i++)
		append_string(causes, diagnosis->causes[i].s);
	put_string(object, "fix", *diagnosis->fix.s ? diagnosis->fix.s : NULL);
}
