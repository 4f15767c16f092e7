// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A kernel consumer: the counterpart of ../client.c. When loaded, it connects to
 * host= and port=, sends a line, logs the answer and disconnects.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/inet.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <net/ipv6.h>
#include <rdma/ib_cep.h>

#define LINE_SIZE	128

static char *host = "";
module_param(host, charp, 0444);
MODULE_PARM_DESC(host, "the server's IPv4 or IPv6 address");

static ushort port;
module_param(port, ushort, 0444);
MODULE_PARM_DESC(port, "the server's port");

struct line {
	struct ib_cqe cqe;
	struct ib_sge sge;
	char *text;
};

/* Only the event handler, which never runs twice at once, and module exit change this. */
static struct {
	struct ib_cep_channel *channel;
	struct ib_cep *cep;
	struct ib_device *device;
	struct ib_pd *pd;
	struct ib_cq *cq;
	struct ib_qp *qp;
	struct line sent, received;
} hello;

/* Keeps a completion from using hello.cep once module exit has taken it. */
static DEFINE_SPINLOCK(cep_lock);

static void on_sent(struct ib_cq *cq, struct ib_wc *wc)
{
	if (wc->status)
		pr_err("send: %s\n", ib_wc_status_msg(wc->status));
}

static void on_received(struct ib_cq *cq, struct ib_wc *wc)
{
	struct line *line = &hello.received;

	if (wc->status)
		return;
	ib_dma_sync_single_for_cpu(cq->device, line->sge.addr, LINE_SIZE, DMA_BIDIRECTIONAL);
	pr_info("received: %*pE\n", (int)strnlen(line->text, wc->byte_len), line->text);

	/* Disconnecting is allowed in any context, this soft interrupt included. */
	spin_lock(&cep_lock);
	if (hello.cep)
		ib_cep_disconnect(hello.cep, CEP_DISCONNECT_EITHER, NULL, 0);
	spin_unlock(&cep_lock);
}

static int map_line(struct line *line, const char *text,
		    void (*done)(struct ib_cq *cq, struct ib_wc *wc))
{
	char *buffer = kzalloc(LINE_SIZE, GFP_KERNEL);
	u64 address;

	if (!buffer)
		return -ENOMEM;
	strscpy(buffer, text, LINE_SIZE);
	address = ib_dma_map_single(hello.device, buffer, LINE_SIZE, DMA_BIDIRECTIONAL);
	if (ib_dma_mapping_error(hello.device, address)) {
		kfree(buffer);
		return -ENOMEM;
	}
	line->text = buffer;
	line->cqe.done = done;
	line->sge = (struct ib_sge){ address, LINE_SIZE, hello.pd->local_dma_lkey };
	return 0;
}

static void unmap_line(struct line *line)
{
	if (line->text)
		ib_dma_unmap_single(hello.device, line->sge.addr, LINE_SIZE, DMA_BIDIRECTIONAL);
	kfree(line->text);
}

static int make_qp(struct ib_cep *cep)
{
	struct ib_qp_init_attr attr = {
		.qp_type = IB_QPT_RC,
		.sq_sig_type = IB_SIGNAL_ALL_WR,
		.cap = { .max_send_wr = 1, .max_recv_wr = 1, .max_send_sge = 1, .max_recv_sge = 1 },
	};

	hello.device = ib_cep_get_device(cep);
	if (!hello.device)
		return -ENODEV;
	hello.pd = ib_alloc_pd(hello.device, 0);
	if (IS_ERR(hello.pd))
		return PTR_ERR(hello.pd);
	hello.cq = ib_alloc_cq_any(hello.device, NULL, 2, IB_POLL_SOFTIRQ);
	if (IS_ERR(hello.cq))
		return PTR_ERR(hello.cq);
	attr.send_cq = hello.cq;
	attr.recv_cq = hello.cq;
	hello.qp = ib_create_qp(hello.pd, &attr);
	if (IS_ERR(hello.qp))
		return PTR_ERR(hello.qp);

	return map_line(&hello.sent, "hello from the kernel", on_sent) ?:
	       map_line(&hello.received, "", on_received);
}

