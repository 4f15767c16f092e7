// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Loads only if a kernel consumer can connect with an alternate path, migrate to
 * it, and have the first path loaded as the next alternate.
 */
#include <linux/module.h>
#include <rdma/ib_cep.h>

#define QPN	0x4242

static u64 service;
module_param(service, ullong, 0444);
MODULE_PARM_DESC(service, "the listener's service ID");

static uint lids[4];
module_param_array(lids, uint, NULL, 0444);
MODULE_PARM_DESC(lids, "source and destination of the first path, then of the second");

static u64 guids[4];
module_param_array(guids, ullong, NULL, 0444);
MODULE_PARM_DESC(guids, "the same ports' GUIDs");

static void link_local(u8 *gid, u64 guid)
{
	__be64 halves[] = { cpu_to_be64(0xfe80ULL << 48), cpu_to_be64(guid) };

	memcpy(gid, halves, sizeof(halves));
}

static struct cep_path_param *path_from(struct cep_path_param *param, int source)
{
	*param = (struct cep_path_param){ .path = { .slid = lids[source], .dlid = lids[source + 1] } };
	link_local(param->path.sgid, guids[source]);
	link_local(param->path.dgid, guids[source + 1]);
	param->service_id = source ? 0 : service;
	return param;
}

static int fail_over(struct ib_cep *cep)
{
	static struct cep_event event;
	struct cep_conn_param offer = { .qpn = QPN };
	struct cep_path_param param;
	int err;

	err = ib_cep_set_path(cep, path_from(&param, 0), NULL) ?:
	      ib_cep_set_alternate(cep, path_from(&param, 2), NULL, 0) ?:
	      ib_cep_connect(cep, &offer, NULL, 0) ?:
	      ib_cep_await(cep, CEP_EVENT_REPLY, &event) ?:
	      ib_cep_confirm(cep, NULL, 0) ?:
	      ib_cep_await(cep, CEP_EVENT_ESTABLISHED, &event);
	if (err)
		return err;

	/* This must be refused before it migrates, or the next call has no alternate path. */
	if (ib_cep_migrated_reload(cep, &event, CEP_LAP_DATA_MAX + 1) != -EMSGSIZE)
		return -EPROTO;
	err = ib_cep_migrated_reload(cep, "again", 5) ?:
	      ib_cep_await(cep, CEP_EVENT_ALTERNATE_REPLY, &event);
	if (err)
		return err;
	return event.path.slid == lids[2] && event.alternate.slid == lids[0] ? 0 : -EPROTO;
}

static int __init failover_init(void)
{
	static const struct ib_cep_channel_attr attr = { .name = KBUILD_MODNAME };
	struct ib_cep_channel *channel = ib_cep_channel_open(&attr);
	struct ib_cep *cep;
	int err;

	if (IS_ERR(channel))
		return PTR_ERR(channel);
	cep = ib_cep_create(channel, NULL);
	err = PTR_ERR_OR_ZERO(cep) ?: fail_over(cep);
	if (!IS_ERR(cep))
		ib_cep_destroy(cep);
	ib_cep_channel_close(channel);
	return err;
}
module_init(failover_init);

static void __exit failover_exit(void)
{
}
module_exit(failover_exit);

MODULE_DESCRIPTION("Test of ib_cep's alternate paths");
MODULE_LICENSE("Dual BSD/GPL");
