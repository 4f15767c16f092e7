/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef LIBUCM_INTERNAL_H
#define LIBUCM_INTERNAL_H

#include <errno.h>
#include <string.h>
#include <infiniband/cep.h>

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof(*(array)))

/* Room for a parameter structure, also of a program built with a later header. */
struct param_copy {
	uint64_t words[128];
};

/* Like cep_prepare(), but leaves the caller's @param unwritten. */
static inline int prepare_copy(struct cep_command *command, struct param_copy *copy, enum cep_op op,
			       uint32_t cep, const void *param, size_t param_size,
			       const void *data, size_t len)
{
	if (param && param_size > sizeof(*copy))
		return -E2BIG;
	*command = cep_prepare(op, cep, param ? memcpy(copy, param, param_size) : NULL, param_size,
			       data, len);
	return 0;
}

/* A count that is too large must stay too large, for the kernel to refuse. */
static inline uint32_t saturate(size_t count)
{
	return count > UINT32_MAX ? UINT32_MAX : count;
}

/* Room for more records than one call can bring is no error. */
static inline uint32_t one_page(size_t room)
{
	return room > CEP_BATCH_MAX ? CEP_BATCH_MAX : room;
}

/* What snprintf() returned, as the calls that write text report it. */
static inline int text_length(int length, size_t size)
{
	return (size_t)length < size ? length : -ENOSPC;
}

#endif
