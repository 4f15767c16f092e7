/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What device removal and shutdown do to all CEPs at once. */
#ifndef CEP_TEARDOWN_H
#define CEP_TEARDOWN_H

#include <linux/types.h>

void cep_end_all_on(u32 device_id);
void cep_flush_all_dreqs(void);

#endif
