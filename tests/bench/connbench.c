// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Makes and ends connections from user space, and keeps count of what becomes of each.
 *
 * The client works in rounds: it connects WINDOW, disconnects and destroys them,
 * and so on up to COUNT. Then it prints its tally, as JSON. The server prints its
 * own when it listens and for each line of input, and stops when the input ends.
 */
#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>
#include <bsd/stdlib.h>

#include "connbench.h"

#define COUNT_MAX	1000000
#define FIRST_QPN	16

static const char usage[] =
	"usage: connbench [OPTION]... serve|connect verbs|libucm|librdmacm ADDRESS\n"
	"  -n COUNT   connections; give both sides the same\n"
	"  -w WINDOW  connections a round; above 1, libucm uses batches\n"
	"  -p HOSTS   the client takes so many IPv4 addresses in turn, from ADDRESS on\n"
	"  -t MS      the server sleeps this long over each request\n"
	"  -m         make up QP numbers\n"
	"  -r         libucm: resolve the path once, and reuse it\n"
	"  -k         keep all connections until input comes, then close the file\n"
	"  -g         the client begins, and exits, when a line of input comes\n"
	"  -s         likewise, but it connects all, and at a further line disconnects all";

struct settings settings = { .count = 1, .window = 1, .hosts = 1 };
struct ibv_pd *pd;
struct ibv_qp_init_attr qp_shape = {
	.qp_type = IBV_QPT_RC,
	.cap = { .max_send_wr = 1, .max_recv_wr = 1, .max_send_sge = 1, .max_recv_sge = 1 },
};

static int cm_fd;
/* By serial number. */
static bool *was_established;
static struct {
	atomic_uint requests, established, twice, ended, failed;
	atomic_ullong began_ns, ended_ns;
} tally;

void *need(void *object, const char *what)
{
	if (!object)
		err(1, "%s", what);
	return object;
}

/* Takes the three conventions in use: an errno, a negative errno, and -1 with errno set. */
void must(int result, const char *what)
{
	if (result)
		errx(1, "%s: %s", what, strerror(result == -1 ? errno : abs(result)));
}

static uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

void use_device(struct ibv_context *context)
{
	pd = need(ibv_alloc_pd(context), "ibv_alloc_pd");
	qp_shape.send_cq = need(ibv_create_cq(context, 16, NULL, NULL, 0), "ibv_create_cq");
	qp_shape.recv_cq = qp_shape.send_cq;
}

void use_first_device(void)
{
	struct ibv_device **devices = need(ibv_get_device_list(NULL), "ibv_get_device_list");

	use_device(need(ibv_open_device(need(devices[0], "no device")), "ibv_open_device"));
	ibv_free_device_list(devices);
}

struct ibv_qp *make_qp(void)
{
	struct ibv_qp_init_attr shape = qp_shape;

	return need(ibv_create_qp(pd, &shape), "ibv_create_qp");
}

/* rdma_disconnect() does this by itself, so the other contenders pay for it too. */
void flush_qp(struct ibv_qp *qp)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_ERR };

	must(ibv_modify_qp(qp, &attr, IBV_QP_STATE), "ibv_modify_qp");
}

/* Turns ADDRESS into that of the connection's host. */
void aim(const struct conn *conn, void *ipv4)
{
	uint32_t address;

	memcpy(&address, ipv4, sizeof(address));
	address = htonl(ntohl(address) + conn->serial % settings.hosts);
	memcpy(ipv4, &address, sizeof(address));
}

/* Two ends on one device differ. */
uint32_t made_up_qpn(const struct conn *conn)
{
	return FIRST_QPN + conn->serial * 2 + conn->passive;
}

/* Returns the server's end. It is never freed, since events about it may already have been read. */
struct conn *note_request(const void *private_data)
{
	struct conn *conn = need(calloc(1, sizeof(*conn)), "calloc");

	memcpy(&conn->serial, private_data, sizeof(conn->serial));
	if (conn->serial >= settings.count)
		errx(1, "request %u is past the count", conn->serial);
	conn->passive = true;
	tally.requests++;
	if (settings.answer_delay_ms)
		usleep(settings.answer_delay_ms * 1000);
	return conn;
}

void note_established(struct conn *conn)
{
	conn->connected = true;
	if (was_established[conn->serial])
		tally.twice++;
	else
		tally.established++;
	was_established[conn->serial] = true;
}

void note_ended(bool in_good_order)
{
	if (in_good_order)
		tally.ended++;
	else
		tally.failed++;
	if (tally.ended + tally.failed == settings.count)
		tally.ended_ns = now_ns();
}

