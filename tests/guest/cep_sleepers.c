// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Loads only if a burst of callbacks, each waiting for all the others, runs to its end. */
#include <linux/delay.h>
#include <linux/module.h>
#include <rdma/ib_cep.h>

#define BURST		32
#define PATIENCE	(10 * HZ)

static DECLARE_WAIT_QUEUE_HEAD(arrivals);
static atomic_t arrived, left;

static void meet_the_others(struct ib_cep *cep, const struct cep_event *event)
{
	bool met;

	atomic_inc(&arrived);
	wake_up_all(&arrivals);
	met = wait_event_timeout(arrivals, atomic_read(&arrived) == BURST, PATIENCE);
	ib_cep_destroy(cep);
	/* Closing the channel has to wait for this too. */
	msleep(100);
	atomic_add(met, &left);
}

static int __init sleepers_init(void)
{
	struct ib_cep_channel_attr attr = { .name = KBUILD_MODNAME, .handler = meet_the_others };
	struct ib_cep_channel *channel = ib_cep_channel_open(&attr);
	struct ib_cep *ceps[BURST];
	int count, i;

	if (IS_ERR(channel))
		return PTR_ERR(channel);
	for (count = 0; count < BURST; count++) {
		struct cep_listen_param anywhere = {};

		ceps[count] = ib_cep_create(channel, NULL);
		if (IS_ERR(ceps[count]))
			break;
		if (ib_cep_listen(ceps[count], &anywhere)) {
			ib_cep_destroy(ceps[count]);
			break;
		}
	}

	/* So that all events are there before the first callback. */
	preempt_disable();
	for (i = 0; i < count; i++)
		ib_cep_cancel(ceps[i]);
	preempt_enable();

	ib_cep_channel_close(channel);
	return atomic_read(&left) == BURST ? 0 : -ETIME;
}
module_init(sleepers_init);

static void __exit sleepers_exit(void)
{
}
module_exit(sleepers_exit);

MODULE_DESCRIPTION("Test of ib_cep's callbacks");
MODULE_LICENSE("Dual BSD/GPL");
