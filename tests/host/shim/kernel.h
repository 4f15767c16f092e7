/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Comes before every source, and stands in for the headers that headers.sh leaves empty. */
#ifndef SHIM_KERNEL_H
#define SHIM_KERNEL_H

#include "linux/compiler.h"
#include "linux/bitops.h"

#include <linux/bitfield.h>
#include <linux/err.h>
#include <linux/list.h>
#include <linux/log2.h>
#include <linux/math.h>
#include <linux/minmax.h>
#include <linux/overflow.h>

#undef abs	/* the C library declares one */

#include "linux/printk.h"
#include "linux/atomic.h"
#include "linux/time.h"
#include "linux/sched.h"
#include "linux/lock.h"
#include "linux/wait.h"
#include "linux/rcu.h"
#include "linux/workqueue.h"
#include "linux/slab.h"
#include "linux/xarray.h"
#include "linux/module.h"
#include "linux/fs.h"
#include "linux/cred.h"
#include "linux/net.h"
#include "linux/route.h"
#include "linux/tracepoint.h"
#include "linux/unused.h"

#endif