static void print_tally(void)
{
	printf("{\"pid\":%d,\"fd\":%d,\"requests\":%u,\"established\":%u,\"twice\":%u,", getpid(),
	       cm_fd, tally.requests, tally.established, tally.twice);
	printf("\"ended\":%u,\"failed\":%u,\"began_ns\":%llu,\"ended_ns\":%llu}\n", tally.ended,
	       tally.failed, tally.began_ns, tally.ended_ns);
}

static void *answer_input(void *unused)
{
	int c;

	while ((c = getchar()) != EOF)
		if (c == '\n')
			print_tally();
	_exit(0);
	return unused;
}

static void serve(const struct contender *contender)
{
	pthread_t thread;

	contender->listen();
	must(pthread_create(&thread, NULL, answer_input, NULL), "pthread_create");
	print_tally();
	contender->serve();
}

static void run_step(void (*step)(struct conn *conns, unsigned int count), struct conn *conns)
{
	getchar();
	tally.began_ns = now_ns();
	for (unsigned int first = 0; first < settings.count; first += settings.window)
		step(conns + first, MIN(settings.window, settings.count - first));
	tally.ended_ns = now_ns();
	print_tally();
}

static void connect_in_steps(const struct contender *contender)
{
	struct conn *conns = need(calloc(settings.count, sizeof(*conns)), "calloc");

	for (unsigned int i = 0; i < settings.count; i++)
		conns[i].serial = i;
	print_tally();
	run_step(contender->connect, conns);
	run_step(contender->disconnect, conns);
	getchar();
	free(conns);
}

static void connect_in_rounds(const struct contender *contender)
{
	struct conn *conns = need(calloc(settings.window, sizeof(*conns)), "calloc");
	unsigned int first, round, i;

	if (settings.on_cue) {
		print_tally();
		getchar();
	}
	tally.began_ns = now_ns();
	for (first = 0; first < settings.count; first += round) {
		round = MIN(settings.window, settings.count - first);
		for (i = 0; i < round; i++)
			conns[i] = (struct conn){ .serial = first + i };
		contender->connect(conns, round);
		if (!settings.hold)
			contender->disconnect(conns, round);
	}
	if (settings.hold) {
		print_tally();
		getchar();
		tally.began_ns = now_ns();
		contender->close();
	}
	tally.ended_ns = now_ns();
	print_tally();
	if (settings.on_cue)
		getchar();
	free(conns);
}

static unsigned int number(long long least, long long most)
{
	const char *fault;
	long long value = strtonum(optarg, least, most, &fault);

	if (fault)
		errx(2, "%s is %s", optarg, fault);
	return value;
}

static void parse_options(int argc, char **argv)
{
	int option;

	while ((option = getopt(argc, argv, "n:w:p:t:mrkgs")) != -1) {
		switch (option) {
		case 'n':
			settings.count = number(1, COUNT_MAX);
			break;
		case 'w':
			settings.window = number(1, COUNT_MAX);
			break;
		case 'p':
			settings.hosts = number(1, COUNT_MAX);
			break;
		case 't':
			settings.answer_delay_ms = number(0, 60000);
			break;
		case 'm':
			settings.made_up_qps = true;
			break;
		case 'r':
			settings.resolve_once = true;
			break;
		case 'k':
			settings.hold = true;
			break;
		case 'g':
			settings.on_cue = true;
			break;
		case 's':
			settings.in_steps = true;
			break;
		default:
			errx(2, "%s", usage);
		}
	}
	if (argc - optind != 3)
		errx(2, "%s", usage);
	settings.address = argv[optind + 2];
}

int main(int argc, char **argv)
{
	const struct contender *all[] = { &on_verbs, &on_libucm, &on_librdmacm, NULL };
	const struct contender **chosen = all;
	bool serving;

	parse_options(argc, argv);
	serving = !strcmp(argv[optind], "serve");
	while (*chosen && strcmp((*chosen)->name, argv[optind + 1]) != 0)
		chosen++;
	if (!*chosen || (serving ? !(*chosen)->serve : strcmp(argv[optind], "connect") != 0) ||
	    (settings.hold && !(*chosen)->close))
		errx(2, "%s", usage);

	setlinebuf(stdout);
	was_established = need(calloc(settings.count, sizeof(*was_established)), "calloc");
	cm_fd = (*chosen)->open();
	/* A counted guest's clock leaps ahead while it waits for a page from the host. */
	must(mlockall(MCL_CURRENT), "mlockall");
	if (serving)
		serve(*chosen);
	else if (settings.in_steps)
		connect_in_steps(*chosen);
	else
		connect_in_rounds(*chosen);
	return 0;
}
