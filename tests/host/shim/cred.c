// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Processes, as far as they lend a task credentials, a namespace, a PID and a memory cgroup. */
#include "internal.h"

/* Allocated apart and counted, so that a reference that is never dropped is a leak. */
struct pid {
	refcount_t refs;
	pid_t number;
};

struct mem_cgroup {
	refcount_t refs;
};

struct mm_struct {
	struct mem_cgroup *memcg;
};

struct process {
	struct task_struct task;
	struct cred cred;
	struct nsproxy nsproxy;
	struct mm_struct mm;
	struct pid *pid;
};

struct user_namespace init_user_ns;

static struct pid root_pid = { REFCOUNT_INIT(1), 1 };
static struct process root = {
	.task = { "root", 0, &root.task, &root.cred, &root.nsproxy, &root.mm },
	.cred = { .capabilities = U64_MAX, .user_ns = &init_user_ns },
	.nsproxy = { &init_net },
	.pid = &root_pid,
};

static pid_t last_pid = 1;

/* The capabilities count in the user namespace that owns @net. */
struct task_struct *shim_process_create(u32 uid, u64 capabilities, struct net *net)
{
	struct process *process = shim_zalloc(sizeof(*process));

	*process = (struct process){
		.task = { "program", ktime_get_ns(), &process->task, &process->cred,
			  &process->nsproxy, &process->mm },
		.cred = { { uid }, capabilities, net->user_ns },
		.nsproxy = { get_net(net) },
		.mm.memcg = shim_zalloc(sizeof(struct mem_cgroup)),
		.pid = shim_zalloc(sizeof(struct pid)),
	};
	refcount_set(&process->mm.memcg->refs, 1);
	*process->pid = (struct pid){ REFCOUNT_INIT(1), ++last_pid };
	return &process->task;
}

void shim_process_enter(struct task_struct *process)
{
	memcpy(current, process ?: &root.task, offsetof(struct task_struct, name));
}

void shim_process_exit(struct task_struct *task)
{
	struct process *process = container_of(task, struct process, task);

	if (current->group_leader == task)
		shim_process_enter(NULL);
	put_net(process->nsproxy.net_ns);
	mem_cgroup_put(process->mm.memcg);
	put_pid(process->pid);
	kfree(process);
}

bool ns_capable(const struct user_namespace *ns, int capability)
{
	while (ns && ns != current->cred->user_ns)
		ns = ns->parent;
	return ns && current->cred->capabilities & BIT_ULL(capability);
}

struct pid *task_tgid(struct task_struct *task)
{
	return container_of(task->group_leader, struct process, task)->pid;
}

struct pid *get_pid(struct pid *pid)
{
	if (pid)
		refcount_inc(&pid->refs);
	return pid;
}

void put_pid(struct pid *pid)
{
	if (pid && refcount_dec_and_test(&pid->refs))
		kfree(pid);
}

pid_t pid_vnr(struct pid *pid)
{
	return pid ? pid->number : 0;
}

struct mem_cgroup *get_mem_cgroup_from_mm(struct mm_struct *mm)
{
	if (mm->memcg)
		refcount_inc(&mm->memcg->refs);
	return mm->memcg;
}

void mem_cgroup_put(struct mem_cgroup *memcg)
{
	if (memcg && refcount_dec_and_test(&memcg->refs))
		kfree(memcg);
}

struct mem_cgroup *set_active_memcg(struct mem_cgroup *memcg)
{
	WARN_ON(memcg && (int)refcount_read(&memcg->refs) <= 0);
	swap(current->active_memcg, memcg);
	return memcg;
}
