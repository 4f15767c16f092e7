// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The consumers' records of their CEPs. None is used twice, so a late event finds a dead one. */
#include "fuzz.h"

#define REACTIONS_MAX	400	/* by world.ticks, since two consumers can keep each other busy */

enum manner {
	MANNER_PROMPT,
	MANNER_WILD,		/* answers with any arguments, and now and then with any call */
	MANNER_SLOW,
	MANNER_DEAF,
	MANNER_EAGER,		/* goes on to disconnect, and to connect again */
	MANNER_FICKLE,		/* destroys its CEP at some event */
	MANNER_MIGRANT,		/* once connected, loads alternate paths and moves to them */
	MANNERS = 8,		/* the rest are prompt */
};

/* Nobody else finds it until the caller puts it. NULL if the table is full. */
struct endpoint *endpoint_add(struct consumer *consumer, u8 manner)
{
	if (world.nr_endpoints == ENDPOINTS_MAX)
		return NULL;
	world.endpoints[world.nr_endpoints] = (struct endpoint){
		consumer, .manner = manner % MANNERS, .users = 1
	};
	return &world.endpoints[world.nr_endpoints++];
}

struct endpoint *endpoint_adopt(struct consumer *consumer, const struct endpoint *listener)
{
	struct endpoint *endpoint = endpoint_add(consumer, listener ? listener->manner : 0);

	if (endpoint) {
		endpoint->users = 0;
		endpoint->attempts_min = 1;
		endpoint->attempts_max = 1;
	}
	return endpoint;
}

/* Counts back from the newest, which is the likeliest to be in the middle of something. */
struct endpoint *endpoint_get(struct input *in, const struct consumer *of)
{
	u32 back = next_byte(in), count = world.nr_endpoints;

	back = back & 1 ? back / 2 : back / 2 % 4;
	for (u32 i = 0; i < count; i++) {
		struct endpoint *endpoint = &world.endpoints[count - 1 - (back + i) % count];

		if (endpoint->cep && !endpoint->dying && (!of || endpoint->consumer == of)) {
			endpoint->users++;
			return endpoint;
		}
	}
	return NULL;
}

void endpoint_put(struct endpoint *endpoint)
{
	endpoint->users--;
	wake_up_var(endpoint);
}

void endpoint_mark_dead(struct endpoint *endpoint)
{
	endpoint->dying = true;
	endpoint->died_at = ++world.ticks;
	wake_up_var(endpoint);
}

/* A program's threads need not keep their commands apart from a destroy. */
void endpoint_destroy(struct endpoint *endpoint)
{
	if (endpoint->dying)
		return;
	endpoint->dying = true;
	if (!endpoint->consumer->file)
		wait_var_event(endpoint, !endpoint->users);
	endpoint->consumer->interface->destroy(endpoint);
	endpoint_mark_dead(endpoint);
}

/* A listener comes before its requests, so none is added behind the loop. */
void endpoints_destroy(const struct consumer *of)
{
	for (u32 i = 0; i < world.nr_endpoints; i++) {
		struct endpoint *endpoint = &world.endpoints[i];

		if (endpoint->consumer != of)
			continue;
		endpoint_destroy(endpoint);
		wait_var_event(endpoint, endpoint->died_at);
	}
}

/* Returns true if the consumer wants the CEP destroyed. */
bool endpoint_react(struct endpoint *endpoint, enum cep_state state)
{
	u8 record[RECORD_SIZE];
	struct input in = { record };

	if (world.ending || ++world.ticks > REACTIONS_MAX || endpoint->manner == MANNER_DEAF)
		return false;
	if (endpoint->manner == MANNER_FICKLE && shim_chance(40))
		return true;
	if (endpoint->manner == MANNER_SLOW)
		shim_sleep(shim_random(60 * MS));
	for (; endpoint->manner == MANNER_WILD && in.left < sizeof(record); in.left++)
		record[in.left] = shim_random(256);
	if (!endpoint->consumer->file && shim_chance(30))
		endpoint->consumer->interface->inspect(endpoint, &in);
	if (endpoint->manner == MANNER_MIGRANT && state == CEP_STATE_ESTABLISHED) {
		make_call(endpoint, shim_chance(50) ? CEP_OP_SET_ALTERNATE : CEP_OP_MIGRATED, &in);
		return false;
	}
	if (endpoint->manner == MANNER_EAGER ? shim_chance(80) :
	    state != CEP_STATE_ESTABLISHED && state != CEP_STATE_IDLE)
		advance(endpoint, state, &in);
	return false;
}
