// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* One run: two hosts and their consumers, the tasks that take the script's steps, and the end. */
#include "fuzz.h"

#define TASKS_MAX	4
#define LONG_LIDS	0x20000
#define DAYS		(86400 * SECONDS)

struct world world;

/* A run leaves out some kinds of trouble, so that the others get further. */
enum trouble {
	MISUSE		= BIT(0),
	FORGERY		= BIT(1),
	WEATHER		= BIT(2),
	CHANGES		= BIT(3),
	FAULTS		= BIT(4),
	TUNING		= BIT(5),
};

static const struct step {
	void (*take)(struct input *in);
	u8 weight;		/* of 256 */
	u8 trouble;
} steps[] = {
	{ step_connect,		56 },
	{ step_advance,		40 },
	{ step_listen,		14 },
	{ step_share_listener,	4 },
	{ step_fetch,		14 },
	{ step_destroy,		14 },
	{ step_inspect,		12 },
	{ step_observe,		8 },
	{ step_call,		24, MISUSE },
	{ step_forge,		32, FORGERY },
	{ step_fabric,		8, WEATHER },
	{ step_reconfigure,	18, CHANGES },
	{ step_fault,		7, FAULTS },
	{ step_parameter,	5, TUNING },
};

static struct runner {
	const struct script *script;
	u32 number;
	u8 troubles;
	struct completion done;
} runners[TASKS_MAX];

struct host *pick_host(struct input *in)
{
	return &world.hosts[below(in, HOSTS)];
}

static void watchdog_ring(struct shim_alarm *alarm)
{
	struct watchdog *watchdog = container_of(alarm, struct watchdog, alarm);

	shim_signal(watchdog->task, watchdog->fatal);
}

void watchdog_start(struct watchdog *watchdog, u64 us, bool fatal)
{
	*watchdog = (struct watchdog){ { watchdog_ring }, current, fatal };
	shim_alarm_set(&watchdog->alarm, shim_now + us);
}

/* The task goes on as another would, which had not been signalled. */
void watchdog_stop(struct watchdog *watchdog)
{
	shim_alarm_cancel(&watchdog->alarm);
	current->signalled = false;
	current->killed = false;
}

static void run_steps(void *argument)
{
	struct runner *runner = argument;

	for (size_t i = 1; i < runner->script->count; i++) {
		struct input in = script_record(runner->script, i);
		const struct step *step = steps;
		u32 choice = next_byte(&in);
		u64 pause;

		if (below(&in, world.nr_tasks) != runner->number)
			continue;
		pause = one_of(&in, 50, 0, 0, 0, 0, 5, 5, 50, 50, 200, 4 * MS, 4 * MS, 4 * MS, 20 * MS,
			       100 * MS, 4 * SECONDS);
		for (; choice >= step->weight; step++)
			choice -= step->weight;
		if (step->trouble & ~runner->troubles)
			step = steps + i % 2;
		step->take(&in);
		/* To a round time, where other tasks and the timers are due too. */
		shim_sleep(pause ? pause - shim_now % pause : 0);
	}
	complete(&runner->done);
}

static void pump(void *argument)
{
	struct consumer *consumer = argument;

	while (!world.ending)
		consumer->interface->fetch(consumer, &(struct input){}, true);
	consumer->pump = NULL;
	wake_up_var(&consumer->pump);
}

static void open_consumers(struct host *host, struct input *in)
{
	static const struct interface *const interfaces[] = {
		[CONSUMER_HANDLER]	= &native_interface,
		[CONSUMER_PROGRAM]	= &program_interface,
		[CONSUMER_IB_CM]	= &ib_cm_interface,
		[CONSUMER_POLLER]	= &native_interface,
		[CONSUMER_PRIVILEGED]	= &program_interface,
	};

	for (int kind = 0; kind < CONSUMER_KINDS; kind++) {
		struct consumer *consumer = &host->consumers[kind];

		*consumer = (struct consumer){ interfaces[kind], host, kind };
		if (kind == CONSUMER_IB_CM)
			continue;
		check(!consumer->interface->open(consumer));
		if (kind != CONSUMER_HANDLER && !one_in(in, 4))
			consumer->pump = shim_spawn("pump", pump, consumer);
	}
}