static void free_qp(void)
{
	if (!hello.device)
		return;
	if (!IS_ERR_OR_NULL(hello.qp))
		ib_destroy_qp(hello.qp);
	if (!IS_ERR_OR_NULL(hello.cq))
		ib_free_cq(hello.cq);
	unmap_line(&hello.sent);
	unmap_line(&hello.received);
	if (!IS_ERR_OR_NULL(hello.pd))
		ib_dealloc_pd(hello.pd);
	ib_device_put(hello.device);
	hello.device = NULL;
}

static int on_resolved(struct ib_cep *cep)
{
	struct cep_conn_param offer = {};
	int err = make_qp(cep);

	if (err)
		return err;
	offer.qpn = hello.qp->qp_num;
	return ib_cep_connect(cep, &offer, NULL, 0);
}

static int on_reply(struct ib_cep *cep)
{
	struct ib_recv_wr wr = {
		.wr_cqe = &hello.received.cqe,
		.sg_list = &hello.received.sge,
		.num_sge = 1,
	};

	return ib_cep_modify_qp(cep, hello.qp, IB_QPS_INIT) ?:
	       ib_post_recv(hello.qp, &wr, NULL) ?:
	       ib_cep_modify_qp(cep, hello.qp, IB_QPS_RTR) ?:
	       ib_cep_modify_qp(cep, hello.qp, IB_QPS_RTS) ?:
	       ib_cep_confirm(cep, NULL, 0);
}

static int on_established(void)
{
	struct ib_send_wr wr = {
		.opcode = IB_WR_SEND,
		.wr_cqe = &hello.sent.cqe,
		.sg_list = &hello.sent.sge,
		.num_sge = 1,
	};

	return ib_post_send(hello.qp, &wr, NULL);
}

static void on_event(struct ib_cep *cep, const struct cep_event *event)
{
	int err = 0;

	if (event->type == CEP_EVENT_RESOLVED)
		err = on_resolved(cep);
	else if (event->type == CEP_EVENT_REPLY)
		err = on_reply(cep);
	else if (event->type == CEP_EVENT_ESTABLISHED)
		err = on_established();
	else if (event->type == CEP_EVENT_DISCONNECT_REQUEST)
		ib_cep_disconnect(cep, CEP_DISCONNECT_ANSWER, NULL, 0);

	if (err) {
		pr_err("giving up: %pe\n", ERR_PTR(err));
		if (ib_cep_cancel(cep))
			ib_cep_disconnect(cep, CEP_DISCONNECT_EITHER, NULL, 0);
	}

	/* Every attempt ends here, also when the device is removed, which waits for this. */
	if (event->flags & CEP_EVENT_FINAL) {
		free_qp();
		pr_info("finished with status %d\n", event->status);
	}
}

static int parse_address(struct cep_addr *addr)
{
	struct in6_addr ip;
	__be32 ipv4;

	if (in4_pton(host, -1, (u8 *)&ipv4, -1, NULL))
		ipv6_addr_set_v4mapped(ipv4, &ip);
	else if (!in6_pton(host, -1, ip.s6_addr, -1, NULL))
		return -EINVAL;
	memcpy(addr->gid, &ip, sizeof(addr->gid));
	addr->family = CEP_FAMILY_IP;
	addr->ip_port = port;
	return 0;
}

static void hello_exit(void)
{
	struct ib_cep *cep = hello.cep;

	spin_lock_bh(&cep_lock);
	hello.cep = NULL;
	spin_unlock_bh(&cep_lock);

	/* Once this returns, the handler no longer runs. */
	ib_cep_destroy(cep);
	ib_cep_channel_close(hello.channel);
	free_qp();
}
module_exit(hello_exit);

static int __init hello_init(void)
{
	struct ib_cep_channel_attr attr = { .name = KBUILD_MODNAME, .handler = on_event };
	struct cep_resolve_param where = {};
	int err = parse_address(&where.remote);

	if (err)
		return err;
	hello.channel = ib_cep_channel_open(&attr);
	if (IS_ERR(hello.channel))
		return PTR_ERR(hello.channel);
	hello.cep = ib_cep_create(hello.channel, NULL);
	if (IS_ERR(hello.cep)) {
		ib_cep_channel_close(hello.channel);
		return PTR_ERR(hello.cep);
	}

	err = ib_cep_resolve(hello.cep, &where);
	if (err)
		hello_exit();
	return err;
}
module_init(hello_init);

MODULE_DESCRIPTION("Example consumer of ib_cep");
MODULE_LICENSE("Dual BSD/GPL");
