/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* One host of a scenario, over the shim. tests/host/node.py is the other end. */
#ifndef NODE_NODE_H
#define NODE_NODE_H

#include <setjmp.h>

#include "shim/rdma.h"

#define NODE_JOBS	64

/* One run of a program. Each has its own copy of the shared object, and so its own data. */
struct job {
	struct task_struct *task;	/* NULL unless it runs */
	struct task_struct *process;
	char *command;
	char input[8192];		/* what it has yet to read */
	u32 pending;			/* signals, by number */
	bool input_closed;
	struct xarray files, qps;
	jmp_buf leave;			/* for a fatal signal */
	int status;

	void (*handlers[32])(int number);
};

/* A command takes its arguments one by one. Bytes are in hexadecimal, in both directions. */
char *word(void);
u64 number(void);
size_t bytes(void *to, size_t room);
void print_bytes(const void *from, size_t size);

/* network.c */
void network_init(void);
void network_exit(void);
struct shim_device *network_device(u32 id);
int do_interface(void);
int do_station(void);
int do_plug(void);
int do_unplug(void);
int do_packet(void);

/* job.c */
struct job *job_current(void);
void job_print(const char *text);
void job_take_signals(void);
void job_wait(void);
int do_start(void);
int do_input(void);
int do_signal(void);

#endif
