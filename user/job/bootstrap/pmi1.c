// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A client of the PMI-1 wire protocol: lines of "name=value" words on the
 * descriptor in PMI_FD, one reply to each command. A value is stored in hex, in
 * as many numbered pieces as it needs; each piece but the last starts with '+'.
 */
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "bootstrap/bootstrap.h"

#define STORE_NAME_MAX 256
#define VALUE_MAX 1024
#define PMI_LINE_MAX (VALUE_MAX + STORE_NAME_MAX + 256)
/* Slurm takes a command in one read() of this size, whatever vallen_max it announces. */
#define COMMAND_MAX 1024
#define PUT_FORMAT "cmd=put kvsname=%s key=cep-%u-%s-%u value=%c%s\n"
#define MAPPING_BLOCKS_MAX 128

struct pmi1 {
	int fd;
	int timeout_ms;
	uint32_t rank;
	size_t piece_size;
	bool lost;		/* a reply is overdue, so later ones cannot be trusted */
	char store[STORE_NAME_MAX + 1];
	char input[PMI_LINE_MAX];
	size_t input_len;
	char reply[PMI_LINE_MAX + 1];	/* a space, then the line */
};

static int read_line(struct pmi1 *pmi, uint64_t deadline)
{
	struct pollfd readable = { .fd = pmi->fd, .events = POLLIN };
	char *end;

	while (!(end = memchr(pmi->input, '\n', pmi->input_len))) {
		int ready = poll(&readable, 1, time_left(deadline));
		ssize_t got;

		if (ready < 0 && errno == EINTR)
			continue;
		if (ready <= 0)
			return ready ? last_errno() : -ETIMEDOUT;
		got = read(pmi->fd, pmi->input + pmi->input_len,
			   sizeof(pmi->input) - pmi->input_len);
		if (got <= 0)
			return -ECONNRESET;
		pmi->input_len += got;
	}
	snprintf(pmi->reply, sizeof(pmi->reply), " %.*s", (int)(end - pmi->input), pmi->input);
	pmi->input_len -= end + 1 - pmi->input;
	memmove(pmi->input, end + 1, pmi->input_len);
	return 0;
}

/* Copies the value of " name=" in the last reply. */
static bool reply_field(const struct pmi1 *pmi, const char *name, char *value, size_t room)
{
	const char *at = strstr(pmi->reply, name);

	if (!at)
		return false;
	at += strlen(name);
	return (size_t)snprintf(value, room, "%.*s", (int)strcspn(at, " "), at) < room;
}

/* Returns -ENOENT if the launcher refuses. */
static __printf(4, 5) int command(struct pmi1 *pmi, int timeout_ms, const char *expected,
				  const char *format, ...)
{
	uint64_t deadline = deadline_after(timeout_ms);
	char line[PMI_LINE_MAX], word[32];
	va_list args;
	int len, err;

	if (pmi->lost)
		return -ECONNRESET;
	va_start(args, format);
	len = vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	if (TEMP_FAILURE_RETRY(send(pmi->fd, line, len, MSG_NOSIGNAL)) != len)
		return -ECONNRESET;
	/* The reply to a barrier that timed out may still come; it is skipped. */
	do {
		err = read_line(pmi, deadline);
	} while (!err && !(reply_field(pmi, " cmd=", word, sizeof(word)) &&
			   !strcmp(word, expected)));
	if (err) {
		pmi->lost = strcmp(expected, "barrier_out") != 0;
		return err;
	}
	return reply_field(pmi, " rc=", word, sizeof(word)) && strcmp(word, "0") != 0 ? -ENOENT : 0;
}

static int get_text(struct pmi1 *pmi, int timeout_ms, const char *key, char text[VALUE_MAX + 1])
{
	int err = command(pmi, timeout_ms, "get_result", "cmd=get kvsname=%s key=%s\n",
			  pmi->store, key);

	return err ?: reply_field(pmi, " value=", text, VALUE_MAX + 1) ? 0 : -EBADMSG;
}

static int pmi1_put(void *context, const char *key, const void *value, size_t len)
{
	struct pmi1 *pmi = context;
	const uint8_t *bytes = value;
	unsigned int piece = 0;
	int err;

	do {
		int overhead =
			snprintf(NULL, 0, PUT_FORMAT, pmi->store, pmi->rank, key, piece, '+', "");
		size_t count = MIN(len, MIN(pmi->piece_size, (size_t)(COMMAND_MAX - overhead) / 2));
		char hex[VALUE_MAX] = "";

		for (size_t i = 0; i < count; i++)
			snprintf(hex + 2 * i, 3, "%02x", *bytes++);
		len -= count;
		err = command(pmi, pmi->timeout_ms, "put_result", PUT_FORMAT, pmi->store, pmi->rank,
			      key, piece++, len ? '+' : '.', hex);
	} while (!err && len);
	return err == -ENOENT ? -EEXIST : err;
}

