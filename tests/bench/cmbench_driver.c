// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Times connects and disconnects of whichever contender is loaded. Write one of
 * these to the "command" parameter, then read the result from it, as JSON:
 *
 *	connect COUNT WINDOW SLOW	add COUNT connections, WINDOW at a time, after
 *					sending SLOW requests to the sleeping listener
 *	disconnect COUNT WINDOW		end and destroy the newest COUNT
 *	hosts FIRST COUNT KNOWN		from now on, the other ends are at these far hosts, or
 *					here for none; KNOWN of them are in the neighbour table
 *	accept WINDOW SERVICE		have each of those hosts connect to this one
 *	release				and disconnect again
 *	rest SECONDS			do nothing
 *
 * With a peer, one that stalls gives up its place in the window after 50 ms. The result
 * also counts the passive ends that have been established, or have failed, since loading.
 */
#include <linux/delay.h>
#include <linux/sort.h>
#include <linux/tick.h>
#include <linux/vmalloc.h>

#include "cmbench.h"

#define STALL_TIME		msecs_to_jiffies(50)
#define FIRST_QPN		16

static uint capacity = 20000;
module_param(capacity, uint, 0444);
MODULE_PARM_DESC(capacity, "the most connections at one time");

/* Held through a command, and to change the contender. */
static DEFINE_MUTEX(command_lock);
static const struct cmbench_contender *contender;
/* These three are allocated at load, so that they do not count as the CM's memory. */
static struct cmbench_conn *conns;
static u64 *latencies;
static void **retired;
static unsigned int live, nr_retired;
/* Guards the retired IDs. */
static DEFINE_SPINLOCK(retired_lock);

static DECLARE_WAIT_QUEUE_HEAD(progress);
static struct {
	atomic_t settled, succeeded, timed, slow_pending;
	unsigned int awaited, count;
	u64 elapsed;
} run;
static atomic_t passive_ready, passive_failed;

u32 cmbench_next_qpn(void)
{
	static atomic_t used;

	return FIRST_QPN + atomic_inc_return(&used) % (BIT(24) - FIRST_QPN);
}
EXPORT_SYMBOL_GPL(cmbench_next_qpn);

u64 cmbench_index(const struct cmbench_conn *conn)
{
	return conn - conns;
}
EXPORT_SYMBOL_GPL(cmbench_index);

struct cmbench_conn *cmbench_find(u64 index)
{
	return index < READ_ONCE(live) ? &conns[index] : NULL;
}
EXPORT_SYMBOL_GPL(cmbench_find);

static bool both_ends_are_here(void)
{
	return !cmbench_link.has_peer && !cmbench_link.hosts;
}

static void settle(bool success)
{
	if (success)
		atomic_inc(&run.succeeded);
	if (atomic_inc_return(&run.settled) >= READ_ONCE(run.awaited))
		wake_up(&progress);
}

/* With both ends here, a connect lasts until the RTU has arrived. */
void cmbench_answered(struct cmbench_conn *conn, bool accepted)
{
	if (xchg(&conn->answered, true))
		return;
	conn->connected = accepted;
	if (conn->service == CMBENCH_SLOW_SERVICE) {
		if (atomic_dec_and_test(&run.slow_pending))
			wake_up(&progress);
		return;
	}
	if (accepted)
		latencies[atomic_fetch_inc(&run.timed)] = ktime_get_ns() - conn->started;
	if (!both_ends_are_here() || !accepted)
		settle(accepted);
}
EXPORT_SYMBOL_GPL(cmbench_answered);

void cmbench_passive_ready(bool established)
{
	atomic_inc(established ? &passive_ready : &passive_failed);
	if (both_ends_are_here())
		settle(established);
}
EXPORT_SYMBOL_GPL(cmbench_passive_ready);

void cmbench_disconnected(struct cmbench_conn *conn, bool answered)
{
	if (!xchg(&conn->answered, true))
		settle(answered);
}
EXPORT_SYMBOL_GPL(cmbench_disconnected);

/*
 * Has a passive end destroyed as the active ones are, at the end of the command. In its
 * callback, Linux's CM would wait for the DREP to leave, and hold up all other connections.
 * Returns false if the caller must destroy it: no command need be running for a peer's.
 */
