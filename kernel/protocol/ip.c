// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <linux/string.h>
#include <rdma/ib_user_cep.h>

#include "ip.h"

#define IP_SERVICES_MASK	0xffffffffff000000ULL
#define IP_SERVICES		0x01000000ULL

struct ip_header {
	u8 version;
	u8 ip_version;		/* in the high four bits */
	u8 source_port[2];
	u8 source[16];
	u8 destination[16];
};

static const u8 ipv4_prefix[12] = { [10] = 0xff, [11] = 0xff };

bool cep_service_is_ip(u64 service_id)
{
	return cep_service_has_port(service_id) &&
	       (service_id & ~CEP_IP_PORT_MASK) != CEP_AF_IB_SERVICES;
}

bool cep_service_has_port(u64 service_id)
{
	return (service_id & IP_SERVICES_MASK) == IP_SERVICES;
}

/* An IP port is two services: connections use the stream one, SIDR the datagram one. */
u64 cep_service_for(u64 service_id, bool sidr)
{
	u64 space = service_id & ~CEP_IP_PORT_MASK;

	if (space != CEP_IP_STREAM_SERVICES && space != CEP_IP_DATAGRAM_SERVICES)
		return service_id;
	return (sidr ? CEP_IP_DATAGRAM_SERVICES : CEP_IP_STREAM_SERVICES) |
	       (service_id & CEP_IP_PORT_MASK);
}

bool cep_gid_is_ipv4(const u8 *gid)
{
	return !memcmp(gid, ipv4_prefix, sizeof(ipv4_prefix));
}

void cep_ip_header_write(u8 *data, const u8 *sgid, const u8 *dgid, u16 source_port)
{
	struct ip_header *header = (struct ip_header *)data;
	size_t start = cep_gid_is_ipv4(sgid) ? 12 : 0;

	_Static_assert(sizeof(*header) == CEP_IP_HEADER_SIZE, "the header is 36 bytes");
	memset(header, 0, sizeof(*header));
	header->ip_version = (start ? 4 : 6) << 4;
	header->source_port[0] = source_port >> 8;
	header->source_port[1] = source_port;
	memcpy(header->source + start, sgid + start, sizeof(header->source) - start);
	memcpy(header->destination + start, dgid + start, sizeof(header->destination) - start);
}

bool cep_ip_header_read(const u8 *data, u16 *source_port)
{
	const struct ip_header *header = (const struct ip_header *)data;
	u8 ip_version = header->ip_version >> 4;

	*source_port = header->source_port[0] << 8 | header->source_port[1];
	return !header->version && (ip_version == 4 || ip_version == 6);
}

/* These are only the sender's claim, so on RoCE the packet's own are used instead. */
void cep_ip_header_addresses(const u8 *data, u8 *source, u8 *destination)
{
	const struct ip_header *header = (const struct ip_header *)data;

	memcpy(source, header->source, sizeof(header->source));
	memcpy(destination, header->destination, sizeof(header->destination));
	if (header->ip_version >> 4 != 4)
		return;
	memcpy(source, ipv4_prefix, sizeof(ipv4_prefix));
	memcpy(destination, ipv4_prefix, sizeof(ipv4_prefix));
}