static ssize_t pmi1_get(void *context, uint32_t rank, const char *key, void *value, size_t room)
{
	char name[64], text[VALUE_MAX + 1];
	struct pmi1 *pmi = context;
	unsigned int piece = 0;
	uint8_t *bytes = value;
	size_t len = 0;

	do {
		size_t digits;
		int err;

		snprintf(name, sizeof(name), "cep-%u-%s-%u", rank, key, piece++);
		err = get_text(pmi, pmi->timeout_ms, name, text);
		if (err)
			return err;
		if (*text != '+' && *text != '.')
			return -EBADMSG;
		digits = strspn(text + 1, "0123456789abcdef");
		if (digits % 2 || text[1 + digits] || (*text == '+' && !digits))
			return -EBADMSG;
		if (digits / 2 > room - len)
			return -EMSGSIZE;
		for (size_t i = 1; i < digits; i += 2)
			bytes[len++] = strtoul((char[]){ text[i], text[i + 1], 0 }, NULL, 16);
	} while (*text == '+');
	return (ssize_t)len;
}

static int pmi1_barrier(void *context, int timeout_ms)
{
	return command(context, timeout_ms, "barrier_out", "cmd=barrier_in\n");
}

static void pmi1_list_dead(void *context, char *list, size_t room)
{
	char text[VALUE_MAX + 1];

	if (!get_text(context, TEARDOWN_TIMEOUT_MS, "PMI_dead_processes", text))
		snprintf(list, room, "%.*s", (int)strspn(text, "0123456789,-"), text);
}

static void pmi1_close(void *context)
{
	struct pmi1 *pmi = context;

	command(pmi, TEARDOWN_TIMEOUT_MS, "finalize_ack", "cmd=finalize\n");
	free(pmi);
}

/*
 * "(vector,(first node,nodes,ranks each),...)" deals out ranks block by block,
 * and starts again until all are placed.
 */
struct mapping {
	uint64_t blocks[MAPPING_BLOCKS_MAX][3];
	uint64_t period;
};

static uint64_t node_of(const struct mapping *mapping, uint64_t rank)
{
	const uint64_t (*block)[3] = mapping->blocks;

	for (rank %= mapping->period; rank >= (*block)[1] * (*block)[2]; block++)
		rank -= (*block)[1] * (*block)[2];
	return (*block)[0] + rank / (*block)[2];
}

static uint32_t find_local_rank(struct pmi1 *pmi)
{
	char text[VALUE_MAX + 1], *at = text;
	struct mapping mapping = {};
	uint32_t local_rank = 0;

	if (get_text(pmi, pmi->timeout_ms, "PMI_process_mapping", text))
		return 0;
	for (int i = 0; i < MAPPING_BLOCKS_MAX && (at = strstr(at, ",(")); i++) {
		at++;
		for (int field = 0; field < 3 && *at; field++)
			mapping.blocks[i][field] = strtoul(at + 1, &at, 10) & 0xffffff;
		mapping.period += mapping.blocks[i][1] * mapping.blocks[i][2];
	}
	for (uint32_t rank = 0; mapping.period && rank < pmi->rank; rank++)
		local_rank += node_of(&mapping, rank) == node_of(&mapping, pmi->rank);
	return local_rank;
}

static int start_session(struct pmi1 *pmi)
{
	char limit[16];
	long longest;
	int err;

	err = command(pmi, pmi->timeout_ms, "response_to_init",
		      "cmd=init pmi_version=1 pmi_subversion=1\n") ?:
	      command(pmi, pmi->timeout_ms, "maxes", "cmd=get_maxes\n");
	if (err)
		return err;
	longest = reply_field(pmi, " vallen_max=", limit, sizeof(limit)) ?
		  strtol(limit, NULL, 10) : 0;
	if (longest < 64)
		return -EPROTO;
	pmi->piece_size = (MIN(longest, VALUE_MAX) - 2) / 2;
	err = command(pmi, pmi->timeout_ms, "my_kvsname", "cmd=get_my_kvsname\n");
	return err ?: reply_field(pmi, " kvsname=", pmi->store, sizeof(pmi->store)) ? 0 : -EPROTO;
}

static int number_variable(const char *name)
{
	const char *text = getenv(name) ?: "";
	char *end;
	long value = strtol(text, &end, 10);

	if (end == text || *end || value < 0 || value > INT_MAX)
		return fail(-EINVAL, "the launcher has not set %s to a number", name);
	return (int)value;
}

int pmi1_open(struct bootstrap *bootstrap, const struct settings *settings)
{
	int rank = number_variable("PMI_RANK"), ranks = number_variable("PMI_SIZE");
	int fd = number_variable("PMI_FD");
	struct pmi1 *pmi;
	int err;

	if (fd < 0 || rank < 0 || ranks < 0)
		return -EINVAL;
	pmi = calloc(1, sizeof(*pmi));
	if (!pmi)
		return no_memory();
	pmi->fd = fd;
	pmi->rank = rank;
	pmi->timeout_ms = settings->barrier_timeout;
	err = start_session(pmi);
	if (err) {
		free(pmi);
		return fail(err, "no PMI-1 launcher answers on PMI_FD: %s", strerror(-err));
	}
	/* A child that held it would hide this rank's death from the launcher. */
	fcntl(fd, F_SETFD, FD_CLOEXEC);
	bootstrap->ops = (struct cep_job_bootstrap){
		.rank = rank, .ranks = ranks, .local_rank = find_local_rank(pmi),
		.name = pmi->store, .context = pmi,
		.put = pmi1_put, .barrier = pmi1_barrier, .get = pmi1_get,
	};
	bootstrap->launcher = "pmi1";
	bootstrap->list_dead = pmi1_list_dead;
	bootstrap->close = pmi1_close;
	return 0;
}
