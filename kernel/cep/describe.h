/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What an event says of its CEP. The CEP is locked. */
#ifndef CEP_DESCRIBE_H
#define CEP_DESCRIBE_H

#include "cep.h"

void cep_describe_identity(const struct cep *cep, struct cep_event *event);
void cep_describe_connection(const struct cep *cep, struct cep_event *event);
void cep_describe_ends(const struct cep *cep, struct cep_addr *local, struct cep_addr *remote);
void cep_describe_path(const struct cep *cep, bool alternate, struct cep_path *path);
void cep_describe_qp(const struct cep_conn *conn, struct cep_qp_attr *qp);
void cep_describe_as_ip(const struct cep_dest *dest, const struct cep_ip_ends *ip,
			struct cep_addr *local, struct cep_addr *remote);

/* For operators. */
u64 cep_net_cookie_of(const struct cep *cep, const struct cep_owner *owner);
bool cep_is_visible(const struct cep *cep, const struct cep_owner *owner,
		    const struct ib_cep_channel *viewer, bool all_users);
u32 cep_describe_trouble(const struct cep_dest *dest);
u32 cep_describe_flags(const struct cep *cep, const struct cep_owner *owner, enum cep_state state,
		       const struct cep_wait *wait);
void cep_describe_owner(struct cep *cep, const struct cep_owner *owner, char *name, size_t size);

#endif
