/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Two ranks of a node share a ring for each direction, and a socket. A rank that is about
 * to sleep arms the pipe, and the other then rings through the socket, which also tells
 * each of the other's death. Whatever the peer can write is checked before use.
 */
#ifndef JOB_CONN_PIPE_H
#define JOB_CONN_PIPE_H

#include <bsd/sys/queue.h>
#include <stdatomic.h>
#include <sys/types.h>

#include "base/util.h"

struct conn;
struct pipe_memory;
struct pipe_end;

struct pipe {
	int epoll_fd;
	int fd, bell_fd;		/* the same, except towards oneself; -1 once hung up */
	pid_t pid;			/* the peer's, or 0 if it is in another namespace */
	struct pipe_memory *memory;
	struct pipe_end *ours, *theirs;
	uint32_t written, read;		/* bytes, ever */
	uint32_t seen_read;		/* of those written, when we last looked */
	bool ended;			/* the peer has hung up */
	struct conn *conn;

	LIST_ENTRY(pipe) entry;		/* until it has a connection */
};

struct pipe_record {
	uint32_t type, len;
	const uint8_t *bytes;
};

/* Takes the sockets over, even if it fails, as it does if the peer is another user. */
struct pipe *pipe_create(int epoll_fd, int fd, int bell_fd);
/* Returns a descriptor, from which the peer can map the same memory. */
int pipe_make_memory(struct pipe *pipe);
bool pipe_map_memory(struct pipe *pipe, int fd);
/* What has been written stays for the peer to read. */
void pipe_hang_up(struct pipe *pipe, bool on_purpose);
void pipe_destroy(struct pipe *pipe);
bool pipe_peer_has_closed(const struct pipe *pipe, bool *on_purpose);

/* Returns NULL if there is no room; then an armed pipe rings when there is. */
uint8_t *pipe_reserve(struct pipe *pipe, uint32_t len);
void pipe_commit(struct pipe *pipe, uint32_t type, uint32_t len);
/* Returns 1 with the next record, 0 if there is none, or -EPROTO. */
int pipe_peek(struct pipe *pipe, struct pipe_record *record);
void pipe_consume(struct pipe *pipe, const struct pipe_record *record);
/* Look at the pipe once more afterwards. */
void pipe_arm(struct pipe *pipe);

/* Copies from the peer's own memory, if the kernel lets us. */
bool pipe_read_peer(const struct pipe *pipe, void *buffer, uint64_t address, size_t len);

#endif
