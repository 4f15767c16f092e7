// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <endian.h>
#include <limits.h>
#include <infiniband/sa.h>
#include <infiniband/umad.h>
#include <infiniband/umad_sa.h>

#include "base/clock.h"
#include "base/error.h"
#include "fabric/sa.h"

/* Every try has the same transaction ID, so a slow answer to the first still counts. */
#define SA_RESEND_MS 2000
#define SA_WELL_KNOWN_GUID 0x0200000000000002ULL
#define PATH_DGID (1ULL << 2)
#define PATH_SGID (1ULL << 3)
#define PATH_REVERSIBLE (1ULL << 11)
#define PATH_COUNT (1ULL << 12)
#define PATH_PKEY (1ULL << 13)

struct answer {
	uint32_t next;
	int sl;
	struct {
		uint8_t gid[16];
		uint32_t port;
	} path;
};

void sa_init(struct sa_cache *cache)
{
	pthread_mutex_init(&cache->lock, NULL);
	cache->answers = TABLE_OF(struct answer, path, INT_MAX);
}

void sa_free(struct sa_cache *cache)
{
	table_free(&cache->answers);
}

static void address_to_sa(void *umad, const struct port *port)
{
	struct ib_mad_addr *addr = umad_get_mad_addr(umad);
	union ibv_gid sa = {
		.global = { port->pub.gid.global.subnet_prefix, htobe64(SA_WELL_KNOWN_GUID) }
	};

	umad_set_addr(umad, port->sm_lid, 1, port->sm_sl, (int)UMAD_QKEY);
	if (!(port->pub.flags & CEP_JOB_PORT_GRH))
		return;
	addr->grh_present = 1;
	addr->gid_index = port->pub.gid_index;
	memcpy(addr->gid, sa.raw, sizeof(addr->gid));
}

static int exchange(int fd, void *umad, const struct port *port, const union ibv_gid *gid,
		    int timeout_ms)
{
	int agent = umad_register(fd, UMAD_CLASS_SUBN_ADM, UMAD_SA_CLASS_VERSION, 0, NULL);
	struct umad_sa_packet *mad = umad_get_mad(umad);
	struct ibv_path_record path = {
		.dgid = *gid, .sgid = port->pub.gid, .pkey = htobe16(port->pub.pkey),
		.reversible_numpath = IBV_PATH_RECORD_REVERSIBLE | 1,
	};
	int len = sizeof(*mad), tries = timeout_ms / SA_RESEND_MS + 1;

	mad->mad_hdr = (struct umad_hdr){
		.base_version = UMAD_BASE_VERSION, .mgmt_class = UMAD_CLASS_SUBN_ADM,
		.class_version = UMAD_SA_CLASS_VERSION, .method = UMAD_METHOD_GET,
		.tid = htobe64(get_random_u32()), .attr_id = htobe16(UMAD_SA_ATTR_PATH_REC),
	};
	mad->comp_mask = htobe64(PATH_DGID | PATH_SGID | PATH_REVERSIBLE | PATH_COUNT | PATH_PKEY);
	memcpy(mad->data, &path, sizeof(path));
	address_to_sa(umad, port);

	if (agent < 0 || umad_send(fd, agent, umad, len, timeout_ms / tries, tries - 1))
		return fail(-EIO, "sl=sa: cannot send to the subnet administrator");
	if (umad_recv(fd, umad, &len, timeout_ms + SA_RESEND_MS) < 0 || umad_status(umad))
		return fail(-ETIMEDOUT, "sl=sa: the subnet administrator does not answer");
	if (mad->mad_hdr.status)
		return fail(-EHOSTUNREACH, "sl=sa: the subnet administrator knows no path");
	memcpy(&path, mad->data, sizeof(path));
	return be16toh(path.qosclass_sl) & 0xf;
}

static int ask(const struct port *port, const union ibv_gid *gid, uint64_t deadline)
{
	const char *device = device_name(port->pub.context);
	int fd = umad_open_port(device, port->pub.port_num), sl;
	void *umad;

	if (fd < 0)
		return fail(fd, "sl=sa: cannot open the umad device of %s: %s", device,
			    strerror(-fd));
	umad = calloc(1, umad_size() + sizeof(struct umad_sa_packet));
	sl = umad ? exchange(fd, umad, port, gid, MAX(time_left(deadline), 1)) : no_memory();
	free(umad);
	umad_close_port(fd);
	return sl;
}

int sa_service_level(struct sa_cache *cache, const struct port *port, const union ibv_gid *gid,
		     uint64_t deadline)
{
	struct answer answer = { .path.port = port->pub.index };
	int index;

	memcpy(answer.path.gid, gid->raw, sizeof(answer.path.gid));
	pthread_mutex_lock(&cache->lock);
	index = table_find(&cache->answers, &answer);
	if (index >= 0) {
		answer.sl = ((struct answer *)table_item(&cache->answers, index))->sl;
	} else {
		answer.sl = ask(port, gid, deadline);
		if (answer.sl >= 0)
			table_add(&cache->answers, &answer);
	}
	pthread_mutex_unlock(&cache->lock);
	return answer.sl;
}