static void boot(struct input *in)
{
	enum cep_link link = one_of(in, CEP_LINK_ROCE_V2, CEP_LINK_INFINIBAND, CEP_LINK_ROCE_V2,
				    CEP_LINK_INFINIBAND, CEP_LINK_OPA, CEP_LINK_ROCE_V1);
	u32 first;

	world = (struct world){ .roce = link >= CEP_LINK_ROCE_V1, .next_qpn = FIRST_QPN + QPS };
	world.nr_tasks = 1 + below(in, TASKS_MAX);
	shim_settings.time_limit = 100 * DAYS;
	shim_settings.stall_us = one_of(in, 0, 10, 500, 20 * MS);
	shim_settings.grace_period_us = one_of(in, 0, 100, 10 * MS);
	fabric_init();
	first = link == CEP_LINK_OPA && one_in(in, 2) ? LONG_LIDS / SHIM_PORTS : 1;
	for (int i = 0; i < HOSTS; i++) {
		struct shim_node *node = &world.hosts[i].node;

		shim_node_init(node, link, first + i);
		if (world.roce)
			shim_address_add(node->netdev, link_local(node), 64);
		world.hosts[i].peer = &world.hosts[!i];
	}
	check(!shim_insmod("ib_cep") && !shim_insmod("ib_cm"));
	if (one_in(in, 3))
		shim_set_number("window", 1);
	for (struct host *host = world.hosts; host < world.hosts + HOSTS; host++) {
		open_consumers(host, in);
		host_plug(host, in);
	}
	world.observer = ib_cep_channel_open(&(struct ib_cep_channel_attr){
		.flags = IB_CEP_CHANNEL_IB_CM
	});
}

static void stop_consumers(void)
{
	world.ending = true;
	memset(&shim_faults, 0, sizeof(shim_faults));
	for (struct host *host = world.hosts; host < world.hosts + HOSTS; host++) {
		for (int kind = 0; kind < CONSUMER_KINDS; kind++) {
			struct consumer *consumer = &host->consumers[kind];

			if (consumer->pump)
				shim_signal(consumer->pump, true);
			wait_var_event(&consumer->pump, !consumer->pump);
		}
	}
}

static void close_consumers(struct host *host)
{
	for (int kind = 0; kind < CONSUMER_KINDS; kind++) {
		struct consumer *consumer = &host->consumers[kind];

		if (consumer->kind != CONSUMER_PROGRAM)
			endpoints_destroy(consumer);
		if (consumer->kind != CONSUMER_IB_CM)
			consumer->interface->close(consumer);
	}
}

/* Either the devices go from under the consumers, or the modules from under the orphans. */
static void shut_down(bool devices_first, bool abruptly)
{
	for (struct host *host = world.hosts; host < world.hosts + HOSTS; host++)
		if (devices_first)
			host_unplug(host);
	if (!abruptly)
		check_finals();
	for (struct host *host = world.hosts; host < world.hosts + HOSTS; host++)
		close_consumers(host);
	check_entries();
	ib_cep_channel_close(world.observer);
	shim_rmmod("ib_cm");
	shim_rmmod("ib_cep");
	for (struct host *host = world.hosts; host < world.hosts + HOSTS; host++) {
		host_unplug(host);
		shim_process_exit(host->consumers[CONSUMER_PROGRAM].process);
		shim_process_exit(host->consumers[CONSUMER_PRIVILEGED].process);
		if (host->vlan)
			shim_netdev_destroy(host->vlan);
		shim_node_exit(&host->node);
	}
}

void world_run(void *script)
{
	struct input in = script_record(script, 0);
	u8 troubles = next_byte(&in), ending = next_byte(&in);
	u32 preemption = one_of(&in, 0, 2, 10, 40);

	troubles |= next_byte(&in);
	boot(&in);
	shim_preemption = preemption;
	for (u32 i = 0; i < world.nr_tasks; i++) {
		runners[i] = (struct runner){ script, i, troubles };
		shim_spawn("script", run_steps, &runners[i]);
	}
	for (u32 i = 0; i < world.nr_tasks; i++)
		wait_for_completion(&runners[i].done);
	stop_consumers();
	if (ending % 8 == 1)
		check_deadlines();
	else if (ending % 8 >= 4)
		check_recovery();
	shut_down(ending & 8, ending & 16);
}
