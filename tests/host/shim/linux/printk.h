/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The log, strings, and warnings, each of which fails the run. */
#ifndef SHIM_LINUX_PRINTK_H
#define SHIM_LINUX_PRINTK_H

__noreturn __printf(1, 2) void shim_fail(const char *format, ...);
__printf(1, 2) void shim_log(const char *format, ...);
__printf(3, 4) int shim_snprintf(char *text, size_t size, const char *format, ...);
ssize_t shim_strscpy(char *to, const char *from, size_t size);

static inline bool shim_warn(bool truth, const char *where)
{
	if (truth)
		shim_fail("WARNING at %s", where);
	return false;
}

#define WARN_ON(truth)		shim_warn(truth, SHIM_HERE)
#define WARN_ON_ONCE		WARN_ON
#define WARN(truth, ...)	WARN_ON(truth)
#define WARN_ONCE		WARN

#define pr_err			shim_log
#define pr_warn			shim_log
#define pr_info			shim_log
#define pr_warn_once		shim_log
#define pr_err_ratelimited	shim_log
#define pr_warn_ratelimited	shim_log
#define dev_err(dev, ...)	((void)(dev), shim_log(__VA_ARGS__))
#define dev_warn		dev_err
#define dev_info		dev_err
#define dev_warn_once		dev_err
#define dev_err_ratelimited	dev_err
#define dev_warn_ratelimited	dev_err

#define sysfs_emit(text, ...)	shim_snprintf(text, PAGE_SIZE, __VA_ARGS__)
#define shim_copy_string(to, from, size, ...) shim_strscpy(to, from, size)
#define strscpy_pad(to, from, size) shim_strscpy(memset(to, 0, size), from, size)
#define strscpy(to, from, ...)	shim_copy_string(to, from, ##__VA_ARGS__, sizeof(to))

/* Only the modules get the kernel's %p extensions under this name. */
#ifdef MODULE
#define snprintf		shim_snprintf
#endif

#endif
