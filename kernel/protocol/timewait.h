/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* How long a finished connection keeps its IDs and its QP number. */
#ifndef CEP_TIMEWAIT_H
#define CEP_TIMEWAIT_H

#include "conn.h"

void cep_enter_timewait(struct cep_conn *conn, struct cep_step *step);

#endif
