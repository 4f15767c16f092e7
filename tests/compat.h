/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Differences between kernels that only the consumers among the test modules meet. */
#ifndef TEST_COMPAT_H
#define TEST_COMPAT_H

#include <linux/irq_work.h>
#include <rdma/ib_cm.h>

#include "../kernel/compat.h"

#ifdef CEP_HAVE_LISTEN_MASK
#define ib_cm_listen(id, service_id) ib_cm_listen(id, service_id, 0)
#endif

#ifdef CEP_NO_IRQ_WORK_INIT_HARD
#define IRQ_WORK_INIT_HARD(function) { .flags = ATOMIC_INIT(IRQ_WORK_HARD_IRQ), .func = function }
#endif

#endif
