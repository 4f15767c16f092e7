// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A kernel consumer without a handler, which listens on three ports. Write one of
 * these to the "call" parameter; the write blocks, and fails as the call does.
 *
 *	wait FIRST COUNT TIMEOUT_US	for a request to some listeners, or to any
 *	accept QPN			that request
 *	disconnect			from it
 *	await				a request, which a listener refuses
 */
#include <linux/module.h>
#include <rdma/ib_cep.h>

#define FIRST_PORT	7000

static struct ib_cep_channel *channel;
static struct ib_cep *listeners[3], *request;
static struct cep_event event;

static ushort port;
module_param(port, ushort, 0444);
MODULE_PARM_DESC(port, "where the last request came to");

static int take_request(unsigned int first, unsigned int count, u64 timeout_us)
{
	struct ib_cep *subject;

	if (first > ARRAY_SIZE(listeners) || count > ARRAY_SIZE(listeners) - first)
		return -EINVAL;
	if (request)
		ib_cep_destroy(request);
	request = NULL;
	subject = ib_cep_wait(channel, listeners + first, count, &event, timeout_us);
	if (IS_ERR(subject))
		return PTR_ERR(subject);
	if (event.type != CEP_EVENT_REQUEST)
		return -EPROTO;
	request = subject;
	port = event.local.ip_port;
	return 0;
}

static int call(const char *text, const struct kernel_param *param)
{
	struct cep_conn_param offer = {};
	unsigned int first, count;
	u64 timeout_us;

	if (channel && sscanf(text, "wait %u %u %llu", &first, &count, &timeout_us) == 3)
		return take_request(first, count, timeout_us);
	if (request && sscanf(text, "accept %u", &offer.qpn) == 1)
		return ib_cep_accept_wait(request, &offer, "kernel", 6, &event);
	if (request && sysfs_streq(text, "disconnect"))
		return ib_cep_disconnect(request, CEP_DISCONNECT_EITHER, NULL, 0) ?:
		       ib_cep_await(request, CEP_EVENT_DISCONNECTED, &event);
	if (channel && sysfs_streq(text, "await"))
		return ib_cep_await(listeners[0], CEP_EVENT_REQUEST, &event);
	return -EOPNOTSUPP;
}
module_param_call(call, call, NULL, NULL, 0200);
MODULE_PARM_DESC(call, "makes a blocking call");

static void waiter_exit(void)
{
	int i;

	if (request)
		ib_cep_destroy(request);
	for (i = 0; i < ARRAY_SIZE(listeners); i++)
		if (!IS_ERR_OR_NULL(listeners[i]))
			ib_cep_destroy(listeners[i]);
	ib_cep_channel_close(channel);
}
module_exit(waiter_exit);

static int __init waiter_init(void)
{
	static const struct ib_cep_channel_attr attr = { .name = KBUILD_MODNAME };
	struct cep_listen_param where = { .local.family = CEP_FAMILY_IP };
	int i, err = 0;

	channel = ib_cep_channel_open(&attr);
	if (IS_ERR(channel))
		return PTR_ERR(channel);
	for (i = 0; !err && i < ARRAY_SIZE(listeners); i++) {
		where.local.ip_port = FIRST_PORT + i;
		listeners[i] = ib_cep_create(channel, NULL);
		err = PTR_ERR_OR_ZERO(listeners[i]) ?: ib_cep_listen(listeners[i], &where);
	}
	if (err)
		waiter_exit();
	return err;
}
module_init(waiter_init);

MODULE_DESCRIPTION("Test of ib_cep's blocking calls");
MODULE_LICENSE("Dual BSD/GPL");
