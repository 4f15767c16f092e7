// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Module parameters. All can be changed while running, within their bounds. */
#include <linux/moduleparam.h>

#include "module.h"
#include "protocol/wire.h"

#define HOUR_US		(3600U * 1000000U)

u32 cep_hash_seed __read_mostly;

struct cep_policy cep_policy __read_mostly = CEP_DEFAULT_POLICY;

struct cep_settings cep_settings __read_mostly = {
	.backlog = 1024,
	.max_user_ceps = 262144,
	.max_kernel_orphans = 262144,
	.keepalive_us = 60 * 1000000,
};

#define BOUNDED_PARAM(name, variable, low, high, description)				\
	static int set_##name(const char *text, const struct kernel_param *param)	\
	{										\
		return param_set_uint_minmax(text, param, low, high);			\
	}										\
	module_param_call(name, set_##name, param_get_uint, &(variable), 0644);		\
	MODULE_PARM_DESC(name, description)

BOUNDED_PARAM(cm_retries, cep_policy.cm_retries, 0, CEP_CM_RETRIES_MAX,
	      "Default number of resends of each message");
BOUNDED_PARAM(connect_timeout_us, cep_policy.connect_timeout_us, 1000, HOUR_US,
	      "Default time for a connect, over all tries");
BOUNDED_PARAM(sidr_timeout_us, cep_policy.sidr_timeout_us, 1000, HOUR_US,
	      "Default time for a SIDR query, over all tries");
BOUNDED_PARAM(turnaround_min_us, cep_policy.turnaround_min_us, 1000, HOUR_US,
	      "Least time that an automatic MRA asks for");
BOUNDED_PARAM(turnaround_max_us, cep_policy.turnaround_max_us, 1000, HOUR_US,
	      "Most time that an automatic MRA asks for on account of past requests");
BOUNDED_PARAM(request_expiry_us, cep_policy.request_expiry_us, 1000, HOUR_US,
	      "Time after which a request that nobody answers is given up");
BOUNDED_PARAM(peer_wait_max_us, cep_policy.peer_wait_max_us, 1000, HOUR_US,
	      "Longest wait that a peer can impose on a native CEP or an orphan");
BOUNDED_PARAM(timewait_max_us, cep_policy.timewait_max_us, 1000, HOUR_US,
	      "Longest timewait");
BOUNDED_PARAM(resend_min_us, cep_policy.resend_min_us, 1000, 1000000,
	      "Least time between two sends of a message");
BOUNDED_PARAM(window, cep_policy.window, 1, 4096,
	      "Unanswered requests to one destination");
BOUNDED_PARAM(backlog, cep_settings.backlog, 1, CEP_BACKLOG_MAX,
	      "Default number of requests that may wait at a listener");
BOUNDED_PARAM(max_user_ceps, cep_settings.max_user_ceps, 1, INT_MAX,
	      "CEPs that a user without CAP_SYS_RESOURCE may hold");
BOUNDED_PARAM(max_kernel_orphans, cep_settings.max_kernel_orphans, 0, INT_MAX,
	      "CEPs of kernel consumers and ib_cm that may linger after their destruction");
BOUNDED_PARAM(keepalive_us, cep_settings.keepalive_us, CEP_KEEPALIVE_MIN_US, CEP_KEEPALIVE_MAX_US,
	      "Time to find a peer dead, for keepalive_ports and keepalive_services");

module_param_named(early_resend, cep_policy.early_resend, bool, 0644);
MODULE_PARM_DESC(early_resend, "Resend by the measured round trip, not only by the timeout");
module_param_named(reuse_qp, cep_settings.reuse_qp, bool, 0644);
MODULE_PARM_DESC(reuse_qp, "Let another CEP take a QP as soon as a disconnect begins");
