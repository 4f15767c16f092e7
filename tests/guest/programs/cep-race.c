// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Random ioctls from racing threads, which also close their files, fork and are killed.
 *
 *	cep-race SEED SECONDS ADDRESS...
 *
 * Each address is local: IP addresses, then two or more InfiniBand ports as GID,LID.
 * The run lasts at least SECONDS, and until every command has succeeded, every kind of event
 * has been seen and a CEP has been destroyed in every state. SIGTERM ends it sooner. The seed
 * fixes each thread's choices; the scheduler decides how they interleave.
 */
#include <err.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "race/race.h"

#define PROCESSES	3
#define THREADS		3
#define FILES		2
#define FORKED_STEPS	20
/* Lives are measured in commands, so that a slow machine gets as deep as a fast one. */
#define COMMANDS_PER_KILL 1000
#define ORDINARY_USER	1001

struct tally *tally;
struct cep_addr ends[ENDS_MAX];
unsigned int nr_ends;

static struct file files[FILES];
static volatile sig_atomic_t stopped;

void note(struct file *file, const struct cep_command *command, int status)
{
	if (status) {
		tally->refused++;
		return;
	}
	tally->succeeded[command->op]++;
	if (command->op == CEP_OP_CREATE)
		file->recent[command->cep % RECENT] = command->cep;
}

/* Returns true if the command was well formed, and succeeded. */
static bool run(struct file *file, enum cep_op op, uint32_t cep, struct arguments *arguments)
{
	struct cep_command command = compose(file, op, cep, arguments);
	bool spoilt = one_in(12);
	int status;

	if (spoilt)
		spoil(&command, arguments);
	status = ioctl(file->fd, CEP_IOC_COMMAND, &command);
	note(file, &command, status);
	return !status && !spoilt;
}

static void call(struct file *file, enum cep_op op, uint32_t cep)
{
	struct arguments arguments;
	bool described = op == CEP_OP_DESTROY && run(file, CEP_OP_DESCRIBE, cep, &arguments);
	uint8_t state = described ? arguments.param.event.state : 0;

	if (described)
		inspect_event(&arguments.param.event);
	if (run(file, op, cep, &arguments) && described)
		tally->destroyed_in[state]++;
}

/* Rows are ways to begin; each runs as one linked batch. */
static void begin(struct file *file)
{
	static const enum cep_op openings[][4] = {
		{ CEP_OP_CREATE, CEP_OP_LISTEN },
		{ CEP_OP_CREATE, CEP_OP_LISTEN },
		{ CEP_OP_CREATE, CEP_OP_SET_DISCRIMINATOR, CEP_OP_LISTEN },
		{ CEP_OP_CREATE, CEP_OP_RESOLVE },
		{ CEP_OP_CREATE, CEP_OP_RESOLVE },
		{ CEP_OP_CREATE, CEP_OP_SET_PATH, CEP_OP_CONNECT },
		{ CEP_OP_CREATE, CEP_OP_SET_PATH, CEP_OP_CONNECT },
		{ CEP_OP_CREATE, CEP_OP_SET_PATH, CEP_OP_CONNECT },
		{ CEP_OP_CREATE, CEP_OP_SET_PATH, CEP_OP_SET_ALTERNATE, CEP_OP_CONNECT },
		{ CEP_OP_CREATE, CEP_OP_SET_PATH, CEP_OP_SIDR_QUERY },
	};
	const enum cep_op *ops = openings[below(ARRAY_SIZE(openings))];
	struct cep_command commands[ARRAY_SIZE(*openings)] = {};
	struct arguments arguments[ARRAY_SIZE(*openings)];
	struct cep_batch batch = { .size = sizeof(batch), .command_size = sizeof(*commands),
				   .commands = (uintptr_t)commands };

	for (unsigned int i = 0; i < ARRAY_SIZE(commands) && ops[i]; i = ++batch.count) {
		commands[i] = compose(file, ops[i], 0, &arguments[i]);
		commands[i].flags |= CEP_COMMAND_LINKED;
		if (one_in(24))
			spoil(&commands[i], &arguments[i]);
	}
	if (ioctl(file->fd, CEP_IOC_BATCH, &batch))
		return;
	for (unsigned int i = 0; i < batch.count; i++)
		note(file, &commands[i], commands[i].out_status);
	if (batch.out_failed || one_in(12))
		call(file, CEP_OP_DESTROY, commands->cep);
}

