// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The simulation's state, its faults, and the out-of-band channel. */
#include <pthread.h>
#include <sys/socket.h>
#include <unistd.h>

#include "internal.h"

#define TICK_US 5000

struct packet {
	TAILQ_ENTRY(packet) entry;
	void (*deliver)(void *bytes, size_t len);
	size_t len;
	uint64_t bytes[];
};

struct sim_state sim;
__thread int sim_node, sim_process;
enum sim_fault sim_faults[SIM_PROCESSES];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static TAILQ_HEAD(packets, packet) held = TAILQ_HEAD_INITIALIZER(held);
static struct packets delayed = TAILQ_HEAD_INITIALIZER(delayed);
static bool holding, running;
static unsigned int seed;
static pthread_t clock_thread;
static int sockets[SIM_PROCESSES][2];

int sim_lock(void)
{
	return pthread_mutex_lock(&lock);
}

void sim_unlock(int *unused)
{
	(void)unused;
	pthread_mutex_unlock(&lock);
}

long sim_get(const long *field)
{
	LOCKED();

	return *field;
}

void sim_set(long *field, long value)
{
	LOCKED();

	*field = value;
}

void *sim_alloc(size_t size)
{
	void *object = calloc(1, size);

	assert(object);
	sim.objects++;
	return object;
}

void sim_free(void *object)
{
	sim.objects--;
	free(object);
}

void sim_enter(int node, int process)
{
	sim_node = node;
	sim_process = process;
}

void sim_fault(int process, enum sim_fault fault)
{
	LOCKED();

	if (fault == SIM_KILLED) {
		cm_kill(process);
		queues_kill(process);
	}
	sim_faults[process] = fault;
}

static void set_aside(struct packets *list, void (*deliver)(void *bytes, size_t len),
		      const void *bytes, size_t len)
{
	struct packet *packet = malloc(sizeof(*packet) + len);

	assert(packet);
	packet->deliver = deliver;
	packet->len = len;
	memcpy(packet->bytes, bytes, len);
	TAILQ_INSERT_TAIL(list, packet, entry);
}

static void deliver_all(struct packets *list, bool reversed)
{
	struct packet *packet, *next;

	if (reversed)
		TAILQ_FOREACH_REVERSE(packet, list, packets, entry)
			packet->deliver(packet->bytes, packet->len);
	TAILQ_FOREACH_SAFE(packet, list, entry, next) {
		if (!reversed)
			packet->deliver(packet->bytes, packet->len);
		free(packet);
	}
	TAILQ_INIT(list);
}

static bool by_chance(void)
{
	return rand_r(&seed) % 100 < sim.loss_percent;
}

void sim_carry(bool datagram, void (*deliver)(void *bytes, size_t len), const void *bytes,
	       size_t len)
{
	if (datagram) {
		bool drop = sim.drop_mask & 1 || by_chance();

		sim.drop_mask >>= 1;
		sim.dropped += drop;
		if (by_chance())
			set_aside(&delayed, deliver, bytes, len);
		if (drop)
			return;
	}
	set_aside(&held, deliver, bytes, len);
	if (holding)
		sim.held++;
	else
		deliver_all(&held, false);
}

void sim_hold(void)
{
	LOCKED();

	holding = true;
}

void sim_release(bool reversed)
{
	LOCKED();

	holding = false;
	sim.held = 0;
	deliver_all(&held, reversed);
}

static bool tick(void)
{
	LOCKED();

	deliver_all(&delayed, true);
	queues_progress();
	return running;
}

static void *run_clock(void *arg)
{
	while (tick())
		usleep(TICK_US);
	return arg;
}

void sim_start(void)
{
	const char *chosen = getenv("SIM_SEED");

	sim = (struct sim_state){};
	cm_forget_paths();
	memset(sim_faults, 0, sizeof(sim_faults));
	seed = chosen ? strtoul(chosen, NULL, 0) : 1;
	running = true;
	pthread_create(&clock_thread, NULL, run_clock, NULL);
}

long sim_stop(void)
{
	sim_release(false);
	sim_lock();
	running = false;
	sim_unlock(NULL);
	pthread_join(clock_thread, NULL);
	for (int process = 0; process < SIM_PROCESSES; process++) {
		for (int end = 0; end < 2 && sockets[process][end]; end++)
			close(sockets[process][end]);
		sockets[process][0] = 0;
	}
	devices_remove();
	return sim.objects;
}

static void channel_deliver(void *bytes, size_t len)
{
	uint8_t to = *(uint8_t *)bytes;

	if (!sim_faults[to] && sockets[to][0])
		send(sockets[to][1], (uint8_t *)bytes + 1, len - 1, 0);
}

static void channel_send(void *context, const void *address, size_t address_len,
			 const void *message, size_t len)
{
	uint8_t bytes[257] = { *(const uint8_t *)address };

	LOCKED();

	assert(address_len == 1 && len < sizeof(bytes));
	memcpy(bytes + 1, message, len);
	if (!sim_faults[(int (*)[2])context - sockets])
		sim_carry(true, channel_deliver, bytes, len + 1);
}

static ssize_t channel_receive(void *context, void *message, size_t room)
{
	return recv(*(int *)context, message, room, 0);
}

struct cep_job_channel sim_channel(int process)
{
	LOCKED();

	if (!sockets[process][0])
		socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0, sockets[process]);
	return (struct cep_job_channel){
		.size = sizeof(struct cep_job_channel), .fd = sockets[process][0],
		.context = sockets[process], .send = channel_send, .receive = channel_receive,
		.address_len = 1, .address = { process },
	};
}
