// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Turns events into lines of text, and queues them for the reader. */
#include <linux/module.h>
#include <linux/uaccess.h>

#include "cmpeer.h"

struct cmpeer_line {
	struct list_head node;
	size_t len;
	loff_t read;
	char text[1500];
};

static const struct {
	const char *name;
	u8 data_len;
} kinds[] = {
	[IB_CM_REQ_ERROR] = { "REQ_ERROR" },
	[IB_CM_REQ_RECEIVED] = { "REQ", IB_CM_REQ_PRIVATE_DATA_SIZE },
	[IB_CM_REP_ERROR] = { "REP_ERROR" },
	[IB_CM_REP_RECEIVED] = { "REP", IB_CM_REP_PRIVATE_DATA_SIZE },
	[IB_CM_RTU_RECEIVED] = { "RTU", IB_CM_RTU_PRIVATE_DATA_SIZE },
	[IB_CM_USER_ESTABLISHED] = { "USER_ESTABLISHED" },
	[IB_CM_DREQ_ERROR] = { "DREQ_ERROR" },
	[IB_CM_DREQ_RECEIVED] = { "DREQ", IB_CM_DREQ_PRIVATE_DATA_SIZE },
	[IB_CM_DREP_RECEIVED] = { "DREP", IB_CM_DREP_PRIVATE_DATA_SIZE },
	[IB_CM_TIMEWAIT_EXIT] = { "TIMEWAIT_EXIT" },
	[IB_CM_MRA_RECEIVED] = { "MRA", IB_CM_MRA_PRIVATE_DATA_SIZE },
	[IB_CM_REJ_RECEIVED] = { "REJ", IB_CM_REJ_PRIVATE_DATA_SIZE },
	[IB_CM_LAP_ERROR] = { "LAP_ERROR" },
	[IB_CM_LAP_RECEIVED] = { "LAP", IB_CM_LAP_PRIVATE_DATA_SIZE },
	[IB_CM_APR_RECEIVED] = { "APR", IB_CM_APR_PRIVATE_DATA_SIZE },
	[IB_CM_SIDR_REQ_ERROR] = { "SIDR_REQ_ERROR" },
	[IB_CM_SIDR_REQ_RECEIVED] = { "SIDR_REQ", IB_CM_SIDR_REQ_PRIVATE_DATA_SIZE },
	[IB_CM_SIDR_REP_RECEIVED] = { "SIDR_REP", IB_CM_SIDR_REP_PRIVATE_DATA_SIZE },
};

static DEFINE_MUTEX(lines_lock);
static LIST_HEAD(lines);
static DECLARE_WAIT_QUEUE_HEAD(lines_wait);

struct cmpeer_line *cmpeer_line_start(const char *name, u32 id)
{
	struct cmpeer_line *line;

	line = kzalloc(sizeof(*line), GFP_KERNEL | __GFP_NOFAIL);
	cmpeer_line_add(line, "%s id=%u", name, id);
	return line;
}

void cmpeer_line_add(struct cmpeer_line *line, const char *fmt, ...)
{
	va_list ap;

	va_start(ap, fmt);
	line->len += vscnprintf(line->text + line->len,
				sizeof(line->text) - line->len, fmt, ap);
	va_end(ap);
}

void cmpeer_line_end(struct cmpeer_line *line)
{
	line->text[line->len++] = '\n';
	mutex_lock(&lines_lock);
	list_add_tail(&line->node, &lines);
	mutex_unlock(&lines_lock);
	wake_up_interruptible(&lines_wait);
}

static void add_hex(struct cmpeer_line *line, const char *key, const u8 *bytes,
		    size_t len)
{
	const size_t most = 64; /* that %ph prints at a time */
	size_t done;

	cmpeer_line_add(line, " %s=", key);
	for (done = 0; done < len; done += most)
		cmpeer_line_add(line, "%*phN", (int)min(len - done, most),
				bytes + done);
}

static u32 listener_id(const struct ib_cm_id *listen_id)
{
	const struct cmpeer_endpoint *listener = listen_id->context;

	return listener->id;
}

static void add_req(struct cmpeer_line *line,
		    const struct ib_cm_req_event_param *req)
{
	cmpeer_line_add(line, " listener=%u port=%u bth_pkey=%#x guid=%#llx qpn=%u qp_type=%u",
			listener_id(req->listen_id), req->port, req->bth_pkey,
			be64_to_cpu(req->remote_ca_guid), req->remote_qpn,
			req->qp_type);
	cmpeer_line_add_path(line, "", req->primary_path);
	if (req->alternate_path)
		cmpeer_line_add_path(line, "alt_", req->alternate_path);
}

