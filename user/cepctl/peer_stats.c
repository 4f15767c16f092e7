// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* cepctl stats --peers, as a table, JSON or Prometheus text. */
#include <inttypes.h>
#include <math.h>

#include "metrics.h"
#include "peers.h"

/* So that the number of series does not grow with the fabric. */
#define EXPORTED_PEERS	20

static void print_table(const struct peers *peers, const struct port_list *ports)
{
	static const char *const headings[] = {
		"PEER", "DEVICE", ">CEPS", ">RTT", ">SENT", ">LOSS", ">TIMEOUTS", ">WINDOW", ">HEARD",
		">FAILURES", "LAST-FAILURE",
	};
	struct libscols_table *table = table_new(headings, ARRAY_SIZE(headings));

	for (size_t i = 0; i < peers->count; i++) {
		const struct peer *peer = &peers->all[i];

		table_add(table, (const char *[]) {
			peer_name(peer).s,
			port_text(ports, &peer->local).s,
			text("%" PRIu64, peer->ceps).s,
			peer->rtt_us ? time_text(peer->rtt_us).s : NULL,
			text("%" PRIu64, peer->sent).s,
			peer->sent ? text("%.1f%%", 100 * loss_of(peer)).s : NULL,
			text("%" PRIu64, peer->timeouts).s,
			peer->window ? text("%" PRIu64 "/%u", peer->in_flight, peer->window).s : NULL,
			peer->silent_us == CEP_FOREVER ? NULL :
							 text("%s ago", age_text(peer->silent_us).s).s,
			text("%" PRIu64, peer->failures).s,
			peer->failures ? cause_text(&peer->last_failure).s : NULL,
		});
	}
	table_end(table);
}

static struct json_object *peer_json(const struct peer *peer, const struct port_list *ports)
{
	struct json_object *object = new_object();

	put_string(object, "peer", peer_name(peer).s);
	put_string(object, "device", device_name(ports, peer->local.device));
	put_if_set(object, "port", peer->local.port);
	put_flags(object, peer->flags);
	put_number(object, "ceps", peer->ceps);
	put_if_set(object, "rtt_us", peer->rtt_us);
	put_number(object, "messages", peer->sent);
	put_number(object, "resends", peer->resent);
	put_number(object, "expired", peer->timeouts);
	put_if_set(object, "window", peer->window);
	put_number(object, "in_flight", peer->in_flight);
	if (peer->silent_us != CEP_FOREVER)
		put_number(object, "silent_us", peer->silent_us);
	put_number(object, "failures", peer->failures);
	if (peer->failures) {
		put_number(object, "time_us", peer->last_failure.last_us);
		put_string(object, "cause", cep_cause_name(peer->last_failure.cause));
		put_string(object, "error", cause_text(&peer->last_failure).s);
	}
	return object;
}

enum { SENT, RESENT, TIMEOUTS, FAILURES, CEPS, WINDOW, RTT, SILENT, PEER_METRICS };

/* NAN if it is not known. */
static double metric_of(const struct peer *peer, int metric)
{
	const double values[PEER_METRICS] = {
		[SENT] = peer->sent,
		[RESENT] = peer->resent,
		[TIMEOUTS] = peer->timeouts,
		[FAILURES] = peer->failures,
		[CEPS] = peer->ceps,
		[WINDOW] = peer->window ? (double)peer->window : NAN,
		[RTT] = peer->rtt_us ? peer->rtt_us / 1e6 : NAN,
		[SILENT] = peer->silent_us != CEP_FOREVER ? peer->silent_us / 1e6 : NAN,
	};

	return values[metric];
}

static void print_prometheus(const struct peers *peers, const struct port_list *ports)
{
	static const struct {
		const char *name, *type, *help;
	} metrics[PEER_METRICS] = {
		[SENT] = { "peer_sent_total", "counter", "Messages sent to the peer, resends included" },
		[RESENT] = { "peer_resent_total", "counter", "Messages sent to it again" },
		[TIMEOUTS] = { "peer_timeouts_total", "counter", "Waits for its answer that ran out" },
		[FAILURES] = { "peer_failures", "gauge", "Its failures that the history holds" },
		[CEPS] = { "peer_ceps", "gauge", "Endpoints that use it" },
		[WINDOW] = { "peer_window", "gauge", "Requests to it that may be unanswered at once" },
		[RTT] = { "peer_round_trip_seconds", "gauge", "Smoothed time for its answers" },
		[SILENT] = { "peer_silent_seconds", "gauge", "Time since it was last heard from" },
	};

	for (int metric = 0; metric < PEER_METRICS; metric++) {
		begin_metric(metrics[metric].name, metrics[metric].type, metrics[metric].help);
		for (size_t i = 0; i < peers->count; i++) {
			const struct peer *peer = &peers->all[i];
			double value = metric_of(peer, metric);

			if (isnan(value))
				continue;
			begin_port_sample(metrics[metric].name,
					  device_name(ports, peer->local.device) ?: "",
					  peer->local.port);
			add_label("peer", peer_name(peer).s);
			printf("} %.*f\n", metric >= RTT ? 6 : 0, value);
		}
	}
}

void show_peers(struct cep_channel *channel, const struct port_name *only, size_t limit,
		bool prometheus)
{
	struct port_list ports = read_ports(channel, only);
	struct peers peers;
	int ret = read_peers(channel, &peers);
	size_t kept = 0;

	if (ret)
		errx(EXIT_FAILURE, "cannot list the peers: %s", dump_error(ret));
	limit = limit ?: prometheus ? EXPORTED_PEERS : peers.count;
	for (size_t i = 0; i < peers.count && kept < limit; i++) {
		const struct cep_addr *local = &peers.all[i].local;

		if (port_matches(only, device_name(&ports, local->device) ?: "", local->port))
			peers.all[kept++] = peers.all[i];
	}
	peers.count = kept;

	if (prometheus) {
		print_prometheus(&peers, &ports);
	} else if (output.json) {
		for (size_t i = 0; i < peers.count; i++)
			print_json_element(peer_json(&peers.all[i], &ports));
		end_json_array();
	} else {
		print_table(&peers, &ports);
	}
	free(peers.all);
	free(ports.ports);
}
