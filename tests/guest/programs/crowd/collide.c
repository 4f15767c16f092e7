// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Requests to this host time out together, and both ends are destroyed while the timeout
 * REJs are on their way. The moment of the destroys follows the outcomes, so as to stay
 * where either may come first.
 */
#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <time.h>

#include "crowd.h"

#define PAIRS	16

struct collision {
	struct cep_channel *client, *server;
	struct cep_path_param path;
	uint64_t lead;		/* from the first request to the deadline */
	int64_t offset;		/* from the deadline to the first destroy */
	unsigned int rejected_first, destroyed_first, mixed_rounds;
};

static void sleep_until(uint64_t when)
{
	struct timespec time = { .tv_sec = when / SECOND, .tv_nsec = when % SECOND * 1000 };

	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL);
}

/* Returns true if the request was still unanswered. */
static bool destroy_request(struct cep_channel *channel, uint32_t cep)
{
	struct cep_event event;
	int taken = cep_wait(channel, &cep, 1, &event, 1, 0);

	check(cep_destroy(channel, cep), "destroy");
	if (taken > 0 && (event.type != CEP_EVENT_REJECTED || event.reason != CEP_REJ_TIMEOUT))
		errx(1, "a request ended with %s", cep_event_name(event.type));
	return taken <= 0;
}

static void play_round(struct collision *game)
{
	/* Long enough that the server does not ask for more time. */
	struct cep_conn_param param = { .remote_response_us = PATIENCE, .zero = CEP_ZERO_CM_RETRIES };
	uint32_t listener = listen_for_all(game->server, 0), active[PAIRS], passive[PAIRS];
	uint64_t deadline = now() + game->lead;
	int taken = 0, unanswered = 0;
	struct cep_event event;

	for (int i = 0; i < PAIRS; i++) {
		int64_t left = deadline - now();

		param.timeout_us = left > 0 ? left : 1;
		active[i] = send_req(game->client, &game->path, param);
	}
	/* The others stay with the listener. */
	while (taken < PAIRS / 2 && cep_wait(game->server, &listener, 1, &event, 1, game->lead) > 0)
		passive[taken++] = event.cep;
	if (now() > deadline)
		game->lead += game->lead / 2;
	else
		sleep_until(deadline + game->offset);

	for (int i = 0; i < taken; i++) {
		unanswered += destroy_request(game->server, passive[taken - 1 - i]);
		if (i == taken / 2)
			check(cep_destroy(game->server, listener), "destroy");
	}
	if (!taken)
		check(cep_destroy(game->server, listener), "destroy");
	for (int i = 0; i < PAIRS; i++)
		check(cep_destroy(game->client, active[i]), "destroy");

	game->destroyed_first += unanswered;
	game->rejected_first += taken - unanswered;
	game->mixed_rounds += unanswered && unanswered < taken;
	game->offset += (2 * unanswered - taken) * (int64_t)MILLISECOND / 2;
	if (game->offset < 0)
		game->offset = 0;
}

void collide(unsigned int count, char **hosts)
{
	struct collision game = {
		.client = open_channel(),
		.server = open_channel(),
		.path = find_path(hosts[0]),
		.lead = 20 * MILLISECOND,
	};

	while (game.mixed_rounds < count)
		play_round(&game);
	if (cep_wait(game.server, NULL, 0, &(struct cep_event) {}, 1, 0) != -ETIME)
		errx(1, "a destroyed CEP has an event");
	printf("collided mixed_rounds=%u rejected_first=%u destroyed_first=%u\n", game.mixed_rounds,
	       game.rejected_first, game.destroyed_first);
}
