// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Rules that pick packets and say what goes wrong with them. */
#include <linux/random.h>

#include "simhca.h"

#define MAX_REPEATS	100000
#define MAX_DELAY_MS	3600000

enum action {
	ACTION_DROP,
	ACTION_REPEAT,
	ACTION_DELAY,
	ACTION_WITHHOLD,
	ACTION_FAIL,
};

static const char *const action_names[] = {
	[ACTION_DROP] = "drop",
	[ACTION_REPEAT] = "repeat",
	[ACTION_DELAY] = "delay",
	[ACTION_WITHHOLD] = "withhold",
	[ACTION_FAIL] = "fail",
	NULL
};

const char *const simhca_dir_names[] = {
	[SIMHCA_TX] = "tx",
	[SIMHCA_RX] = "rx",
	NULL
};

struct fault {
	struct list_head node;
	char name[SIMHCA_NAME_LEN];
	enum action action;
	unsigned int repeats;
	unsigned int delay_ms;

	/* Which packets. An empty dev and a zero port or attr mean any. */
	enum simhca_dir dir;
	char dev[SIMHCA_NAME_LEN];
	u32 port;
	bool data;	/* all but MADs */
	u8 class;
	u16 attr;

	/* How many of those. */
	u64 count;
	unsigned int percent;
	u64 hits;
};

static LIST_HEAD(faults);

static bool matches(const struct fault *fault, const struct simhca_port *port,
		    enum simhca_dir dir, const struct simhca_packet *packet)
{
	const struct ib_mad *mad = simhca_mad(packet);

	if (fault->dir != dir || (*fault->dev && strcmp(fault->dev, port->dev->name)) ||
	    (fault->port && fault->port != port->num))
		return false;
	if (!mad || fault->data)
		return !mad && fault->data;
	return fault->class == mad->mad_hdr.mgmt_class &&
	       (!fault->attr || fault->attr == be16_to_cpu(mad->mad_hdr.attr_id));
}

static bool strikes(struct fault *fault)
{
	if (fault->hits >= fault->count ||
	    get_random_u32() % 100 >= fault->percent)
		return false;
	fault->hits++;
	return true;
}

struct simhca_verdict simhca_judge(const struct simhca_port *port,
				   enum simhca_dir dir,
				   const struct simhca_packet *packet)
{
	struct simhca_verdict verdict = {};
	struct fault *fault;

	list_for_each_entry(fault, &faults, node) {
		if (!matches(fault, port, dir, packet) || !strikes(fault))
			continue;
		switch (fault->action) {
		case ACTION_DROP:
			verdict.drop = true;
			break;
		case ACTION_REPEAT:
			verdict.repeats += fault->repeats;
			break;
		case ACTION_DELAY:
			verdict.delay_ms += fault->delay_ms;
			break;
		case ACTION_WITHHOLD:
			verdict.withhold = true;
			break;
		case ACTION_FAIL:
			verdict.fail = true;
			break;
		}
	}
	return verdict;
}

static struct fault *find_fault(const char *name)
{
	struct fault *fault;

	list_for_each_entry(fault, &faults, node)
		if (!strcmp(fault->name, name))
			return fault;
	return NULL;
}

int simhca_cmd_fault(struct args *args)
{
	struct fault *fault, rule = {
		.action = args_choice(args, "action", 0, action_names),
		.dir = args_choice(args, "dir", SIMHCA_TX, simhca_dir_names),
		.port = args_num(args, "port", 0, SIMHCA_PORTS),
		.data = args_num(args, "data", 0, 1),
		.class = args_num(args, "class", IB_MGMT_CLASS_CM, U8_MAX),
		.attr = args_num(args, "attr", 0, U16_MAX),
		.count = args_num(args, "count", U64_MAX, U64_MAX),
		.percent = args_num(args, "percent", 100, 100),
	};

	args_require(args, "name");
	args_require(args, "action");
	args_copy(args, "name", rule.name, sizeof(rule.name));
	args_copy(args, "dev", rule.dev, sizeof(rule.dev));
	if (rule.action == ACTION_REPEAT)
		rule.repeats = args_num(args, "times", 1, MAX_REPEATS);
	if (rule.action == ACTION_DELAY)
		rule.delay_ms = args_num(args, "ms", MAX_DELAY_MS, MAX_DELAY_MS);
	if (args_end(args) || (rule.action == ACTION_FAIL && rule.dir != SIMHCA_TX))
		return -EINVAL;
	if (find_fault(rule.name))
		return -EEXIST;

	fault = kmemdup(&rule, sizeof(rule), GFP_KERNEL);
	if (!fault)
		return -ENOMEM;
	mutex_lock(&simhca_lock);
	list_add_tail(&fault->node, &faults);
	mutex_unlock(&simhca_lock);
	return 0;
}

static void remove_faults(const struct fault *only)
{
	struct fault *fault, *next;

	mutex_lock(&simhca_lock);
	list_for_each_entry_safe(fault, next, &faults, node) {
		if (!only || fault == only) {
			list_del(&fault->node);
			kfree(fault);
		}
	}
	mutex_unlock(&simhca_lock);
}

int simhca_cmd_heal(struct args *args)
{
	const char *name = args_str(args, "name");
	struct fault *fault = name ? find_fault(name) : NULL;

	if (args_end(args))
		return -EINVAL;
	if (name && !fault)
		return -ENOENT;
	remove_faults(fault);
	return 0;
}

void simhca_faults_show(struct seq_file *m)
{
	struct fault *fault;

	list_for_each_entry(fault, &faults, node)
		seq_printf(m, "fault name=%s action=%s hits=%llu\n", fault->name,
			   action_names[fault->action], fault->hits);
}

void simhca_faults_exit(void)
{
	remove_faults(NULL);
}
