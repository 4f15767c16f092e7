// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* One KUnit case of each outcome, to prove that the runner tells them apart. */
#include <kunit/test.h>
#include <linux/module.h>

static void passes(struct kunit *test)
{
	KUNIT_SUCCEED(test);
}

static void fails_on_purpose(struct kunit *test)
{
	KUNIT_FAIL(test, "on purpose");
}

static void skips_on_purpose(struct kunit *test)
{
	kunit_skip(test, "on purpose");
}

static struct kunit_case rig_cases[] = {
	KUNIT_CASE(passes),
	KUNIT_CASE(fails_on_purpose),
	KUNIT_CASE(skips_on_purpose),
	{}
};

static struct kunit_suite rig_suite = {
	.name = "rig",
	.test_cases = rig_cases,
};
kunit_test_suite(rig_suite);

MODULE_DESCRIPTION("Known KUnit results for testing the guest rig");
MODULE_LICENSE("Dual BSD/GPL");
