// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Times connects and disconnects of whichever contender is loaded. Write one of
 * these to the "command" parameter, then read the result from it, as JSON:
 *
 *	connect COUNT WINDOW SLOW	add COUNT connections, WINDOW at a time, after
 *					sending SLOW requests to the sleeping listener
 *	disconnect COUNT WINDOW		end and destroy the newest COUNT
 *
 * With a peer, one that stalls gives up its place in the window after 50 ms. The result
 * also counts the passive ends that have been established, or have failed, since loading.
 */
#include <linux/etherdevice.h>
#include <linux/inet.h>
#include <linux/sort.h>
#include <linux/vmalloc.h>
#include <net/ipv6.h>
#include <rdma/ib_cache.h>

#include "cmbench.h"

#define PATIENCE		msecs_to_jiffies(50)
#define RDMA_CM_PACKET_LIFE	16
#define FIRST_QPN		16

static char *netdev = "eth0";
module_param(netdev, charp, 0444);
MODULE_PARM_DESC(netdev, "the interface under the RoCE device");

static char *local = "";
module_param(local, charp, 0444);
MODULE_PARM_DESC(local, "its IPv4 address");

static char *peer;
module_param(peer, charp, 0444);
MODULE_PARM_DESC(peer, "the IPv4 address to connect to; default: both ends are here");

static char *peer_mac = "";
module_param(peer_mac, charp, 0444);
MODULE_PARM_DESC(peer_mac, "the peer's MAC address");

static uint capacity = 20000;
module_param(capacity, uint, 0444);
MODULE_PARM_DESC(capacity, "the most connections at one time");

struct cmbench_link cmbench_link;
EXPORT_SYMBOL_GPL(cmbench_link);

/* Held through a command, and to change the contender. */
static DEFINE_MUTEX(command_lock);
static const struct cmbench_contender *contender;
/* Both are allocated at load, so that they do not count as the CM's memory. */
static struct cmbench_conn *conns;
static u64 *latencies;
static unsigned int live;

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
	if (peer || !accepted)
		settle(accepted);
}
EXPORT_SYMBOL_GPL(cmbench_answered);

void cmbench_passive_ready(bool established)
{
	atomic_inc(established ? &passive_ready : &passive_failed);
	if (!peer)
		settle(established);
}
EXPORT_SYMBOL_GPL(cmbench_passive_ready);

void cmbench_disconnected(struct cmbench_conn *conn, bool answered)
{
	if (!xchg(&conn->answered, true))
		settle(answered);
}
EXPORT_SYMBOL_GPL(cmbench_disconnected);

static void await_settled(unsigned int count)
{
	WRITE_ONCE(run.awaited, count);
	wait_event_idle(progress, atomic_read(&run.settled) >= count);
}

static void await_turn(struct cmbench_conn *last, unsigned int begun, unsigned int window)
{
	if (begun >= window && peer)
		wait_event_idle_timeout(progress, READ_ONCE((last + 1 - window)->answered),
					PATIENCE);
	else if (begun >= window)
		await_settled(begun - window + 1);
	cond_resched();
}

static void begin_connect(struct cmbench_conn *conn, u64 service)
{
	*conn = (struct cmbench_conn){ .service = service, .started = ktime_get_ns() };
	__module_get(contender->owner);
	if (contender->connect(conn))
		cmbench_answered(conn, false);
}

