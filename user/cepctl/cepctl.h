/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef CEPCTL_H
#define CEPCTL_H

#include <argp.h>
#include <err.h>
#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <infiniband/cep.h>

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof(*(array)))
#define EXIT_USAGE		2
#define SECOND_US		1000000ULL

/* Each takes the arguments after the command's name, and returns the exit status. */
int cmd_doctor(int argc, char **argv);
int cmd_history(int argc, char **argv);
int cmd_kill(int argc, char **argv);
int cmd_list(int argc, char **argv);
int cmd_ping(int argc, char **argv);
int cmd_ports(int argc, char **argv);
int cmd_probe(int argc, char **argv);
int cmd_report(int argc, char **argv);
int cmd_stats(int argc, char **argv);
int cmd_switch(int argc, char **argv);
int cmd_watch(int argc, char **argv);

/* arguments.c: what people type. A bad value ends the program with EXIT_USAGE. */
uint64_t parse_number(struct argp_state *state, const char *what, const char *text,
		      uint64_t min, uint64_t max);
bool read_service(const char *text, uint64_t *id);
uint64_t parse_service(struct argp_state *state, const char *text);
size_t parse_hosts(const char *host, struct cep_addr *addrs, size_t max_addrs);
struct cep_addr parse_host(const char *host);
bool names_host(const struct cep_addr *addr);
bool host_matches(const struct cep_addr *wanted, const struct cep_addr *addr);
bool same_name(const char *typed, const char *name);

struct port_name {
	char device[IBV_SYSFS_NAME_MAX];	/* empty for any */
	uint8_t port;				/* zero for any */
};

void parse_port_name(struct argp_state *state, const char *text, struct port_name *name);

/* times.c, likewise. */
uint64_t parse_time_us(struct argp_state *state, const char *what, const char *text);
uint64_t parse_moment_us(struct argp_state *state, const char *text);

/* cm.c: the kernel's CM and its ports. Failures end the program, with the reason. */
struct port_list {
	struct cep_port_details *ports;
	size_t count;
};

struct cep_channel *open_channel(unsigned int flags);
struct port_list read_ports(struct cep_channel *channel, const struct port_name *only);
const char *device_name(const struct port_list *list, uint32_t device);
uint32_t find_device(struct cep_channel *channel, const struct port_name *name);
bool port_matches(const struct port_name *name, const char *device, unsigned int port);
bool has_sa(const struct cep_port_info *port);
const char *command_error(int error);
const char *dump_error(int error);

/* process.c */
extern atomic_int interrupted;

void catch_interrupts(void);
void cancel_on_interrupt(struct cep_channel *channel, uint32_t cep);
uint64_t now_us(void);
uint64_t epoch_us(void);
void *must(void *allocated);
void *grow(void *array, size_t count, size_t item_size);

#endif
