/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef INFINIBAND_CEP_JOB_AV_H
#define INFINIBAND_CEP_JOB_AV_H

#include <stddef.h>
#include <stdint.h>
#include <infiniband/verbs.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * DOC: Address vectors
 *
 * An address vector turns addresses into small handles and back, both in
 * constant time. It needs no job and no adapter, and may be used from several
 * threads. Calls that return int fail with a negative errno.
 */

struct cep_job_av;

/* The handle of a slot that could not be inserted. */
#define CEP_JOB_AV_NONE UINT64_MAX

/* Room for a printed address and its NUL. */
#define CEP_JOB_ADDR_STRLEN 80

/**
 * struct cep_job_addr - the name of one endpoint
 * @size: sizeof(struct cep_job_addr); in an array, the same in each element
 * @endpoint: tells apart the endpoints behind one port; in a job, the rank
 * @job_key: the job that the endpoint belongs to
 * @gid: the port's GID
 * @lid: the port's LID, or 0
 * @key_offset: for the caller, as the offset of the endpoint's memory keys
 * @name_type: for the caller, as the kind of endpoint
 * @rx_contexts: for the caller, as the endpoint's number of receive contexts
 * @reserved: zero
 *
 * @gid, @lid, @job_key and @endpoint identify an address. The other fields are
 * kept with it and play no part in comparisons.
 */
struct cep_job_addr {
	uint32_t size;
	uint32_t endpoint;
	uint64_t job_key;
	union ibv_gid gid;
	uint16_t lid;
	uint16_t key_offset;
	uint8_t name_type;
	uint8_t rx_contexts;
	uint16_t reserved;
};

/**
 * enum cep_job_av_type - how handles are chosen
 * @CEP_JOB_AV_TABLE: the lowest unused index, counted from 0 across calls
 * @CEP_JOB_AV_MAP: an opaque value that the caller must keep
 */
enum cep_job_av_type {
	CEP_JOB_AV_TABLE,
	CEP_JOB_AV_MAP,
};

/**
 * struct cep_job_av_attr - what cep_job_av_open() should make
 * @size: sizeof(struct cep_job_av_attr)
 * @type: an &enum cep_job_av_type
 * @count: how many addresses to expect; only a hint
 * @rx_context_bits: top bits of a handle that select a receive context, 0 to 16
 */
struct cep_job_av_attr {
	uint32_t size;
	uint32_t type;
	uint32_t count;
	uint32_t rx_context_bits;
};

/**
 * cep_job_av_open() - make an empty address vector
 * @attr: its attributes, or NULL for a table
 * @av: receives the vector
 *
 * Return: 0, -EINVAL or -ENOMEM.
 */
int cep_job_av_open(const struct cep_job_av_attr *attr, struct cep_job_av **av);

/**
 * cep_job_av_close() - free an address vector
 * @av: the vector
 *
 * Return: 0, or -EBUSY while a job is bound to it.
 */
int cep_job_av_close(struct cep_job_av *av);

/**
 * cep_job_av_insert() - add addresses
 * @av: the vector
 * @addrs: array of @count addresses
 * @count: at most INT_MAX
 * @handles: receives @count handles; may be NULL for a table
 * @errors: receives 0 or a negative errno for each address; may be NULL
 *
 * An address that fails gets %CEP_JOB_AV_NONE and uses no index. Its error is
 * -EEXIST if it is in the vector already, -EINVAL if it is malformed or has
 * neither GID nor LID, or -ENOMEM.
 *
 * Return: how many were inserted, or -EINVAL.
 */
int cep_job_av_insert(struct cep_job_av *av, const struct cep_job_addr *addrs,
		      size_t count, uint64_t *handles, int *errors);

/**
 * cep_job_av_remove() - remove addresses
 * @av: the vector
 * @handles: array of @count handles
 * @count: their number
 *
 * Only the handles become invalid. A job's connection to such an address stays
 * up and its queued sends are delivered; cep_job_disconnect() ends those.
 *
 * Return: 0, or -ENOENT if any handle is not in use; then none is removed.
 */
int cep_job_av_remove(struct cep_job_av *av, const uint64_t *handles, size_t count);

/**
 * cep_job_av_lookup() - find the address behind a handle
 * @av: the vector
 * @handle: the handle, with or without a receive context
 * @addr: receives as much of the address as fits
 * @len: the room at @addr; receives the size of a whole address
 *
 * Return: 0, or -ENOENT if the handle is not in use.
 */
int cep_job_av_lookup(struct cep_job_av *av, uint64_t handle,
		      struct cep_job_addr *addr, size_t *len);

/**
 * cep_job_av_reverse() - find the handle of an address
 * @av: the vector
 * @addr: the address
 * @handle: receives the handle
 *
 * Return: 0, -ENOENT or -EINVAL.
 */
int cep_job_av_reverse(struct cep_job_av *av, const struct cep_job_addr *addr,
		       uint64_t *handle);

/**
 * cep_job_av_rx_handle() - select a receive context in a handle
 * @av: the vector
 * @handle: the handle
 * @rx_context: the context's index
 *
 * Return: the handle with @rx_context in its top bits, or %CEP_JOB_AV_NONE if
 * that does not fit the vector's rx_context_bits.
 */
uint64_t cep_job_av_rx_handle(struct cep_job_av *av, uint64_t handle,
			      unsigned int rx_context);

/**
 * cep_job_addr_print() - write an address as text
 * @addr: any address, inserted or not
 * @buf: receives as much of the text as fits, with a NUL
 * @len: the room at @buf; receives the room that the whole text needs
 *
 * The text is a version, then GID, LID, endpoint, name type, job key, receive
 * contexts and key offset in hexadecimal, of fixed width and joined by colons.
 *
 * Return: @buf, or NULL if @addr is malformed.
 */
char *cep_job_addr_print(const struct cep_job_addr *addr, char *buf, size_t *len);

/**
 * cep_job_addr_parse() - read the text of cep_job_addr_print()
 * @text: the text, in either case; white space around it is ignored
 * @addr: receives the address; the caller sets its size
 *
 * Return: 0, -EINVAL, or -EPROTONOSUPPORT for an unknown version.
 */
int cep_job_addr_parse(const char *text, struct cep_job_addr *addr);

#ifdef __cplusplus
}
#endif

#endif
