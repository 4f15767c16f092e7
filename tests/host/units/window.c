// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A destination's window, by itself. */
#include "lab.h"
#include "protocol/window.h"

#define SERVICES	300
#define ENTRIES		400
#define OVERDRAFT	256

static const struct cep_policy policy = CEP_DEFAULT_POLICY;
static struct cep_window window;
static struct cep_service_queue queues[SERVICES];
static struct cep_window_entry entries[ENTRIES];

static void begin(void)
{
	cep_window_init(&window);
	for (int i = 0; i < SERVICES; i++)
		cep_service_queue_init(&queues[i]);
	memset(entries, 0, sizeof(entries));
}

static bool enter(u32 size, struct cep_service_queue *queue, int entry)
{
	return cep_window_enter(&window, size, queue, &entries[entry], true);
}

static void leave(int entry)
{
	cep_window_leave(&window, &entries[entry]);
}

/* Returns the entry's number, or -1. */
static int grant(u32 size)
{
	struct cep_window_entry *entry = cep_window_grant(&window, size);

	return entry ? entry - entries : -1;
}

UNIT(window_fills_then_moves_on_in_batches)
{
	begin();
	for (int i = 0; i < 20; i++)
		expect_equal(enter(8, queues, i), i < 8);
	expect_equal(grant(8), -1);
	for (int i = 0; i < 4; i++) {
		expect(!cep_window_has_batch(&window, 8));
		leave(i);
	}
	expect(cep_window_has_batch(&window, 8));
	/* A newcomer does not overtake, and one that gives up its place frees no slot. */
	expect(!enter(8, queues, 20));
	leave(9);
	expect_equal(grant(8), 8);
	for (int i = 10; i <= 12; i++)
		expect_equal(grant(8), i);
	expect_equal(grant(8), -1);
}

UNIT(window_serves_services_in_turn_and_orphans_last)
{
	static const int order[] = { 2, 6, 3, 7, 4, 5, 8, 9, -1 };

	begin();
	expect(enter(1, &queues[0], 0) && enter(1, &queues[1], 1));
	expect(!enter(1, &window.orphans, 8) && !enter(1, &window.orphans, 9));
	for (int i = 2; i < 8; i++)
		expect(!enter(1, &queues[i >= 6], i));
	for (int i = 0; i < ARRAY_SIZE(order); i++)
		expect_equal(grant(100), order[i]);
}

UNIT(window_lets_an_idle_service_overdraw)
{
	begin();
	for (int i = 0; i < SERVICES; i++)
		expect_equal(enter(4, &queues[i], i), i < 4 + OVERDRAFT);
	expect_equal(grant(4), -1);
	leave(0);
	expect_equal(grant(4), 4 + OVERDRAFT);
	expect_equal(grant(4), -1);
}

static int fill_credit(int first)
{
	int count = 0;

	while (enter(1, &queues[1], first + count))
		count++;
	leave(first + count);
	return count;
}

UNIT(window_credit_grows_by_answers_and_ends_with_a_loss)
{
	int count = 0;

	begin();
	expect(enter(1, &queues[0], 0));
	for (int round = 0; round < 7; round++) {
		count = fill_credit(1);
		expect_equal(count, min(1U << round, policy.window / 4));
		for (int i = 1; i <= count; i++) {
			cep_window_answered(&entries[i], &policy);
			leave(i);
		}
	}
	expect(enter(1, &queues[1], 1));
	cep_window_lost(&entries[1]);
	leave(1);
	expect_equal(fill_credit(1), 1);
}

UNIT(window_strands_no_entry)
{
	enum { OUTSIDE, QUEUED, SENT } places[ENTRIES] = {};
	u32 counts[SENT + 1] = { ENTRIES }, size = 8;

	begin();
	for (int step = 0; step < 20000; step++) {
		int i = shim_random(40), service = shim_random(5), to = OUTSIDE;

		if (shim_chance(1))
			size = 1 + shim_random(16);
		if (shim_chance(40)) {
			i = grant(size);
			expect(i >= 0 || !counts[QUEUED] || counts[SENT] >= size);
			if (i < 0)
				continue;
			expect_equal(places[i], QUEUED);
			to = SENT;
		} else if (places[i] == OUTSIDE) {
			to = cep_window_enter(&window, size, service ? &queues[service] : &window.orphans,
					      &entries[i], shim_chance(80)) ? SENT : QUEUED;
		} else {
			if (places[i] == SENT && shim_chance(70))
				cep_window_answered(&entries[i], &policy);
			else if (places[i] == SENT)
				cep_window_lost(&entries[i]);
			leave(i);
		}
		counts[places[i]]--;
		counts[to]++;
		places[i] = to;
		expect_equal(window.in_flight, counts[SENT]);
	}
}