static void add_parameters(struct cmpeer_line *line,
			   const struct ib_cm_event *event)
{
	const typeof(event->param) *p = &event->param;

	switch (event->event) {
	case IB_CM_REQ_RECEIVED:
		add_req(line, &p->req_rcvd);
		break;
	case IB_CM_REP_RECEIVED:
		cmpeer_line_add(line, " guid=%#llx qpn=%u failover=%u",
				be64_to_cpu(p->rep_rcvd.remote_ca_guid),
				p->rep_rcvd.remote_qpn,
				p->rep_rcvd.failover_accepted);
		break;
	case IB_CM_REJ_RECEIVED:
		cmpeer_line_add(line, " reason=%u", p->rej_rcvd.reason);
		add_hex(line, "ari", p->rej_rcvd.ari,
			min_t(u8, p->rej_rcvd.ari_length, IB_CM_REJ_ARI_LENGTH));
		break;
	case IB_CM_MRA_RECEIVED:
		cmpeer_line_add(line, " timeout=%u", p->mra_rcvd.service_timeout);
		break;
	case IB_CM_LAP_RECEIVED:
		cmpeer_line_add_path(line, "alt_", p->lap_rcvd.alternate_path);
		break;
	case IB_CM_APR_RECEIVED:
		cmpeer_line_add(line, " status=%u", p->apr_rcvd.ap_status);
		break;
	case IB_CM_SIDR_REQ_RECEIVED:
		cmpeer_line_add(line, " listener=%u port=%u bth_pkey=%#x pkey=%#x",
				listener_id(p->sidr_req_rcvd.listen_id),
				p->sidr_req_rcvd.port, p->sidr_req_rcvd.bth_pkey,
				p->sidr_req_rcvd.pkey);
		break;
	case IB_CM_SIDR_REP_RECEIVED:
		cmpeer_line_add(line, " status=%u qpn=%u qkey=%#x",
				p->sidr_rep_rcvd.status, p->sidr_rep_rcvd.qpn,
				p->sidr_rep_rcvd.qkey);
		break;
	case IB_CM_REQ_ERROR:
	case IB_CM_REP_ERROR:
	case IB_CM_DREQ_ERROR:
	case IB_CM_SIDR_REQ_ERROR:
		cmpeer_line_add(line, " status=%u", p->send_status);
		break;
	default:
		break;
	}
}

int cmpeer_handler(struct ib_cm_id *cm_id, const struct ib_cm_event *event)
{
	struct cmpeer_endpoint *ep = cm_id->context;
	struct cmpeer_line *line;

	if (event->event == IB_CM_REQ_RECEIVED ||
	    event->event == IB_CM_SIDR_REQ_RECEIVED) {
		ep = cmpeer_adopt(cm_id);
		if (!ep)
			return -ENOMEM;
	}
	if (event->event == IB_CM_REQ_RECEIVED)
		ep->qp_type = event->param.req_rcvd.qp_type;

	line = cmpeer_line_start(kinds[event->event].name, ep->id);
	add_parameters(line, event);
	if (kinds[event->event].data_len)
		add_hex(line, "data", event->private_data,
			kinds[event->event].data_len);
	if (ep->automatic)
		cmpeer_line_add(line, " answered=%d", cmpeer_answer(ep, event));
	cmpeer_line_end(line);
	return 0;
}

/* Waits for a line, and returns at most one. */
static ssize_t events_read(struct file *file, char __user *buf, size_t len,
			   loff_t *pos)
{
	struct cmpeer_line *line;
	ssize_t ret;

	for (;;) {
		mutex_lock(&lines_lock);
		line = list_first_entry_or_null(&lines, struct cmpeer_line, node);
		if (line)
			break;
		mutex_unlock(&lines_lock);
		if (wait_event_interruptible(lines_wait, !list_empty(&lines)))
			return -ERESTARTSYS;
	}
	ret = simple_read_from_buffer(buf, len, &line->read, line->text,
				      line->len);
	if (line->read == line->len) {
		list_del(&line->node);
		kfree(line);
	}
	mutex_unlock(&lines_lock);
	return ret;
}

const struct file_operations cmpeer_events_fops = {
	.owner = THIS_MODULE,
	.open = stream_open,
	.read = events_read,
};

void cmpeer_events_exit(void)
{
	struct cmpeer_line *line, *next;

	list_for_each_entry_safe(line, next, &lines, node)
		kfree(line);
}