bool cmbench_retire(void *id)
{
	bool taken;

	spin_lock(&retired_lock);
	taken = !cmbench_link.has_peer && nr_retired < capacity;
	if (taken)
		retired[nr_retired++] = id;
	spin_unlock(&retired_lock);
	return taken;
}
EXPORT_SYMBOL_GPL(cmbench_retire);

static void destroy_retired(void)
{
	void *id;

	while (READ_ONCE(nr_retired)) {
		spin_lock(&retired_lock);
		id = retired[--nr_retired];
		spin_unlock(&retired_lock);
		contender->destroy(id);
		module_put(contender->owner);
		cond_resched();
	}
}

static void await_settled(unsigned int count)
{
	WRITE_ONCE(run.awaited, count);
	wait_event_idle(progress, atomic_read(&run.settled) >= count);
}

static void await_turn(struct cmbench_conn *last, unsigned int begun, unsigned int window)
{
	if (begun >= window && cmbench_link.has_peer)
		wait_event_idle_timeout(progress, READ_ONCE((last + 1 - window)->answered),
					STALL_TIME);
	else if (begun >= window)
		await_settled(begun - window + 1);
	cond_resched();
}

static void begin_connect(struct cmbench_conn *conn, u64 service)
{
	*conn = (struct cmbench_conn){ .service = service, .started = ktime_get_ns() };
	__module_get(contender->owner);
	cmbench_link_aim(cmbench_index(conn));
	if (contender->connect(conn))
		cmbench_answered(conn, false);
}

static void destroy_newest(unsigned int count)
{
	while (count--) {
		if (conns[--live].id)
			contender->destroy(conns[live].id);
		module_put(contender->owner);
		cond_resched();
	}
}

static int connect_many(unsigned int count, unsigned int window, unsigned int slow)
{
	struct cmbench_conn *batch = conns + live;
	unsigned int i;
	u64 start;

	if ((u64)live + count + slow > capacity)
		return -E2BIG;
	live += count + slow;
	atomic_set(&run.slow_pending, slow);
	for (i = 0; i < slow; i++)
		begin_connect(&batch[count + i], CMBENCH_SLOW_SERVICE);

	start = ktime_get_ns();
	for (i = 0; i < count; i++) {
		begin_connect(&batch[i], CMBENCH_SERVICE);
		await_turn(&batch[i], i + 1, window);
	}
	await_settled(count);
	run.elapsed = ktime_get_ns() - start;

	wait_event_idle(progress, !atomic_read(&run.slow_pending));
	destroy_newest(slow);
	return 0;
}

static int disconnect_many(unsigned int count, unsigned int window)
{
	u64 start = ktime_get_ns();
	struct cmbench_conn *conn;
	unsigned int i;

	if (count > live)
		return -E2BIG;
	for (i = 0; i < count; i++) {
		conn = &conns[live - count + i];
		conn->answered = false;
		/* A failed connect has been counted already. */
		if (!conn->connected)
			cmbench_disconnected(conn, true);
		else if (contender->disconnect(conn))
			cmbench_disconnected(conn, false);
		await_turn(conn, i + 1, window);
	}
	await_settled(count);
	destroy_newest(count);
	destroy_retired();
	run.elapsed = ktime_get_ns() - start;
	return 0;
}

static int accept_many(unsigned int window, u64 service)
{
	struct farhosts_clients clients = {
		.server = cmbench_ipv4(&cmbench_link.path.sgid),
		.service_id = service,
		.first_host = cmbench_link.first_host,
		.count = cmbench_link.hosts,
		.window = window,
	};
	u64 start = ktime_get_ns();

	run.count = clients.count;
	atomic_set(&run.succeeded, farhosts_connect(&clients));
	run.elapsed = ktime_get_ns() - start;
	return 0;
}

static int release_many(void)
{
	u64 start = ktime_get_ns();

	run.count = cmbench_link.hosts;
	atomic_set(&run.succeeded, farhosts_disconnect());
	destroy_retired();
	run.elapsed = ktime_get_ns() - start;
	return 0;
}

static int rest(unsigned long us)
{
	usleep_range_state(us, us, TASK_IDLE);
	destroy_retired();
	return 0;
}

