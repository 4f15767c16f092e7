/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef JOB_BASE_SETTINGS_H
#define JOB_BASE_SETTINGS_H

#include <infiniband/cep_job_method.h>

/* Of rails. With those that stand by, a rank has up to PORTS_MAX ports and adapters. */
#define ADAPTERS_MAX 4
#define PORTS_PER_ADAPTER_MAX 2
#define RAILS_MAX (ADAPTERS_MAX * PORTS_PER_ADAPTER_MAX)
#define PORTS_MAX CEP_JOB_PORTS_MAX
#define QPS_PER_PORT_MAX 4
#define SEND_DEPTH_MAX 16384
#define SL_MAX 15
#define SETTING_TEXT_MAX 256

#define UNSET (-1)
#define SL_FROM_SA (-2)

enum { SWITCH_OFF, SWITCH_ON, SWITCH_AUTO };
enum { BY_LID, BY_GID, BY_IP };
enum { LAUNCHER_PMIX, LAUNCHER_PMI1 };
enum log_level { LOG_QUIET, LOG_WARN, LOG_INFO, LOG_DEBUG };

/* Times are in milliseconds. Documentation/job-settings.md describes each field. */
struct settings {
	char devices[SETTING_TEXT_MAX];
	char network[SETTING_TEXT_MAX];
	int adapters, ports, port, qps_per_port;
	int link_layer, addressing, gid_type, gid_index, pkey, numa_distance;
	int mtu, traffic_class, sl;
	int xrc, srq, blocking;
	char xrc_dir[SETTING_TEXT_MAX];
	int cq_depth, srq_depth, send_depth, recv_depth, send_sge, recv_sge, read_depth;
	int ack_timeout, retry_count, rnr_retry, rnr_timer;
	int message_size, send_buffers, queue_limit, inbox_limit;
	int copy_limit, pin_limit, shared_memory;
	char methods[SETTING_TEXT_MAX];
	char exclude_methods[SETTING_TEXT_MAX];
	int eager, eager_threshold, gather, launcher, ud_buffers;
	int connect_timeout, resend, keepalive, barrier_timeout;
	int verbose;
};

/* Defaults, then the environment, then the "name=value" words of @options. */
int settings_load(struct settings *settings, const char *options);
/* Returns a "CEP_JOB_NAME=value" of the environment that names no setting, or NULL. */
const char *settings_stray_variable(void);
/* Splits "name" or "name:number" in place; the number is UNSET if absent. */
int settings_split_item(char *item, int min, int max, int *number);

#endif
