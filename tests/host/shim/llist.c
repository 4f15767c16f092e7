// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The part of <linux/llist.h> that is not inline. */
#include <linux/llist.h>

bool llist_add_batch(struct llist_node *first, struct llist_node *last, struct llist_head *head)
{
	shim_preempt();
	return __llist_add_batch(first, last, head);
}

struct llist_node *llist_reverse_order(struct llist_node *head)
{
	struct llist_node *node, *next, *reversed = NULL;

	llist_for_each_safe(node, next, head) {
		node->next = reversed;
		reversed = node;
	}
	return reversed;
}