/* What a program might well do next: mostly the first, or the second. */
static const enum cep_op sequels[EVENT_TYPES][4] = {
	[CEP_EVENT_RESOLVED] = { CEP_OP_CONNECT, CEP_OP_CONNECT, CEP_OP_SIDR_QUERY, CEP_OP_CANCEL },
	[CEP_EVENT_REQUEST] = { CEP_OP_ACCEPT, CEP_OP_ACCEPT, CEP_OP_DELAY, CEP_OP_REJECT },
	[CEP_EVENT_REPLY] = { CEP_OP_CONFIRM, CEP_OP_CONFIRM, CEP_OP_DELAY, CEP_OP_REJECT },
	[CEP_EVENT_ESTABLISHED] = { CEP_OP_SET_ALTERNATE, CEP_OP_MIGRATED, CEP_OP_DISCONNECT,
				    CEP_OP_DISCONNECT },
	[CEP_EVENT_DISCONNECT_REQUEST] = { CEP_OP_DISCONNECT, CEP_OP_DESTROY },
	[CEP_EVENT_ALTERNATE_REQUEST] = { CEP_OP_ALTERNATE_RESPOND, CEP_OP_DESTROY, CEP_OP_DELAY },
	[CEP_EVENT_ALTERNATE_REPLY] = { CEP_OP_MIGRATED, CEP_OP_SET_ALTERNATE, CEP_OP_DISCONNECT },
	[CEP_EVENT_SIDR_REQUEST] = { CEP_OP_SIDR_RESPOND, CEP_OP_DISCARD },
};

void count_event(const struct cep_event *event)
{
	inspect_event(event);
	tally->events[event->type]++;
	tally->connections += event->type == CEP_EVENT_ESTABLISHED &&
			      event->qp.flags & CEP_QP_PASSIVE;
}

static void follow(struct file *file, const struct cep_event *event)
{
	enum cep_op op = sequels[event->type][below(one_in(2) ? 2 : 4)];

	count_event(event);
	file->recent[event->cep % RECENT] = event->cep;

	if (event->flags & CEP_EVENT_FINAL)
		op = one_in(6) ? CEP_OP_CONNECT : CEP_OP_DESTROY;
	if (op)
		call(file, op, event->cep);
	if (op == CEP_OP_ACCEPT && one_in(6))
		call(file, one_in(2) ? CEP_OP_ESTABLISH : CEP_OP_CANCEL, event->cep);
	if (one_in(12))
		call(file, CEP_OP_DESTROY, event->cep);
}

static void take_events(struct file *file)
{
	struct pollfd readable = { .fd = file->fd, .events = POLLIN };
	struct arguments arguments;
	ssize_t count = 0;

	if (one_in(2) && run(file, CEP_OP_WAIT, 0, &arguments))
		count = arguments.param.wait.out_num_events;
	else if (poll(&readable, 1, 0) > 0)
		count = read(file->fd, arguments.events, sizeof(arguments.events)) /
			(ssize_t)sizeof(struct cep_event);
	for (ssize_t i = 0; i < count; i++)
		follow(file, &arguments.events[i]);
}

static int open_device(void)
{
	return open(CEP_DEVICE_PATH, O_RDWR | O_NONBLOCK);
}

/* Takes a new file on a tour. It may then replace one that the other threads are calling on. */
static void replace(struct file *file)
{
	struct file fresh = { .fd = open_device() };
	uint32_t ceps[2], first = below(2);

	if (fresh.fd < 0)
		return;
	tour(&fresh, ceps);
	if (one_in(3)) {
		for (int i = 0; i < RECENT; i++)
			file->recent[i] = ceps[i % 2];
		dup2(fresh.fd, file->fd);
		tally->closes++;
	}
	if (!one_in(6)) {
		call(&fresh, CEP_OP_DESTROY, ceps[first]);
		call(&fresh, CEP_OP_DESTROY, ceps[!first]);
	}
	close(fresh.fd);
}

static void step(void)
{
	struct file *file = &files[below(FILES)];
	uint32_t choice = below(1000);

	if (choice < 760)
		take_events(file);
	else if (choice < 880)
		begin(file);
	else if (choice < 975)
		call(file, 1 + below(OPS - 1), some_handle(file));
	else if (choice < 980)
		inspect_records(file->fd);
	else
		replace(file);
}

static void *race(void *seed)
{
	seed_thread(*(uint64_t *)seed);
	for (;;) {
		step();
		if (!one_in(800) || fork())
			continue;
		tally->forks++;
		for (int i = 0; i < FORKED_STEPS; i++)
			step();
		_exit(0);
	}
	return NULL;
}

/* An ordinary user, but one who may make up QP numbers or, rarely, not even that. */
static void drop_privileges(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	uint32_t kept = one_in(8) ? 0 : 1 << CAP_NET_RAW;
	struct __user_cap_data_struct sets[2] = { { .effective = kept, .permitted = kept } };

	if (prctl(PR_SET_KEEPCAPS, 1) || setuid(ORDINARY_USER) || syscall(SYS_capset, &header, sets))
		err(1, "cannot drop privileges");
}

