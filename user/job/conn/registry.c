// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <stdio.h>

#include "base/abi.h"
#include "conn/registry.h"

#define PRIORITY_MAX 100

static void add_method(struct registry *registry, const struct cep_job_method *method,
		       void *context)
{
	struct cep_job_host *host = &registry->methods[registry->count++];

	*host = (struct cep_job_host){ .registry = registry, .ops = *method };
	host->ops.context = context;
}

void registry_init(struct registry *registry, struct env *env, struct fabric *fabric)
{
	registry->fabric = fabric;
	add_method(registry, &cm_method, &registry->cm);
	add_method(registry, &ud_method, &env->settings.ud_buffers);
	add_method(registry, &oob_method, &registry->channel);
}

static int check_method(const struct registry *registry, const struct cep_job_method *method)
{
	if (!method->name || !*method->name || strpbrk(method->name, ",: ") || !method->open ||
	    !method->query || !method->connect || !method->release || !method->close)
		return fail(-EINVAL, "the method lacks a plain name or a function");
	if (method->flags & ~(CEP_JOB_METHOD_IN_BAND | CEP_JOB_METHOD_ASKS_SA) || method->reserved)
		return fail(-EINVAL, "method %s sets an unknown flag or a reserved field",
			    method->name);
	if (method->index < CEP_JOB_METHOD_USER || method->index > UINT8_MAX ||
	    method->priority > PRIORITY_MAX)
		return fail(-EINVAL, "method %s: its index or priority is out of range",
			    method->name);
	for (unsigned int i = 0; i < registry->count; i++)
		if (registry->methods[i].ops.index == method->index ||
		    !strcasecmp(registry->methods[i].ops.name, method->name))
			return fail(-EEXIST, "method %s: its name or index is taken", method->name);
	if (registry->count == METHODS_MAX)
		return fail(-ENOSPC, "a job has at most %d methods", METHODS_MAX);
	return 0;
}

int registry_add(struct registry *registry, const struct cep_job_method *method)
{
	int err = check_method(registry, method);

	if (!err)
		add_method(registry, method, method->context);
	return err;
}

static int find_method(const struct registry *registry, const char *setting, const char *name)
{
	char valid[ERROR_MAX] = "";

	for (unsigned int i = 0; i < registry->count; i++) {
		if (!strcasecmp(registry->methods[i].ops.name, name))
			return (int)i;
		list_append(valid, sizeof(valid), "%s", registry->methods[i].ops.name);
	}
	return fail(-EINVAL, "%s: there is no method %.40s; there are %s", setting, name, valid);
}

/* Returns a bit for each method of a list, and applies priorities such as "ud:90". */
static int read_list(struct registry *registry, const char *setting, const char *list)
{
	char names[SETTING_TEXT_MAX], *rest = names, *name;
	int listed = 0;

	memcpy(names, list, sizeof(names));
	while ((name = strtok_r(rest, ", ", &rest))) {
		int priority, i;

		if (settings_split_item(name, 0, PRIORITY_MAX, &priority))
			return fail(-EINVAL, "%s: the priority of %s must be 0 to %d", setting,
				    name, PRIORITY_MAX);
		i = find_method(registry, setting, name);
		if (i < 0)
			return i;
		if (priority != UNSET)
			registry->methods[i].ops.priority = priority;
		listed |= 1 << i;
	}
	return listed;
}

/* Collects why methods are unsupported in @reasons, and passes other errors on. */
static int note_failure(struct cep_job_host *host, int err, char reasons[ERROR_MAX])
{
	const char *reason = *cep_job_last_error() ? cep_job_last_error() : strerror(-err);

	if (err != -EOPNOTSUPP)
		return fail(err, "method %s: %s", host->ops.name, reason);
	env_log(host->registry->fabric->env, LOG_INFO, "no method %s: %s", host->ops.name, reason);
	list_append(reasons, ERROR_MAX, "%s (%s)", host->ops.name, reason);
	return 0;
}

