// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Looks for kernel memory in what the kernel hands out. */
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>

#include "race.h"

#define RECORDS		8
/* What uninitialised memory holds, where the kernel and the module are built to mark it. */
#define STACK_POISON	"\xfe\xfe\xfe\xfe\xfe"
#define SLAB_POISON	"\x6b\x6b\x6b\x6b\x6b"

#define require(condition)	complain_unless(condition, #condition)
#define is_blank(member)	is_zero_from(&(member), 0, sizeof(member))

static void complain_unless(bool right, const char *what)
{
	if (!right && !tally->complaints++)
		fprintf(stderr, "not true: %s\n", what);
}

static bool is_zero_from(const void *bytes, size_t start, size_t size)
{
	while (start < size && !((const uint8_t *)bytes)[start])
		start++;
	return start == size;
}

static bool has_poison(const void *record, size_t size)
{
	return memmem(record, size, STACK_POISON, strlen(STACK_POISON)) ||
	       memmem(record, size, SLAB_POISON, strlen(SLAB_POISON));
}

static bool is_padded_text(const char *text, size_t size)
{
	return strnlen(text, size) < size && is_zero_from(text, strlen(text), size);
}

void inspect_event(const struct cep_event *event)
{
	size_t sent = 0;

	while (sent < event->private_data_len && event->private_data[sent] == FILLER)
		sent++;
	require(event->size == sizeof(*event));
	require(event->type < EVENT_TYPES && event->state < STATES);
	require(is_zero_from(event->private_data, sent, sizeof(event->private_data)));
	require(is_zero_from(event->info, event->info_len, sizeof(event->info)));
	require(!event->reserved && !event->qp.reserved);
	require(!event->path.reserved && !event->path.reserved2);
	require(!event->alternate.reserved && !event->alternate.reserved2);
	require(!has_poison(event, sizeof(*event)));
}

static unsigned int dump(int fd, unsigned long request, void *records, size_t size, uint64_t from)
{
	struct cep_dump page = {
		.size = sizeof(page),
		.record_size = size,
		.records = (uintptr_t)records,
		.cursor = from,
		.max_records = RECORDS,
	};

	if (ioctl(fd, request, &page))
		return 0;
	require(!has_poison(records, page.out_num_records * size));
	tally->records += page.out_num_records;
	return page.out_num_records;
}

void inspect_records(int fd)
{
	struct cep_port_info ports[RECORDS];
	struct cep_entry entries[RECORDS];
	unsigned int count, i;

	count = dump(fd, CEP_IOC_LIST, entries, sizeof(*entries), 2ULL * below(INT32_MAX));
	for (i = 0; i < count; i++) {
		require(is_blank(entries[i].reserved));
		require(is_padded_text(entries[i].owner, sizeof(entries[i].owner)));
	}
	count = dump(fd, CEP_IOC_PORTS, ports, sizeof(*ports), 0);
	for (i = 0; i < count; i++) {
		struct cep_stats stats = { .size = sizeof(stats), .flags = below(4),
					   .device = ports[i].device, .port = ports[i].port };

		require(is_blank(ports[i].reserved));
		require(is_padded_text(ports[i].name, sizeof(ports[i].name)));
		require(ioctl(fd, CEP_IOC_STATS, &stats) || !has_poison(&stats, sizeof(stats)));
	}
}
