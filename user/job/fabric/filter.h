/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The "network" setting: the interfaces and subnets that a job may use, best first. */
#ifndef JOB_FABRIC_FILTER_H
#define JOB_FABRIC_FILTER_H

#include "base/settings.h"
#include "fabric/netdev.h"

#define FILTER_RULES_MAX 16
#define FILTER_NAME_MAX 64

struct filter_rule {
	char name[FILTER_NAME_MAX];	/* a pattern, or "" for any interface */
	union ibv_gid subnet;
	int prefix_len;				/* or one of the two below */
	bool exclude;
};

#define PREFIX_ANY (-1)		/* the rule names no subnet */
#define PREFIX_OWN (-2)		/* a bare address: each interface's own prefix applies */

struct filter {
	struct filter_rule rules[FILTER_RULES_MAX];
	unsigned int count;
};

int filter_parse(struct filter *filter, const char *text);
/* Returns the place of the first rule that admits the address, or -1. @dev may be NULL. */
int filter_match(const struct filter *filter, const struct netdev *dev, const union ibv_gid *ip,
		 unsigned int prefix_len);
bool filter_excludes(const struct filter *filter, const struct netdev *dev,
		     const union ibv_gid *ip, unsigned int prefix_len);

#endif
