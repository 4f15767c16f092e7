/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* GIDs as the IP addresses that they are on RoCE. */
#ifndef JOB_FABRIC_GID_H
#define JOB_FABRIC_GID_H

#include <arpa/inet.h>
#include <infiniband/verbs.h>

#include "base/util.h"

#define GID_BITS 128
/* Prefix lengths count over all 128 bits, so those of IPv4 start here. */
#define IPV4_PREFIX_BITS 96

static inline bool gid_equal(const union ibv_gid *a, const union ibv_gid *b)
{
	return !memcmp(a->raw, b->raw, sizeof(a->raw));
}

static inline unsigned int gid_common_bits(const union ibv_gid *a, const union ibv_gid *b)
{
	for (unsigned int i = 0; i < sizeof(a->raw); i++)
		if (a->raw[i] != b->raw[i])
			return 8 * i + __builtin_clz(a->raw[i] ^ b->raw[i]) - 24;
	return GID_BITS;
}

static inline union ibv_gid gid_from_ipv4(const void *ip)
{
	union ibv_gid gid = { .raw = { [10] = 0xff, [11] = 0xff } };

	memcpy(gid.raw + 12, ip, 4);
	return gid;
}

static inline bool gid_is_ipv4(const union ibv_gid *gid)
{
	union ibv_gid mapped = gid_from_ipv4(gid->raw + 12);

	return gid_equal(gid, &mapped);
}

static inline bool gid_is_link_local(const union ibv_gid *gid)
{
	if (gid_is_ipv4(gid))
		return gid->raw[12] == 169 && gid->raw[13] == 254;
	return gid->raw[0] == 0xfe && (gid->raw[1] & 0xc0) == 0x80;
}

static inline const char *gid_format(const union ibv_gid *gid, char text[INET6_ADDRSTRLEN])
{
	if (gid_is_ipv4(gid))
		return inet_ntop(AF_INET, gid->raw + 12, text, INET6_ADDRSTRLEN);
	return inet_ntop(AF_INET6, gid->raw, text, INET6_ADDRSTRLEN);
}

#define gid_text(gid) gid_format(gid, (char[INET6_ADDRSTRLEN]) {})

#endif
