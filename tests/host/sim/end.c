// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Ends, found by communication ID, and the one way in which each is called and called back. */
#include <linux/hash.h>

#include "sim.h"

/* An end that tries again with a lower MTU has several. */
struct name {
	struct hlist_node node;
	struct end *end;
	u32 id;
};

#define NAME(prefix, name)[prefix##_##name] = #name

static const char *const call_names[CALLS] = {
	NAME(CALL, RESOLVE), NAME(CALL, CONNECT), NAME(CALL, SIDR_QUERY), NAME(CALL, ACCEPT),
	NAME(CALL, CONFIRM), NAME(CALL, REJECT), NAME(CALL, DISCARD), NAME(CALL, DELAY),
	NAME(CALL, ESTABLISH), NAME(CALL, DISCONNECT), NAME(CALL, DISCONNECT_ANSWER),
	NAME(CALL, CANCEL), NAME(CALL, SIDR_RESPOND), NAME(CALL, SET_ALTERNATE),
	NAME(CALL, ALTERNATE_RESPOND), NAME(CALL, MIGRATED), NAME(CALL, DESTROY),
};

static const char *const event_names[] = {
	NAME(CEP_EVENT, RESOLVED), NAME(CEP_EVENT, REQUEST), NAME(CEP_EVENT, REPLY),
	NAME(CEP_EVENT, ESTABLISHED), NAME(CEP_EVENT, DELAYED), NAME(CEP_EVENT, REJECTED),
	NAME(CEP_EVENT, FAILED), NAME(CEP_EVENT, DISCONNECT_REQUEST), NAME(CEP_EVENT, DISCONNECTED),
	NAME(CEP_EVENT, CLOSED), NAME(CEP_EVENT, ALTERNATE_REQUEST), NAME(CEP_EVENT, ALTERNATE_REPLY),
	NAME(CEP_EVENT, SIDR_REQUEST), NAME(CEP_EVENT, SIDR_REPLY),
};

struct end *create_end(struct node *node, struct node *remote, u64 service_id,
		       const struct consumer *consumer)
{
	struct end *end = shim_zalloc(sizeof(*end));

	end->node = node;
	end->remote = remote;
	end->service_id = service_id;
	end->consumer = consumer;
	end->number = ++world.end_count;
	end->port = 1;
	list_add_tail(&end->world_node, &world.ends);
	list_add_tail(&end->node_node, &node->ends);
	return end;
}

void name_end(struct end *end, u32 id)
{
	struct name *name = shim_zalloc(sizeof(*name));

	*name = (struct name){ .end = end, .id = id };
	hlist_add_head(&name->node, &world.ids[hash_32(id, world.id_bits)]);
	end->id = id;
}

struct end *end_by_id(u32 id)
{
	struct name *name;

	hlist_for_each_entry(name, &world.ids[hash_32(id, world.id_bits)], node)
		if (name->id == id)
			return name->end;
	return NULL;
}

void free_ends(void)
{
	struct hlist_node *next_name;
	struct end *end, *next;
	struct name *name;

	for (u32 i = 0; i < BIT(world.id_bits); i++)
		hlist_for_each_entry_safe(name, next_name, &world.ids[i], node)
			kfree(name);
	list_for_each_entry_safe(end, next, &world.ends, world_node)
		kfree(end);
}

/* The node has a device. */
struct cep_path path_of(const struct end *end, u32 port)
{
	struct cep_path path = shim_node_path(&end->node->host, &end->remote->host, port);

	path.packet_life_us = cep_code_to_us(world.packet_life);
	return path;
}

/* A consumer makes one call at a time on a CEP, and none once it has begun to destroy it. */
int make_call(struct end *end, enum call call, u64 value)
{
	u64 transitions;
	int err;

	if (end->caller)
		wait_var_event(end, !end->caller || end->destroying);
	if (!end->handle || end->destroying || !(end->consumer->calls & BIT(call)))
		return -ENOENT;
	/* Cancelled while it was resolved. A new attempt would be a new end. */
	if (call <= CALL_SIDR_QUERY && end->must_end)
		return -ENOENT;
	end->caller = current;
	list_add(&end->calling_node, &world.calling);
	end->destroying = call == CALL_DESTROY;
	if (end->destroying)
		wake_up_var(end);

	transitions = world.transitions;
	check_before_call(end, call);
	err = end->consumer->call(end, call, value);
	shim_log("end %u: call %s returns %d", end->number, call_names[call], err);
	check_after_call(end, call, transitions, err);

	end->destroyed = end->destroying;
	end->caller = NULL;
	list_del(&end->calling_node);
	wake_up_var(end);
	if (!err && call == CALL_MIGRATED)
		end->port = SHIM_PORTS + 1 - end->port;
	if (!err && is_ib_cm(end) && call == CALL_CONFIRM) {
		end->events++;
		world.react(end, &(struct cep_event){ .type = CEP_EVENT_ESTABLISHED });
	}
	return err;
}

/* Makes the CEP or ID, unless the end has taken one over, and its first call. */
int start_end(struct end *end, enum call call, u64 value)
{
	struct node *node = end->node;
	int err;

	if (is_ib_cm(end) && node->going)
		return -ENODEV;
	node->users += is_ib_cm(end);
	err = end->handle ? 0 : end->consumer->create(end);
	err = err ?: make_call(end, call, value);
	if (err)
		make_call(end, CALL_DESTROY, 0);
	if (is_ib_cm(end))
		put_node(node);
	return err;
}

void take_event(struct end *end, const struct cep_event *event)
{
	shim_log("end %u: event %s status=%d flags=%#x", end->number, event_names[event->type],
		 event->status, event->flags);
	check_event(end, event);
	end->in_callback = current;
	end->events++;
	world.react(end, event);
	end->in_callback = NULL;
}
