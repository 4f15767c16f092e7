// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <fcntl.h>
#include <stdalign.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "conn/pipe.h"

#define RING_SIZE (32 << 10)
#define CACHE_LINE 64
/* In place of a length: the next record is at the start of the ring. */
#define WRAP UINT32_MAX

enum pipe_state { PIPE_OPEN, PIPE_CLOSED, PIPE_BROKEN };

struct record_header {
	atomic_uint len, type;
};

/* Written by one rank, except that the other clears @armed as it rings. */
struct pipe_end {
	alignas(CACHE_LINE) atomic_uint written;
	alignas(CACHE_LINE) atomic_uint read;
	alignas(CACHE_LINE) atomic_uint armed;
	atomic_uint blocked, state;

	alignas(CACHE_LINE) uint8_t ring[RING_SIZE];
};

struct pipe_memory {
	struct pipe_end active, passive;
};

struct pipe *pipe_create(int epoll_fd, int fd, int bell_fd)
{
	struct pipe *pipe = malloc(sizeof(*pipe));
	struct epoll_event event = { .events = EPOLLIN, .data.ptr = pipe };
	struct ucred peer;

	if (pipe && !getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) }) &&
	    peer.uid == geteuid() && !epoll_ctl(epoll_fd, EPOLL_CTL_ADD, fd, &event)) {
		*pipe = (struct pipe){
			.epoll_fd = epoll_fd, .fd = fd, .bell_fd = bell_fd, .pid = peer.pid,
		};
		return pipe;
	}
	if (bell_fd != fd)
		close(bell_fd);
	close(fd);
	free(pipe);
	return NULL;
}

/* Without the seal, the peer could take the pages from under us. */
bool pipe_map_memory(struct pipe *pipe, int fd)
{
	int seals = fcntl(fd, F_GET_SEALS);
	struct pipe_memory *memory;
	struct stat status;

	if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstat(fd, &status) ||
	    status.st_size != sizeof(*memory))
		return false;
	memory = mmap(NULL, sizeof(*memory), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (memory == MAP_FAILED)
		return false;
	pipe->memory = memory;
	pipe->ours = &memory->passive;
	pipe->theirs = &memory->active;
	return true;
}

int pipe_make_memory(struct pipe *pipe)
{
	int fd = memfd_create("cep-job", MFD_CLOEXEC | MFD_ALLOW_SEALING);

	if (fd < 0)
		return -1;
	if (ftruncate(fd, sizeof(*pipe->memory)) || fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK) ||
	    !pipe_map_memory(pipe, fd)) {
		close(fd);
		return -1;
	}
	pipe->ours = &pipe->memory->active;
	pipe->theirs = pipe->bell_fd == pipe->fd ? &pipe->memory->passive : pipe->ours;
	return fd;
}

void pipe_hang_up(struct pipe *pipe, bool on_purpose)
{
	if (pipe->fd < 0)
		return;
	if (pipe->memory)
		atomic_store(&pipe->ours->state, on_purpose ? PIPE_CLOSED : PIPE_BROKEN);
	/* Closing would do neither while a child of ours has the socket too. */
	epoll_ctl(pipe->epoll_fd, EPOLL_CTL_DEL, pipe->fd, NULL);
	shutdown(pipe->fd, SHUT_RDWR);
	if (pipe->bell_fd != pipe->fd)
		close(pipe->bell_fd);
	close(pipe->fd);
	pipe->fd = -1;
	pipe->bell_fd = -1;
}

void pipe_destroy(struct pipe *pipe)
{
	if (!pipe)
		return;
	pipe_hang_up(pipe, false);
	if (pipe->memory)
		munmap(pipe->memory, sizeof(*pipe->memory));
	free(pipe);
}

bool pipe_peer_has_closed(const struct pipe *pipe, bool *on_purpose)
{
	unsigned int state = atomic_load(&pipe->theirs->state);

	if (on_purpose)
		*on_purpose = state == PIPE_CLOSED;
	return state != PIPE_OPEN || pipe->ended;
}

static void ring_if_armed(struct pipe *pipe)
{
	if (atomic_load(&pipe->theirs->armed) && atomic_exchange(&pipe->theirs->armed, false))
		send(pipe->bell_fd, "", 1, MSG_NOSIGNAL);
}

