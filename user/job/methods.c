// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The registry of connection methods, and the services that it offers them. */
#include "job.h"
#include "method/method.h"

#define PRIORITY_MAX 100

static void add_method(struct cep_job *job, const struct cep_job_method *method)
{
	job->methods[job->method_count++] = (struct cep_job_host){ .job = job, .ops = *method };
}

void methods_init(struct cep_job *job)
{
	add_method(job, &cm_method);
	add_method(job, &ud_method);
	add_method(job, &oob_method);
	for (unsigned int i = 0; i < job->method_count; i++)
		job->methods[i].ops.context = job;
}

static int check_method(const struct cep_job *job, const struct cep_job_method *method)
{
	if (!method->name || !*method->name || strpbrk(method->name, ",: ") || !method->open ||
	    !method->query || !method->connect || !method->release || !method->close)
		return fail(-EINVAL, "the method lacks a plain name or a function");
	if (method->flags & ~CEP_JOB_METHOD_IN_BAND || method->reserved)
		return fail(-EINVAL, "method %s sets an unknown flag or a reserved field", method->name);
	if (method->index < CEP_JOB_METHOD_USER || method->index > UINT8_MAX ||
	    method->priority > PRIORITY_MAX)
		return fail(-EINVAL, "method %s: its index or priority is out of range",
			    method->name);
	for (unsigned int i = 0; i < job->method_count; i++)
		if (job->methods[i].ops.index == method->index ||
		    !strcasecmp(job->methods[i].ops.name, method->name))
			return fail(-EEXIST, "method %s: its name or index is taken", method->name);
	if (job->method_count == METHODS_MAX)
		return fail(-ENOSPC, "a job has at most %d methods", METHODS_MAX);
	return 0;
}

int cep_job_register_method(struct cep_job *job, const struct cep_job_method *method)
{
	struct cep_job_method copy;
	int err = copy_grown_in(&copy, method, flags) ?: job_enter_setup(job);

	if (err)
		return err;
	err = check_method(job, &copy);
	if (!err)
		add_method(job, &copy);
	return job_leave(job, err);
}

static int find_method(const struct cep_job *job, const char *setting, const char *name)
{
	char valid[ERROR_MAX] = "";

	for (unsigned int i = 0; i < job->method_count; i++) {
		if (!strcasecmp(job->methods[i].ops.name, name))
			return (int)i;
		list_append(valid, sizeof(valid), "%s", job->methods[i].ops.name);
	}
	return fail(-EINVAL, "%s: there is no method %.40s; there are %s", setting, name, valid);
}

/* Returns a bit for each method of a list, and applies priorities such as "ud:90". */
static int read_list(struct cep_job *job, const char *setting, const char *list)
{
	char names[SETTING_TEXT_MAX], *rest = names, *name;
	int listed = 0;

	memcpy(names, list, sizeof(names));
	while ((name = strtok_r(rest, ", ", &rest))) {
		int priority, i;

		if (settings_split_item(name, 0, PRIORITY_MAX, &priority))
			return fail(-EINVAL, "%s: the priority of %s must be 0 to %d", setting,
				    name, PRIORITY_MAX);
		i = find_method(job, setting, name);
		if (i < 0)
			return i;
		if (priority != UNSET)
			job->methods[i].ops.priority = priority;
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
	env_log(&host->job->env, LOG_INFO, "no method %s: %s", host->ops.name, reason);
	list_append(reasons, ERROR_MAX, "%s (%s)", host->ops.name, reason);
	return 0;
}

static int open_method(struct cep_job_host *host, char reasons[ERROR_MAX])
{
	struct cep_job *job = host->job;
	int err;

	set_last_error("%s", "");
	err = host->ops.open(host->ops.context, host, &host->state);
	if (err)
		return note_failure(host, err, reasons);
	host->open = true;
	for (unsigned int i = 0; i < job->fabric.port_count && !err; i++) {
		struct record_port *port = &job->fabric.record.ports[i];
		struct record_method *offer = &port->methods[port->method_count];
		int len;

		if (!port->probe_qpn)
			continue;
		len = host->ops.query(host->state, &job->fabric.ports[i].pub, offer->address);
		/* A port that only stands by is no reason to fail. */
		if (len < 0 && i >= job->fabric.rail_count)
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

int methods_open(struct cep_job *job)
{
	int excluded = read_list(job, "exclude_methods", job->env.settings.exclude_methods);
	int included = excluded < 0 ? excluded : read_list(job, "methods", job->env.settings.methods);
	char reasons[ERROR_MAX] = "";
	int err = MIN(included, 0);

	for (unsigned int i = 0; i < job->method_count && !err; i++)
		if ((included ?: ~excluded) & 1 << i)
			err = open_method(&job->methods[i], reasons);
	for (unsigned int i = 0; i < job->fabric.rail_count && !err; i++)
		if (!job->fabric.record.ports[i].method_count)
			err = fail(-EPROTONOSUPPORT, "%s port %u has no connection method: %s",
				   device_name(job->fabric.ports[i].pub.context),
				   job->fabric.ports[i].pub.port_num,
				   *reasons ? reasons : "exclude_methods lists them all");
	return err;
}

void methods_close(struct cep_job *job)
{
	for (unsigned int i = 0; i < job->method_count; i++)
		if (job->methods[i].open)
			job->methods[i].ops.close(job->methods[i].state);
}

struct cep_job_host *method_by_index(struct cep_job *job, unsigned int index)
{
	struct cep_job_host *host = job->methods;

	while (host->ops.index != index)
		host++;
	return host;
}

int cep_job_host_source(struct cep_job_host *host, unsigned int address_id,
			struct cep_job_port *port)
{
	struct cep_job_port source;
	int err = source_get(&host->job->fabric.sources, address_id, &source);

	return err ?: copy_out(port, &source);
}

int cep_job_host_watch(struct cep_job_host *host, int fd, void (*readable)(void *arg), void *arg)
{
	return loop_watch(&host->job->env.loop, fd, readable, arg);
}

struct cep_job_timer *cep_job_timer_create(struct cep_job_host *host,
					   void (*expired)(void *arg), void *arg)
{
	struct cep_job_timer *timer = malloc(sizeof(*timer));

	if (timer)
		timer_init(timer, &host->job->env.loop, expired, arg);
	return timer;
}
