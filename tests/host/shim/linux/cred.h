/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Users, capabilities, process IDs and memory cgroups. */
#ifndef SHIM_LINUX_CRED_H
#define SHIM_LINUX_CRED_H

#define CAP_NET_BIND_SERVICE	10
#define CAP_NET_ADMIN		12
#define CAP_NET_RAW		13
#define CAP_SYS_ADMIN		21
#define CAP_SYS_RESOURCE	24

typedef struct { u32 val; } kuid_t;

struct user_namespace {
	struct user_namespace *parent;
};

struct cred {
	kuid_t euid;
	u64 capabilities;
	struct user_namespace *user_ns;
};

struct nsproxy {
	struct net *net_ns;
};

extern struct user_namespace init_user_ns;

#define GLOBAL_ROOT_UID		((kuid_t){ 0 })
#define __kuid_val(uid)		((uid).val)
#define uid_eq(a, b)		((a).val == (b).val)
#define from_kuid_munged(ns, uid) __kuid_val(uid)
#define task_cred_xxx(task, member) ((task)->cred->member)
#define task_euid(task)		task_cred_xxx(task, euid)
#define current_euid()		task_euid(current)
#define current_user_ns()	task_cred_xxx(current, user_ns)

bool ns_capable(const struct user_namespace *ns, int capability);
#define ns_capable_noaudit	ns_capable
#define capable(capability)	ns_capable(&init_user_ns, capability)

struct pid *task_tgid(struct task_struct *task);
struct pid *get_pid(struct pid *pid);
void put_pid(struct pid *pid);
pid_t pid_vnr(struct pid *pid);
#define task_tgid_nr(task)	pid_vnr(task_tgid(task))

struct mem_cgroup *get_mem_cgroup_from_mm(struct mm_struct *mm);
void mem_cgroup_put(struct mem_cgroup *memcg);
struct mem_cgroup *set_active_memcg(struct mem_cgroup *memcg);

#endif