static pid_t spawn(uint64_t seed)
{
	uint64_t seeds[THREADS];
	pid_t child = fork();
	pthread_t thread;

	if (child < 0)
		err(1, "fork");
	if (child)
		return child;
	seed_thread(seed);
	signal(SIGTERM, SIG_IGN);
	signal(SIGCHLD, SIG_IGN);
	if (one_in(2))
		drop_privileges();
	for (int i = 0; i < FILES; i++)
		do
			files[i].fd = open_device();
		while (files[i].fd < 0);
	for (int i = 0; i < THREADS; i++) {
		seeds[i] = seed * THREADS + i;
		if (pthread_create(&thread, NULL, race, &seeds[i]))
			errx(1, "cannot start a thread");
	}
	for (;;)
		pause();
}

static void reap(pid_t child)
{
	int status;

	if (kill(child, SIGKILL) || waitpid(child, &status, 0) < 0)
		err(1, "cannot kill a racer");
	if (!WIFSIGNALED(status) || WTERMSIG(status) != SIGKILL)
		errx(1, "a racer ended by itself, with status %#x", status);
	tally->kills++;
}

static unsigned long commands_run(void)
{
	unsigned long sum = tally->refused;

	for (int op = 1; op < OPS; op++)
		sum += tally->succeeded[op];
	return sum;
}

static bool none_is_zero(const atomic_ulong *counts, int count)
{
	while (count && counts[count - 1])
		count--;
	return !count;
}

static bool has_been_everywhere(void)
{
	return none_is_zero(tally->succeeded + 1, OPS - 1) &&
	       none_is_zero(tally->events + 1, EVENT_TYPES - 1) &&
	       none_is_zero(tally->destroyed_in, STATES) && tally->closes && tally->forks &&
	       tally->records && tally->kills;
}

static void report(void)
{
	for (int op = 1; op < OPS; op++)
		printf("succeeded_%d=%lu ", op, tally->succeeded[op]);
	for (int type = 1; type < EVENT_TYPES; type++)
		printf("event_%s=%lu ", cep_event_name(type), tally->events[type]);
	for (int state = 0; state < STATES; state++)
		printf("destroyed_in_%s=%lu ", cep_state_name(state), tally->destroyed_in[state]);
	printf("commands=%lu refused=%lu connections=%lu records=%lu closes=%lu forks=%lu kills=%lu\n",
	       commands_run(), tally->refused, tally->connections, tally->records, tally->closes,
	       tally->forks, tally->kills);
}

static void add_end(char *text)
{
	struct cep_addr *end = &ends[nr_ends++];
	const char *address = strsep(&text, ",");

	if (cep_addr_parse(end, address, "1"))
		errx(2, "bad address %s", address);
	end->ip_port = 0;
	end->service_id = 0;
	end->family = text ? CEP_FAMILY_IB : CEP_FAMILY_IP;
	end->lid = text ? strtoul(text, NULL, 0) : 0;
}

static void stop(int number)
{
	stopped = number;
}

int main(int argc, char **argv)
{
	pid_t racers[PROCESSES];
	uint64_t seed;
	time_t end;

	if (argc < 5 || argc > 3 + ENDS_MAX)
		errx(2, "usage: cep-race SEED SECONDS ADDRESS...");
	seed = strtoull(argv[1], NULL, 0) << 32;
	end = time(NULL) + strtol(argv[2], NULL, 0);
	for (int i = 3; i < argc; i++)
		add_end(argv[i]);
	tally = mmap(NULL, sizeof(*tally), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (tally == MAP_FAILED || prctl(PR_SET_CHILD_SUBREAPER, 1))
		err(1, "cannot set up");
	signal(SIGTERM, stop);

	seed_thread(seed);
	for (int i = 0; i < PROCESSES; i++)
		racers[i] = spawn(++seed);
	while (!stopped && !tally->complaints && (time(NULL) < end || !has_been_everywhere())) {
		unsigned long due = commands_run() + below(2 * COMMANDS_PER_KILL);
		pid_t *victim = &racers[below(PROCESSES)];

		while (!stopped && commands_run() < due)
			usleep(20000);
		reap(*victim);
		*victim = spawn(++seed);
	}
	for (int i = 0; i < PROCESSES; i++)
		reap(racers[i]);
	while (wait(NULL) > 0)
		;
	printf("tally ");
	report();
	return tally->complaints || !has_been_everywhere();
}
