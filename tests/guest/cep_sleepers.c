// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Loads only if a burst of callbacks, each waiting for all the others, runs to its
 * end, and another channel's callback can close their channel, which waits for them.
 */
#include <linux/delay.h>
#include <linux/module.h>
#include <rdma/ib_cep.h>

#define BURST		32
#define PATIENCE	(10 * HZ)

static DECLARE_WAIT_QUEUE_HEAD(progress);
static atomic_t arrived, destroyed, left, closed;
static struct ib_cep_channel *burst;
static int left_by_close;

static void count(atomic_t *counter)
{
	atomic_inc(counter);
	wake_up_all(&progress);
}

static void meet_the_others(struct ib_cep *cep, const struct cep_event *event)
{
	bool met;

	count(&arrived);
	met = wait_event_timeout(progress, atomic_read(&arrived) == BURST, PATIENCE);
	ib_cep_destroy(cep);
	count(&destroyed);
	/* Closing the channel has to wait for this too. */
	msleep(100);
	atomic_add(met, &left);
}

static void close_the_burst(struct ib_cep *cep, const struct cep_event *event)
{
	ib_cep_destroy(cep);
	ib_cep_channel_close(burst);
	left_by_close = atomic_read(&left);
	count(&closed);
}

/* Returns once @goal callbacks have each counted themselves in @done. */
static struct ib_cep_channel *call_back(typeof(meet_the_others) *handler, atomic_t *done, int goal)
{
	struct ib_cep_channel_attr attr = { .name = KBUILD_MODNAME, .handler = handler };
	struct ib_cep_channel *channel = ib_cep_channel_open(&attr);
	struct ib_cep *ceps[BURST];
	int made, i;

	if (IS_ERR(channel))
		return channel;
	for (made = 0; made < goal; made++) {
		struct cep_listen_param anywhere = {};

		ceps[made] = ib_cep_create(channel, NULL);
		if (IS_ERR(ceps[made]))
			break;
		if (ib_cep_listen(ceps[made], &anywhere)) {
			ib_cep_destroy(ceps[made]);
			break;
		}
	}

	/* So that all events are there before the first callback. */
	preempt_disable();
	for (i = 0; i < made; i++)
		ib_cep_cancel(ceps[i]);
	preempt_enable();

	wait_event(progress, atomic_read(done) == made);
	return channel;
}

static int __init sleepers_init(void)
{
	struct ib_cep_channel *closer;

	burst = call_back(meet_the_others, &destroyed, BURST);
	if (IS_ERR(burst))
		return PTR_ERR(burst);
	closer = call_back(close_the_burst, &closed, 1);
	if (!IS_ERR(closer))
		ib_cep_channel_close(closer);
	if (!atomic_read(&closed))
		ib_cep_channel_close(burst);
	return left_by_close == BURST ? 0 : -ETIME;
}
module_init(sleepers_init);

static void __exit sleepers_exit(void)
{
}
module_exit(sleepers_exit);

MODULE_DESCRIPTION("Test of ib_cep's callbacks");
MODULE_LICENSE("Dual BSD/GPL");
