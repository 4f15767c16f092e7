# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The shim behaves as the kernel does, and catches what the kernel's checkers would."""

import subprocess

import pytest

MISUSES = {
    "inverts_locks": "lock order inversion",
    "locks_twice": "recursive locking",
    "sleeps_under_spinlock": "sleeping in atomic context",
    "sleeps_under_rcu": "sleeping in atomic context",
    "shares_lock_with_interrupt": "is taken in an interrupt, and with interrupts on",
    "enables_interrupts": "will turn on interrupts that were off",
    "waits_for_ever": "deadlock",
    "leaks": "1 bytes leak, first 1 from tests/host/selftest/misuse.c",
    "frees_pending_timer": "freed while its timer is pending",
    "keeps_cep": "destroyed with 1 objects left",
    "keeps_gid_entry": "1 GID entries or an event handler outlive a device",
    "races": "expected count == 2",
}


def run(built, *arguments):
    return subprocess.run([built("cep-shim-test"), *arguments], capture_output=True, text=True)


def test_shim_behaves_as_the_kernel(built):
    names = set(run(built).stdout.split())
    assert names > set(MISUSES)
    for name in names - set(MISUSES):
        done = run(built, name, "200")
        assert done.returncode == 0, name + done.stdout + done.stderr


@pytest.mark.parametrize("name", MISUSES)
def test_misuse_is_caught(built, name):
    done = run(built, name, "200")
    assert done.returncode == 1 and MISUSES[name] in done.stdout