void pipe_arm(struct pipe *pipe)
{
	if (!atomic_load(&pipe->ours->armed))
		atomic_store(&pipe->ours->armed, true);
}

static struct record_header *header_at(struct pipe_end *end, uint32_t position)
{
	return (struct record_header *)&end->ring[position % RING_SIZE];
}

static uint32_t record_size(uint32_t len)
{
	return roundup(sizeof(struct record_header) + len, CACHE_LINE);
}

static uint32_t room_to_end(uint32_t position)
{
	return RING_SIZE - position % RING_SIZE;
}

/* The reader's counter is fetched only when it matters, which spares a cache miss. */
static bool has_room(struct pipe *pipe, uint32_t size)
{
	uint32_t end = pipe->written + size;

	if (end - pipe->seen_read <= RING_SIZE)
		return true;
	pipe->seen_read = atomic_load(&pipe->theirs->read);
	if (end - pipe->seen_read > RING_SIZE) {
		atomic_store(&pipe->ours->blocked, true);
		pipe->seen_read = atomic_load(&pipe->theirs->read);
		if (end - pipe->seen_read > RING_SIZE)
			return false;
	}
	if (atomic_load(&pipe->ours->blocked))
		atomic_store(&pipe->ours->blocked, false);
	return true;
}

uint8_t *pipe_reserve(struct pipe *pipe, uint32_t len)
{
	uint32_t size = record_size(len), tail = room_to_end(pipe->written);

	if (pipe_peer_has_closed(pipe, NULL) || !has_room(pipe, size > tail ? tail + size : size))
		return NULL;
	if (size > tail) {
		atomic_store_explicit(&header_at(pipe->ours, pipe->written)->len, WRAP,
				      memory_order_relaxed);
		pipe->written += tail;
	}
	return (uint8_t *)(header_at(pipe->ours, pipe->written) + 1);
}

void pipe_commit(struct pipe *pipe, uint32_t type, uint32_t len)
{
	struct record_header *header = header_at(pipe->ours, pipe->written);

	atomic_store_explicit(&header->len, len, memory_order_relaxed);
	atomic_store_explicit(&header->type, type, memory_order_relaxed);
	pipe->written += record_size(len);
	atomic_store(&pipe->ours->written, pipe->written);
	ring_if_armed(pipe);
}

int pipe_peek(struct pipe *pipe, struct pipe_record *record)
{
	uint32_t written = atomic_load(&pipe->theirs->written);
	struct record_header *header = header_at(pipe->theirs, pipe->read);

	if (written == pipe->read)
		return 0;
	if (atomic_load_explicit(&header->len, memory_order_relaxed) == WRAP) {
		pipe->read += room_to_end(pipe->read);
		header = header_at(pipe->theirs, pipe->read);
	}
	record->len = atomic_load_explicit(&header->len, memory_order_relaxed);
	record->type = atomic_load_explicit(&header->type, memory_order_relaxed);
	record->bytes = (const uint8_t *)(header + 1);
	if (written - pipe->read > RING_SIZE || record->len > RING_SIZE ||
	    record_size(record->len) > MIN(room_to_end(pipe->read), written - pipe->read))
		return -EPROTO;
	return 1;
}

void pipe_consume(struct pipe *pipe, const struct pipe_record *record)
{
	pipe->read += record_size(record->len);
	atomic_store(&pipe->ours->read, pipe->read);
	if (atomic_load(&pipe->theirs->blocked))
		ring_if_armed(pipe);
}

bool pipe_read_peer(const struct pipe *pipe, void *buffer, uint64_t address, size_t len)
{
	if (address > UINTPTR_MAX)
		return false;
	for (size_t done = 0; done < len;) {
		/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
		struct iovec from = { (void *)(uintptr_t)(address + done), len - done };
		struct iovec to = { (uint8_t *)buffer + done, len - done };
		ssize_t count = process_vm_readv(pipe->pid, &to, 1, &from, 1, 0);

		if (count <= 0)
			return false;
		done += count;
	}
	/* A peer that has closed may have given its memory to another use. */
	return !pipe_peer_has_closed(pipe, NULL);
}
