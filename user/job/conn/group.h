/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Adding and removing process groups, and finding their ranks' records. A group's
 * description is its key, its size and then each rank's record behind a 16-bit length.
 */
#ifndef JOB_CONN_GROUP_H
#define JOB_CONN_GROUP_H

#include "conn/manager.h"

int group_add_own(struct conn_manager *manager);
int group_add(struct conn_manager *manager, const void *description, size_t len, uint32_t *number);
/* A standalone process. Its name is not known until it is set. */
int group_add_standalone(struct conn_manager *manager, uint64_t key, uint32_t rank,
			 struct group **group);
/* Both close the connections concerned. */
void group_remove(struct conn_manager *manager, struct group *group);
void groups_remove_all(struct conn_manager *manager);

/* These drop the lock while they ask the launcher. */
int group_fetch_record(struct conn_manager *manager, uint64_t id, struct record *record,
		       uint64_t *key);
int group_describe_own(struct conn_manager *manager, void **description, size_t *len);
/* Fetches all records of our own job, and keeps them. */
int group_gather_own(struct conn_manager *manager);

#endif