static int open_method(struct cep_job_host *host, char reasons[ERROR_MAX])
{
	struct fabric *fabric = host->registry->fabric;
	int err;

	set_last_error("%s", "");
	err = host->ops.open(host->ops.context, host, &host->state);
	if (err)
		return note_failure(host, err, reasons);
	host->open = true;
	for (unsigned int i = 0; i < fabric->port_count && !err; i++) {
		struct record_port *port = &fabric->record.ports[i];
		struct record_method *offer = &port->methods[port->method_count];
		int len;

		if (!port->probe_qpn)
			continue;
		len = host->ops.query(host->state, &fabric->ports[i].pub, offer->address);
		/* A port that only stands by is no reason to fail. */
		if (len < 0 && i >= fabric->rail_count)
			len = -EOPNOTSUPP;
		if (len < 0 || len > CEP_JOB_ADDRESS_MAX) {
			err = note_failure(host, len < 0 ? len : -EMSGSIZE, reasons);
			continue;
		}
		offer->index = host->ops.index;
		offer->priority = host->ops.priority;
		offer->address_len = len;
		port->method_count++;
	}
	return err;
}

/* As long as the library's own probe of an idle connection may take to fail. */
static uint64_t kernel_keepalive_us(const struct settings *settings)
{
	uint64_t ms = 2ULL * settings->keepalive + (settings->retry_count + 1ULL) * settings->ack_timeout;

	return settings->keepalive ? MAX(MIN(ms * 1000, CEP_KEEPALIVE_MAX_US), CEP_KEEPALIVE_MIN_US) : 0;
}

static void prepare_cm_settings(struct cm_settings *cm, const struct fabric *fabric)
{
	const struct env *env = fabric->env;
	int addressing = env->settings.addressing;
	int room = CEP_LABEL_SIZE - 1 - snprintf(NULL, 0, "job  rank %u", env->rank);
	char label[sizeof(env->job_name) + CEP_LABEL_SIZE];

	/* cepctl reads this form. */
	snprintf(label, sizeof(label), "job %.*s rank %u", room, env->job_name, env->rank);
	memcpy(cm->label, label, strlen(label) + 1);
	cm->keepalive_us = kernel_keepalive_us(&env->settings);
	cm->by_lid = addressing == UNSET || addressing == BY_LID;
	cm->by_gid = addressing == UNSET || addressing == BY_GID;
	for (unsigned int i = 0; i < fabric->port_count; i++)
		cm->ips[i] = fabric->sources.addresses[fabric->ports[i].pub.address_id].ipoib_ip;
}

int registry_open(struct registry *registry)
{
	const struct fabric *fabric = registry->fabric;
	const struct settings *settings = &fabric->env->settings;
	int excluded = read_list(registry, "exclude_methods", settings->exclude_methods);
	int included = excluded < 0 ? excluded : read_list(registry, "methods", settings->methods);
	char reasons[ERROR_MAX] = "";
	int err = MIN(included, 0);

	prepare_cm_settings(&registry->cm, fabric);
	for (unsigned int i = 0; i < registry->count && !err; i++) {
		/* A name has room for one. */
		if (fabric->env->standalone && fabric->record.ports->method_count)
			break;
		if ((included ?: ~excluded) & 1 << i)
			err = open_method(&registry->methods[i], reasons);
	}
	for (unsigned int i = 0; i < fabric->rail_count && !err; i++)
		if (!fabric->record.ports[i].method_count)
			err = fail(-EPROTONOSUPPORT, "%s port %u has no connection method: %s",
				   device_name(fabric->ports[i].pub.context),
				   fabric->ports[i].pub.port_num,
				   *reasons ? reasons : "exclude_methods lists them all");
	return err;
}

void registry_close(struct registry *registry)
{
	for (unsigned int i = 0; i < registry->count; i++)
		if (registry->methods[i].open)
			registry->methods[i].ops.close(registry->methods[i].state);
}

struct cep_job_host *registry_find(struct registry *registry, unsigned int index)
{
	struct cep_job_host *host = registry->methods;

	while (host->ops.index != index)
		host++;
	return host;
}

int cep_job_host_source(struct cep_job_host *host, unsigned int address_id,
			struct cep_job_port *port)
{
	struct cep_job_port source;
	int err = source_get(&host->registry->fabric->sources, address_id, &source);

	return err ?: copy_out(port, &source);
}

int cep_job_host_watch(struct cep_job_host *host, int fd, void (*readable)(void *arg), void *arg)
{
	return loop_watch(&host->registry->fabric->env->loop, fd, readable, arg);
}

struct cep_job_timer *cep_job_timer_create(struct cep_job_host *host,
					   void (*expired)(void *arg), void *arg)
{
	struct cep_job_timer *timer = malloc(sizeof(*timer));

	if (timer)
		timer_init(timer, &host->registry->fabric->env->loop, expired, arg);
	return timer;
}
