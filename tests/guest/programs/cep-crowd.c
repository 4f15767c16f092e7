// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * More CEPs than a scenario could drive one by one. All use IP port 7000 and made-up QP
 * numbers, and each mode prints a line of key=value words.
 */
#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "crowd/crowd.h"

#define PORT	"7000"

int check(int result, const char *what)
{
	if (result < 0)
		errx(1, "%s: %s", what, cep_strerror(result));
	return result;
}

uint64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * SECOND + time.tv_nsec / 1000;
}

struct cep_channel *open_channel(void)
{
	struct cep_channel *channel;

	check(cep_open(&channel, 0), "open");
	return channel;
}

/* Each of up to 64 processes has a range of its own. */
uint32_t made_up_qpn(void)
{
	static uint32_t next;

	if (!next)
		next = (getpid() % 63 + 1) << 18;
	return next++;
}

struct cep_path_param find_path(const char *host)
{
	struct cep_channel *channel = open_channel();
	struct cep_resolve_param where = { .timeout_us = PATIENCE };
	struct cep_event event;
	uint32_t cep;

	check(cep_addr_parse(&where.remote, host, PORT), host);
	check(cep_create(channel, NULL, &cep), "create");
	check(cep_resolve_wait(channel, cep, &where, &event), "resolve");
	cep_close(channel);
	return (struct cep_path_param) { .path = event.path, .service_id = event.remote.service_id };
}

uint32_t listen_for_all(struct cep_channel *channel, uint32_t backlog)
{
	struct cep_listen_param param = { .backlog = backlog };
	uint32_t cep;

	check(cep_addr_parse(&param.local, NULL, PORT), PORT);
	check(cep_create(channel, NULL, &cep), "create");
	check(cep_listen(channel, cep, &param), "listen");
	return cep;
}

uint32_t send_req(struct cep_channel *channel, const struct cep_path_param *path,
		  struct cep_conn_param param)
{
	uint32_t cep;

	param.qpn = made_up_qpn();
	check(cep_create(channel, NULL, &cep), "create");
	check(cep_set_path(channel, cep, path), "set_path");
	check(cep_connect(channel, cep, &param, NULL, 0), "connect");
	return cep;
}

struct cep_event expect(struct cep_channel *channel, uint32_t cep, enum cep_event_type type)
{
	char words[CEP_EXPLAIN_STRLEN];
	struct cep_event event;

	check(cep_wait(channel, &cep, 1, &event, 1, PATIENCE), "wait");
	cep_explain(&event, words, sizeof(words));
	if (event.type != type)
		errx(1, "expected %s, not: %s", cep_event_name(type), words);
	return event;
}

static void serve(unsigned int backlog, char **hosts __attribute__((unused)))
{
	struct cep_channel *channel = open_channel();
	struct cep_event event;

	listen_for_all(channel, backlog);
	puts("listening");
	for (;;) {
		check(cep_read_ahead(channel, CEP_FOREVER), "read_ahead");

		/* The peer may be gone already, so these calls may fail. */
		while (cep_next_event(channel, &event))
			if (event.type == CEP_EVENT_REQUEST)
				cep_accept(channel, event.cep,
					   &(struct cep_conn_param) { .qpn = made_up_qpn() }, NULL, 0);
			else if (event.type != CEP_EVENT_ESTABLISHED)
				cep_destroy(channel, event.cep);
	}
}

static void ask(unsigned int count, char **hosts)
{
	struct cep_conn_param param = { .timeout_us = 5 * PATIENCE, .ack_timeout_us = 5 * PATIENCE };
	struct cep_path_param path = find_path(hosts[0]);
	struct cep_channel *channel = open_channel();
	struct cep_event event;

	for (unsigned int i = 0; i < count; i++)
		send_req(channel, &path, param);
	puts("asked");
	while (count) {
		check(cep_read(channel, &event, 1), "read");
		if (event.type == CEP_EVENT_REPLY)
			check(cep_confirm(channel, event.cep, NULL, 0), "confirm");
		count -= event.type == CEP_EVENT_ESTABLISHED;
	}
	puts("connected");
	pause();
}

static void fill(unsigned int count, char **hosts __attribute__((unused)))
{
	struct cep_channel *channel = open_channel();
	unsigned int made = 0;
	uint32_t cep;
	int err = 0;

	while (made < count && !(err = cep_create(channel, NULL, &cep)))
		made++;
	printf("filled made=%u errno=%d\n", made, -err);
}

/* Look-ups are shared only if they ask the same, so each has its own SL, class or P_Key. */
static void look_up(unsigned int count, char **hosts)
{
	struct cep_resolve_param where = { .timeout_us = PATIENCE };
	struct cep_channel *channel = open_channel();
	unsigned int made = 0;
	uint32_t cep;
	int err = 0;

	check(cep_addr_parse(&where.remote, hosts[0], PORT), hosts[0]);
	for (; made < count && !err; made += !err) {
		where.traffic_class = made;
		where.pkey = made >> 8;
		check(cep_create(channel, NULL, &cep), "create");
		err = cep_resolve(channel, cep, &where);
	}
	printf("looking made=%u errno=%d\n", made, -err);
	pause();
}

static void cross(unsigned int count, char **hosts)
{
	struct cep_conn_param param = { .flags = CEP_CONN_PEER_TO_PEER, .timeout_us = 5 * PATIENCE };
	struct cep_path_param path = find_path(hosts[0]);
	struct cep_channel *channel = open_channel();
	unsigned int made = 0;
	uint32_t cep;
	int err = 0;

	for (; made < count && !err; made += !err) {
		param.qpn = made_up_qpn();
		check(cep_create(channel, NULL, &cep), "create");
		check(cep_set_path(channel, cep, &path), "set_path");
		err = cep_connect(channel, cep, &param, NULL, 0);
	}
	printf("crossed made=%u errno=%d\n", made, -err);
}

static const struct mode {
	const char *name;
	int hosts;
	void (*run)(unsigned int count, char **hosts);
} modes[] = {
	{ "serve", 0, serve },		/* accepts everything; the count is its backlog */
	{ "ask", 1, ask },		/* connects, and stays */
	{ "fill", 0, fill },		/* creates CEPs until it is refused */
	{ "look-up", 1, look_up },	/* resolves until it is refused, and stays */
	{ "cross", 1, cross },		/* connects peer to peer until it is refused */
	{ "expire", 2, expire_together },
	{ "kill", 1, connect_and_kill },
	{ "collide", 1, collide },
	{}
};

int main(int argc, char **argv)
{
	const struct mode *mode = modes;

	while (mode->name && (argc != 3 + mode->hosts || strcmp(mode->name, argv[1]) != 0))
		mode++;
	if (!mode->name)
		errx(2, "usage: cep-crowd MODE COUNT [HOST...]");
	setlinebuf(stdout);
	mode->run(strtoul(argv[2], NULL, 0), argv + 3);
	return 0;
}
