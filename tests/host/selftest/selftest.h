/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Tests of the shim itself. test_shim.py runs each by name. */
#ifndef SELFTEST_H
#define SELFTEST_H

#include "shim/rdma.h"

#define expect(truth)	((truth) ? (void)0 : shim_fail("%s: expected %s", SHIM_HERE, #truth))

struct selftest {
	const char *name;
	void (*run)(void *unused);
};

#define SELFTEST(name)								\
	static void name(void *unused);						\
	SHIM_REGISTER("selftests", struct selftest, #name, name);		\
	static void name(void *unused)

#endif