static void destroy_newest(unsigned int count)
{
	while (count--) {
		if (conns[--live].id)
			contender->destroy(&conns[live]);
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
	run.elapsed = ktime_get_ns() - start;
	return 0;
}

static int compare_latencies(const void *a, const void *b)
{
	u64 left = *(const u64 *)a, right = *(const u64 *)b;

	return (left > right) - (left < right);
}

static int run_command(const char *text)
{
	unsigned int window, slow;

	memset(&run, 0, sizeof(run));
	if (sscanf(text, "connect %u %u %u", &run.count, &window, &slow) == 3 && window)
		return connect_many(run.count, window, slow);
	if (sscanf(text, "disconnect %u %u", &run.count, &window) == 2 && window)
		return disconnect_many(run.count, window);
	return -EINVAL;
}

static int set_command(const char *text, const struct kernel_param *param)
{
	int err = -ENODEV;

	mutex_lock(&command_lock);
	if (contender && try_module_get(contender->owner)) {
		err = run_command(text);
		sort(latencies, atomic_read(&run.timed), sizeof(*latencies), compare_latencies,
		     NULL);
		module_put(contender->owner);
	}
	mutex_unlock(&command_lock);
	return err;
}

static u64 percentile(unsigned int percent)
{
	unsigned int timed = atomic_read(&run.timed);

	return timed ? latencies[DIV_ROUND_UP(timed * percent, 100) - 1] : 0;
}

static int get_result(char *text, const struct kernel_param *param)
{
	return sysfs_emit(text,
			  "{\"ns\":%llu,\"failed\":%d,\"p50\":%llu,\"p99\":%llu,\"max\":%llu,\"passive_ready\":%d,\"passive_failed\":%d}\n",
			  run.elapsed, (int)run.count - atomic_read(&run.succeeded),
			  percentile(50), percentile(99), percentile(100),
			  atomic_read(&passive_ready), atomic_read(&passive_failed));
}
module_param_call(command, set_command, get_result, NULL, 0600);
MODULE_PARM_DESC(command, "runs a measurement, and then holds its result");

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

static bool parse_gid(const char *text, union ib_gid *gid)
{
	__be32 ipv4;

	if (!in4_pton(text, -1, (u8 *)&ipv4, -1, NULL))
		return false;
	ipv6_addr_set_v4mapped(ipv4, (struct in6_addr *)gid);
	return true;
}

static bool parse_mac(const char *text, u8 *mac)
{
	return sscanf(text, "%hhx:%hhx:%hhx:%hhx:%hhx:%hhx", mac, mac + 1, mac + 2, mac + 3, mac + 4,
		      mac + 5) == ETH_ALEN;
}

/* The path is the one that rdma_cm would make. */
static int open_link(struct cmbench_link *link, struct net_device *ndev)
{
	struct sa_path_rec *path = &link->path;

	*path = (struct sa_path_rec){
		.rec_type = SA_PATH_REC_TYPE_ROCE_V2,
		.roce.route_resolved = true,
		.pkey = cpu_to_be16(IB_DEFAULT_PKEY_FULL),
		.hop_limit = IPV6_DEFAULT_HOPLIMIT,
		.mtu = IB_MTU_1024,
		.rate = IB_RATE_10_GBPS,
		.packet_life_time = RDMA_CM_PACKET_LIFE,
		.reversible = 1,
	};
	ether_addr_copy(path->roce.dmac, ndev->dev_addr);
	if (!parse_gid(local, &path->sgid) || !parse_gid(peer ?: local, &path->dgid) ||
	    (peer && !parse_mac(peer_mac, path->roce.dmac)))
		return -EINVAL;

	link->device = ib_device_get_by_netdev(ndev, RDMA_DRIVER_UNKNOWN);
	if (!link->device)
		return -ENODEV;
	link->sgid_attr = rdma_find_gid_by_port(link->device, &path->sgid,
						IB_GID_TYPE_ROCE_UDP_ENCAP, CMBENCH_PORT, ndev);
	if (IS_ERR(link->sgid_attr))
		ib_device_put(link->device);
	return PTR_ERR_OR_ZERO(link->sgid_attr);
}

static void cmbench_exit(void)
{
	vfree(latencies);
	vfree(conns);
	rdma_put_gid_attr(cmbench_link.sgid_attr);
	ib_device_put(cmbench_link.device);
}
module_exit(cmbench_exit);

static int __init cmbench_init(void)
{
	struct net_device *ndev = dev_get_by_name(&init_net, netdev);
	int err = ndev ? open_link(&cmbench_link, ndev) : -ENODEV;

	dev_put(ndev);
	if (err)
		return err;
	conns = vcalloc(capacity, sizeof(*conns));
	latencies = vcalloc(capacity, sizeof(*latencies));
	if (conns && latencies)
		return 0;
	cmbench_exit();
	return -ENOMEM;
}
module_init(cmbench_init);

MODULE_DESCRIPTION("Connection benchmark: the driver");
MODULE_LICENSE("Dual BSD/GPL");
