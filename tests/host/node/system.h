/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What a node offers its programs. The calls return a negative errno, as the kernel does. */
#ifndef NODE_SYSTEM_H
#define NODE_SYSTEM_H

#include <stddef.h>
#include <stdint.h>

/* Far above the host's own descriptors. */
#define NODE_FIRST_FD	(1 << 20)

int node_open(int flags);
int node_close(int fd);
int node_ioctl(int fd, unsigned int request, void *argument);
int node_read(int fd, void *buffer, size_t size);
int node_poll(int fd, uint64_t timeout_us);
uint64_t node_now_us(void);
void node_handle(int signal, void (*handler)(int signal));
void node_pause(void);
char *node_read_line(void);		/* for free(); NULL at the end */
void node_print(const char *text);
uint32_t node_create_qp(uint32_t device);
void node_destroy_qp(uint32_t qpn);

#endif
