// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What a runtime may supply between open and start. */
#include "api/job.h"

int cep_job_set_hooks(struct cep_job *job, const struct cep_job_hooks *hooks)
{
	struct cep_job_hooks copy;
	int err = copy_in(&copy, hooks) ?: check_reserved(copy.reserved) ?: job_enter_setup(job);

	if (err)
		return err;
	job->env.hooks = copy;
	return job_leave(job, 0);
}

int cep_job_set_receiver(struct cep_job *job, const struct cep_job_receiver *receiver)
{
	struct cep_job_receiver copy;
	int err = copy_in(&copy, receiver) ?: check_reserved(copy.reserved);

	if (err)
		return err;
	if (!copy.received || !copy.completed || job->env.wiring_only)
		return fail(-EINVAL, "the receiver needs both callbacks, and a job with messages");
	err = job_enter_setup(job);
	if (err)
		return err;
	job->env.receiver = copy;
	return job_leave(job, 0);
}

int cep_job_set_channel(struct cep_job *job, const struct cep_job_channel *channel)
{
	struct cep_job_channel copy;
	int err = copy_in(&copy, channel) ?: check_reserved(copy.reserved);

	if (err)
		return err;
	if (copy.fd < 0 || !copy.send || !copy.receive || !copy.address_len ||
	    copy.address_len > sizeof(copy.address))
		return fail(-EINVAL,
			    "the channel needs a descriptor, both callbacks and an address");
	err = job_enter_setup(job);
	if (err)
		return err;
	manager_of(job)->registry.channel = copy;
	return job_leave(job, 0);
}

int cep_job_register_method(struct cep_job *job, const struct cep_job_method *method)
{
	struct cep_job_method copy;

	return copy_grown_in(&copy, method, flags) ?: job_enter_setup(job) ?:
	       job_leave(job, registry_add(&manager_of(job)->registry, &copy));
}
