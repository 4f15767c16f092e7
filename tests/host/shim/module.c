// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Loading and unloading modules, their parameters, and notifier chains. */
#include <stdlib.h>

#include "internal.h"

static DEFINE_MUTEX(param_mutex);
static struct notifier_block *reboot_chain, *module_chain;
static int modules_loaded;

static const struct shim_module_call *find_call(const char *module, bool init)
{
	const struct shim_module_call *const *call;

	for (call = __start_shim_calls; call < __stop_shim_calls; call++)
		if (!strcmp((*call)->module, module) && !!(*call)->init == init)
			return *call;
	shim_fail("there is no module %s", module);
}

int shim_insmod(const char *module)
{
	int err = find_call(module, true)->init();

	modules_loaded += !err;
	return err;
}

void shim_rmmod(const char *module)
{
	find_call(module, false)->exit();
	modules_loaded--;
}

void shim_check_unloaded(void)
{
	if (modules_loaded)
		shim_fail("a module is still loaded");
}

int param_set_uint_minmax(const char *text, const struct kernel_param *param, unsigned int low,
			  unsigned int high)
{
	u64 value = strtoull(text, NULL, 0);

	return value < low || value > high ? -EINVAL : shim_param_set(text, param);
}

static void *low_bytes(u64 *value, size_t size)
{
	return (char *)value + (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? sizeof(*value) - size : 0);
}

/* Numbers, with commas in an array. */
int shim_param_set(const char *text, const struct kernel_param *param)
{
	size_t count = 0;
	char *rest;

	do {
		u64 value = strtoull(text, &rest, 0);

		if (rest == text || (*rest && *rest != ',') || count == (param->room ?: 1))
			return -EINVAL;
		memcpy((char *)param->arg + count++ * param->size, low_bytes(&value, param->size),
		       param->size);
		text = rest + 1;
	} while (*rest);
	if (param->count)
		*param->count = count;
	return 0;
}

void kernel_param_lock(void *module)
{
	mutex_lock(&param_mutex);
}

void kernel_param_unlock(void *module)
{
	mutex_unlock(&param_mutex);
}

static const struct kernel_param *find_param(const char *name)
{
	const struct kernel_param *const *at;

	for (at = __start_shim_params; at < __stop_shim_params; at++)
		if (!strcmp((*at)->name, name))
			return *at;
	shim_fail("there is no parameter %s", name);
}

int shim_set_param(const char *name, const char *value)
{
	const struct kernel_param *param = find_param(name);
	int err;

	mutex_lock(&param_mutex);
	err = param->set(value, param);
	mutex_unlock(&param_mutex);
	return err;
}

int shim_set_number(const char *name, u64 value)
{
	char text[24];

	__builtin_snprintf(text, sizeof(text), "%llu", value);
	return shim_set_param(name, text);
}

u64 shim_get_number(const char *name)
{
	const struct kernel_param *param = find_param(name);
	u64 value = 0;

	memcpy(low_bytes(&value, param->size), param->arg, param->size);
	return value;
}

void shim_notifier_add(struct notifier_block **chain, struct notifier_block *block)
{
	while (*chain && (*chain)->priority >= block->priority)
		chain = &(*chain)->next;
	block->next = *chain;
	*chain = block;
	shim_registrations++;
}

/* The caller waits for those who may be calling the chain. */
void shim_notifier_remove(struct notifier_block **chain, struct notifier_block *block)
{
	for (; *chain != block; chain = &(*chain)->next)
		if (!*chain)
			shim_fail("a notifier is unregistered twice");
	*chain = block->next;
	shim_registrations--;
}

void shim_notify(struct notifier_block *const *chain, unsigned long event, void *info)
{
	for (struct notifier_block *block = *chain; block; block = block->next)
		block->notifier_call(block, event, info);
}

static DEFINE_MUTEX(reboot_mutex);

int register_reboot_notifier(struct notifier_block *block)
{
	shim_notifier_add(&reboot_chain, block);
	return 0;
}

int unregister_reboot_notifier(struct notifier_block *block)
{
	mutex_lock(&reboot_mutex);
	shim_notifier_remove(&reboot_chain, block);
	mutex_unlock(&reboot_mutex);
	return 0;
}

void shim_reboot(void)
{
	mutex_lock(&reboot_mutex);
	shim_notify(&reboot_chain, SYS_RESTART, NULL);
	mutex_unlock(&reboot_mutex);
}

int register_module_notifier(struct notifier_block *block)
{
	shim_notifier_add(&module_chain, block);
	return 0;
}

int unregister_module_notifier(struct notifier_block *block)
{
	shim_notifier_remove(&module_chain, block);
	return 0;
}

void shim_pretend_module(struct module *module, enum module_state state)
{
	shim_notify(&module_chain, state, module);
}
