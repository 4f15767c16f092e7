// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Linked into cepctl ahead of libucm: a CM with $CEPS connections, owned by a hostile name. */
#include <stdlib.h>
#include <infiniband/cep.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"

int cep_open(struct cep_channel **channel, unsigned int flags)
{
	*channel = NULL;
	return 0;
}

void cep_close(struct cep_channel *channel)
{
}

int cep_list_ports(struct cep_channel *channel, uint64_t *cursor, struct cep_port_info *ports,
		   size_t max_ports)
{
	*ports = (struct cep_port_info) { .device = 1, .port = 1, .name = "mock0" };
	return !(*cursor)++;
}

int cep_list(struct cep_channel *channel, uint64_t *cursor, struct cep_entry *entries,
	     size_t max_entries)
{
	uint64_t total = strtoull(getenv("CEPS") ?: "0", NULL, 10);
	size_t count = 0;

	for (; count < max_entries && *cursor < total; count++)
		entries[count] = (struct cep_entry) {
			.state = CEP_STATE_ESTABLISHED,
			.local = { .device = 1, .port = 1, .lid = 1 },
			.remote = { .lid = 2 },
			.local_qpn = ++*cursor,
			.remote_qpn = 1,
			.pid = 7,
			.owner = "\033[2J\"\n\xff",
		};
	return count;
}
