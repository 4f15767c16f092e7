// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Linked into cepctl: it runs as if root, and finds /sys, /proc and the trace in the
 * current directory. Its addresses are 192.0.2.2 on eth0 and 203.0.113.2 on ib0.
 */
#include <glob.h>
#include <ifaddrs.h>
#include <netinet/in.h>
#include <stdio.h>
#include <sys/klog.h>
#include <sys/stat.h>
#include <tracefs.h>
#include <unistd.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
typeof(fopen) __real_fopen, __wrap_fopen;
typeof(glob) __real_glob, __wrap_glob;
typeof(access) __real_access, __wrap_access;
typeof(geteuid) __wrap_geteuid;
typeof(stat) __real_stat, __wrap_stat;
typeof(klogctl) __wrap_klogctl;
typeof(getifaddrs) __wrap_getifaddrs;
typeof(freeifaddrs) __wrap_freeifaddrs;

FILE *__wrap_fopen(const char *path, const char *mode)
{
	return __real_fopen(path + (*path == '/'), mode);
}

int __wrap_glob(const char *pattern, int flags, int (*failed)(const char *, int), glob_t *found)
{
	return __real_glob(pattern + (*pattern == '/'), flags, failed, found);
}

int __wrap_access(const char *path, int mode)
{
	return __real_access(path + (*path == '/'), mode);
}

uid_t __wrap_geteuid(void)
{
	return 0;
}

int __wrap_stat(const char *path, struct stat *status)
{
	return __real_stat(path + (*path == '/'), status);
}

int __wrap_klogctl(int action, char *log, int size)
{
	return snprintf(log, size, "<6>eth0: up\n<4>ib_cep: ::ffff:192.0.2.9 asks for too large an MTU\n");
}

int __wrap_getifaddrs(struct ifaddrs **all)
{
	static struct sockaddr_in addresses[] = { { .sin_family = AF_INET }, { .sin_family = AF_INET } };
	static struct ifaddrs ib0 = { .ifa_name = "ib0", .ifa_addr = (struct sockaddr *)&addresses[1] };
	static struct ifaddrs eth0 = {
		.ifa_name = "eth0", .ifa_addr = (struct sockaddr *)addresses, .ifa_next = &ib0,
	};

	addresses[0].sin_addr.s_addr = htonl(0xc0000202);
	addresses[1].sin_addr.s_addr = htonl(0xcb007102);
	*all = &eth0;
	return 0;
}

void __wrap_freeifaddrs(struct ifaddrs *all)
{
}

/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

struct tracefs_instance *tracefs_instance_create(const char *name)
{
	static long instance;

	return (struct tracefs_instance *)&instance;
}

int tracefs_instance_destroy(struct tracefs_instance *instance)
{
	return 0;
}

void tracefs_instance_free(struct tracefs_instance *instance)
{
}

int tracefs_instances_walk(int (*callback)(const char *, void *), void *context)
{
	return 0;
}

int tracefs_instance_file_write(struct tracefs_instance *instance, const char *file, const char *str)
{
	return 0;
}

const char *tracefs_tracing_dir(void)
{
	return "/tracing";
}

const char *tracefs_instance_get_name(struct tracefs_instance *instance)
{
	return "watch";
}
