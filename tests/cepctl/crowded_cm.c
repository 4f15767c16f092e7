// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Linked into cepctl ahead of libucm: a CM with $CEPS connections, owned by a hostile name, and as many peers. */
#include <stdlib.h>
#include <infiniband/cep.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"

int cep_open(struct cep_channel **channel, unsigned int flags)
{
	static long any;

	*channel = (struct cep_channel *)&any;
	return 0;
}

void cep_close(struct cep_channel *channel)
{
}

int cep_dump(struct cep_channel *channel, unsigned long request, uint64_t *cursor, void *records,
	     size_t record_size, size_t max_records)
{
	uint64_t total = strtoull(getenv("CEPS") ?: "0", NULL, 10);
	struct cep_entry_details *entries = records;
	struct cep_port_details *port = records;
	struct cep_peer_info *peers = records;
	size_t count = 0;

	if (request == CEP_IOC_PORTS) {
		*port = (struct cep_port_details) { .info = { .device = 1, .port = 1, .name = "mock0" } };
		return !(*cursor)++;
	}
	/* The higher its LID, the more a peer has lost. */
	for (; request == CEP_IOC_PEERS && count < max_records && *cursor < total; count++) {
		++*cursor;
		peers[count] = (struct cep_peer_info) {
			.local = { .device = 1, .port = 1 }, .remote.lid = *cursor,
			.sent = total, .resent = *cursor,
		};
	}
	for (; request == CEP_IOC_LIST && count < max_records && *cursor < total; count++)
		entries[count] = (struct cep_entry_details) { .entry = {
			.state = CEP_STATE_ESTABLISHED,
			.local = { .device = 1, .port = 1, .lid = 1 },
			.remote = { .lid = 2 },
			.local_qpn = ++*cursor,
			.remote_qpn = 1,
			.pid = 7,
			.owner = "\033[2J\"\n\xff",
		} };
	return count;
}

int cep_read_counters(struct cep_channel *channel, uint32_t device, uint32_t port,
		      unsigned int flags, struct cep_counters *counters)
{
	*counters = (struct cep_counters) {};
	return 0;
}