static int run_command(const char *text)
{
	unsigned int window, slow, first, hosts, known, seconds;
	u64 service;

	memset(&run, 0, sizeof(run));
	if (sscanf(text, "connect %u %u %u", &run.count, &window, &slow) == 3 && window)
		return connect_many(run.count, window, slow);
	if (sscanf(text, "disconnect %u %u", &run.count, &window) == 2 && window)
		return disconnect_many(run.count, window);
	if (sscanf(text, "hosts %u %u %u", &first, &hosts, &known) == 3 && known <= hosts)
		return cmbench_link_use_far_hosts(first, hosts) ?:
		       farhosts_set_neighbours(first, known);
	if (sscanf(text, "accept %u %llu", &window, &service) == 2 && window)
		return accept_many(window, service);
	if (sysfs_streq(text, "release"))
		return release_many();
	if (sscanf(text, "rest %u", &seconds) == 1)
		return rest(seconds * USEC_PER_SEC);
	return -EINVAL;
}

static int set_command(const char *text, const struct kernel_param *param)
{
	int err = -ENODEV;

	mutex_lock(&command_lock);
	if (contender && try_module_get(contender->owner)) {
		err = run_command(text);
		module_put(contender->owner);
	}
	mutex_unlock(&command_lock);
	return err;
}

static int get_result(char *text, const struct kernel_param *param)
{
	return sysfs_emit(text,
			  "{\"ns\":%llu,\"failed\":%d,\"passive_ready\":%d,\"passive_failed\":%d}\n",
			  run.elapsed, (int)run.count - atomic_read(&run.succeeded),
			  atomic_read(&passive_ready), atomic_read(&passive_failed));
}
module_param_call(command, set_command, get_result, NULL, 0600);
MODULE_PARM_DESC(command, "runs a measurement, and then holds its result");

static int compare_latencies(const void *a, const void *b)
{
	u64 left = *(const u64 *)a, right = *(const u64 *)b;

	return (left > right) - (left < right);
}

static u64 percentile(unsigned int percent)
{
	unsigned int timed = atomic_read(&run.timed);

	return timed ? latencies[DIV_ROUND_UP(timed * percent, 100) - 1] : 0;
}

static int get_latency(char *text, const struct kernel_param *param)
{
	sort(latencies, atomic_read(&run.timed), sizeof(*latencies), compare_latencies, NULL);
	return sysfs_emit(text, "{\"p50\":%llu,\"p99\":%llu,\"max\":%llu}\n", percentile(50),
			  percentile(99), percentile(100));
}
module_param_call(latency, NULL, get_latency, NULL, 0400);
MODULE_PARM_DESC(latency, "of the last command's connects, in nanoseconds");

static int get_busy(char *text, const struct kernel_param *param)
{
	u64 now, idle = get_cpu_idle_time_us(0, &now);

	return sysfs_emit(text, "{\"busy_us\":%llu}\n", now - idle);
}
module_param_call(busy, NULL, get_busy, NULL, 0400);
MODULE_PARM_DESC(busy, "how long the first CPU has not been idle");

int cmbench_attach(const struct cmbench_contender *new)
{
	int err = 0;

	mutex_lock(&command_lock);
	if (contender)
		err = -EBUSY;
	else
		contender = new;
	mutex_unlock(&command_lock);
	return err;
}
EXPORT_SYMBOL_GPL(cmbench_attach);

void cmbench_detach(void)
{
	mutex_lock(&command_lock);
	contender = NULL;
	mutex_unlock(&command_lock);
}
EXPORT_SYMBOL_GPL(cmbench_detach);

static void cmbench_exit(void)
{
	vfree(retired);
	vfree(latencies);
	vfree(conns);
	cmbench_link_close();
}
module_exit(cmbench_exit);

static int __init cmbench_init(void)
{
	int err = cmbench_link_open();

	if (err)
		return err;
	conns = vcalloc(capacity, sizeof(*conns));
	latencies = vcalloc(capacity, sizeof(*latencies));
	retired = vcalloc(capacity, sizeof(*retired));
	if (conns && latencies && retired)
		return 0;
	cmbench_exit();
	return -ENOMEM;
}
module_init(cmbench_init);

MODULE_DESCRIPTION("Connection benchmark: the driver");
MODULE_LICENSE("Dual BSD/GPL");
