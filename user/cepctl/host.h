/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What sysfs and the module tree say, whichever CM is loaded. */
#ifndef CEPCTL_HOST_H
#define CEPCTL_HOST_H

#include <glob.h>
#include <libkmod.h>

#include "output.h"

/* sysfs.c */
struct text read_line(const char *format, ...) __attribute__((format(printf, 1, 2)));
glob_t find_paths(const char *format, ...) __attribute__((format(printf, 1, 2)));
struct text path_part(const char *path, unsigned int index);

struct host_port {
	struct text path;
	struct text device;
	unsigned int number;
	bool roce;
	struct text state;
	/* "ours", "stock", "other" or "none" */
	const char *owner;
	/* As ib_cep sees the port; zero where it does not. */
	struct cep_port_info info;
};

struct port_address {
	struct text address;
	const char *kind;
	struct text interface;
	int gid_index;		/* negative for what is not a GID */
	bool routable;
	bool foreign;		/* of another network namespace */
};

/* The caller frees the arrays. */
size_t host_ports(struct host_port **ports);
size_t port_addresses(const struct host_port *port, struct port_address **addresses, size_t *foreign);

/* subnet.c */
#define PKEY_FULL_MEMBER	0x8000
#define PKEY_BASE		0x7fff
#define PKEYS_MAX		128
/* An answer that takes longer is worth a word. */
#define SLOW_SA_US		SECOND_US

struct ipoib_interface {
	struct text name;
	uint16_t pkey;
};

struct trouble {
	struct text what;
	struct text fix;
};

/* The caller frees the array. */
size_t ipoib_interfaces(const struct host_port *port, struct ipoib_interface **interfaces);
size_t port_pkeys(const struct host_port *port, uint16_t pkeys[PKEYS_MAX]);
bool has_partition(const uint16_t *pkeys, size_t count, uint16_t pkey);
struct text pkeys_text(const uint16_t *pkeys, size_t count);
bool awaits_subnet_manager(const struct host_port *port);
struct trouble link_trouble(const struct host_port *port, const char *interface);

/* modules.c */
#define MODULE_LOADED(name)	(*read_line("/sys/module/%s/initstate", name).s)

bool our_ib_cm_loaded(void);
bool stock_ib_cm_loaded(void);
struct kmod_module *find_module(const char *name);
bool module_installed(const char *name);
bool loader_installed(void);
struct text installed_field(const char *module, const char *field);
bool older_than_cepctl(void);
bool newer_installed(void);
bool built_for_another_stack(void);
bool blacklisted(void);

#endif
