/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Modules, their parameters, notifiers and sysfs attributes. */
#ifndef SHIM_LINUX_MODULE_H
#define SHIM_LINUX_MODULE_H

#ifndef KBUILD_MODNAME
#define KBUILD_MODNAME		"test"
#endif

#define THIS_MODULE		NULL
#define MODULE_DESCRIPTION(text) static_assert(true)
#define EXPORT_SYMBOL		MODULE_DESCRIPTION
#define EXPORT_SYMBOL_GPL	MODULE_DESCRIPTION
#define MODULE_LICENSE		MODULE_DESCRIPTION
#define MODULE_VERSION		MODULE_DESCRIPTION
#define MODULE_PARM_DESC(name, text) MODULE_DESCRIPTION(text)

/* The linker makes an array of the pointers in each section. */
#define SHIM_REGISTER(section, type, ...) \
	static const void *const __UNIQUE_ID(entry) __used __section(section) = &(const type) { __VA_ARGS__ }

struct shim_module_call {
	const char *module;
	int (*init)(void);
	void (*exit)(void);
};

#define module_init(function) \
	SHIM_REGISTER("shim_calls", struct shim_module_call, KBUILD_MODNAME, .init = (function))
#define module_exit(function) \
	SHIM_REGISTER("shim_calls", struct shim_module_call, KBUILD_MODNAME, .exit = (function))

struct kernel_param {
	const char *name;
	int (*set)(const char *text, const struct kernel_param *param);
	void *arg;
	size_t size;		/* of one value */
	size_t room;		/* for this many, in an array */
	int *count;
};

int shim_param_set(const char *text, const struct kernel_param *param);
int param_set_uint_minmax(const char *text, const struct kernel_param *param, unsigned int low,
			  unsigned int high);
void kernel_param_lock(void *module);
void kernel_param_unlock(void *module);

#define module_param_call(name, set, get, place, mode) \
	SHIM_REGISTER("shim_params", struct kernel_param, #name, set, place, sizeof(*(place)))
#define module_param_named(name, variable, type, mode) \
	module_param_call(name, shim_param_set, NULL, &(variable), mode)
#define module_param(name, type, mode) module_param_named(name, name, type, mode)
#define module_param_array(name, type, count, mode)					\
	SHIM_REGISTER("shim_params", struct kernel_param, #name, shim_param_set, name,	\
		      sizeof(*(name)), ARRAY_SIZE(name), count)

#define NOTIFY_DONE		0
#define NOTIFY_OK		1
#define NOTIFY_STOP_MASK	0x8000
#define notifier_from_errno(err) ((err) ? NOTIFY_STOP_MASK : NOTIFY_OK)
#define SYS_RESTART		1

struct notifier_block {
	int (*notifier_call)(struct notifier_block *block, unsigned long event, void *info);
	struct notifier_block *next;
	int priority;
};

int register_reboot_notifier(struct notifier_block *block);
int unregister_reboot_notifier(struct notifier_block *block);

enum module_state { MODULE_STATE_COMING, MODULE_STATE_GOING };

/* One that a test pretends to load. It holds one function. */
struct module {
	const char *name;
	const void *code;
};

#define within_module(address, module) ((address) == (unsigned long)(module)->code)

int register_module_notifier(struct notifier_block *block);
int unregister_module_notifier(struct notifier_block *block);

struct attribute {
	const char *name;
	umode_t mode;
};

struct attribute_group {
	const char *name;
	struct attribute **attrs;
};

#define __ATTR(label, bits, reader, writer) \
	{ .attr = { #label, bits }, .show = (reader), .store = (writer) }

#endif
