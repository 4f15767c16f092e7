// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <linux/sched/mm.h>

#include "flow_label.h"
#include "next_hop.h"

/* Its sender and the port's queue each hold it. */
struct cep_retransmit {
	struct list_head node;
	struct ib_mad_send_buf *buf;	/* NULL once posted or cancelled */
	struct cep_dest *dest;
	refcount_t refs;
	u32 flow_label;
};

static void retransmit_put(struct cep_retransmit *retransmit)
{
	if (!refcount_dec_and_test(&retransmit->refs))
		return;
	cep_dest_drop(retransmit->dest);
	kfree(retransmit);
}

/* With the port's lock held. Takes @buf and returns the sender's reference, or else NULL. */
struct cep_retransmit *cep_retransmit_queue(struct cep_dest *dest, struct ib_mad_send_buf *buf,
					    u32 flow_label)
{
	struct cep_retransmit *retransmit = kmalloc(sizeof(*retransmit), GFP_ATOMIC | __GFP_NOWARN);
	struct cep_retransmit_queue *queue = &dest->port->retransmits;

	if (!retransmit)
		return NULL;
	retransmit->buf = buf;
	retransmit->dest = cep_dest_hold(dest);
	retransmit->flow_label = flow_label;
	refcount_set(&retransmit->refs, 2);
	list_add_tail(&retransmit->node, &queue->list);
	queue->length++;
	queue_work(cep_address_wq, &queue->work);
	return retransmit;
}

/* Afterwards it has left or never will; returns true for never. Drops the sender's reference. */
bool cep_retransmit_cancel(struct cep_retransmit *retransmit)
{
	struct cep_port *port = retransmit->dest->port;
	bool cancelled;

	spin_lock(&port->lock);
	cancelled = retransmit->buf;
	if (cancelled)
		cep_mad_release(port, retransmit->buf, true);
	retransmit->buf = NULL;
	spin_unlock(&port->lock);
	retransmit_put(retransmit);
	return cancelled;
}

static struct cep_retransmit *dequeue(struct cep_port *port)
{
	struct cep_retransmit *retransmit;

	spin_lock_irq(&port->lock);
	retransmit = list_first_entry_or_null(&port->retransmits.list, struct cep_retransmit, node);
	if (retransmit) {
		list_del(&retransmit->node);
		port->retransmits.length--;
	}
	spin_unlock_irq(&port->lock);
	return retransmit;
}

static void post(struct cep_port *port, struct cep_retransmit *retransmit)
{
	struct cep_dest *dest = retransmit->dest;
	struct cep_ah *ah = cep_dest_create_ah(dest, retransmit->flow_label, CEP_AH_SLEEP);

	spin_lock_irq(&port->lock);
	if (retransmit->buf)
		cep_mad_post(port, retransmit->buf, ah ?: cep_dest_ah(dest));
	retransmit->buf = NULL;
	spin_unlock_irq(&port->lock);
	cep_ah_put(port, ah);
}

static void retransmit_work(struct work_struct *work)
{
	struct cep_port *port = container_of(work, struct cep_port, retransmits.work);
	unsigned int noio = memalloc_noio_save();
	struct cep_retransmit *retransmit;

	while ((retransmit = dequeue(port))) {
		if (READ_ONCE(retransmit->buf))
			post(port, retransmit);
		retransmit_put(retransmit);
		cond_resched();
	}
	memalloc_noio_restore(noio);
}

void cep_retransmits_init(struct cep_port *port)
{
	INIT_LIST_HEAD(&port->retransmits.list);
	INIT_WORK(&port->retransmits.work, retransmit_work);
}
