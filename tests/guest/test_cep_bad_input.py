# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Bad input gets its own errno and changes nothing."""

from errno import (EADDRNOTAVAIL, EBADFD, EDESTADDRREQ, EINVAL, EMSGSIZE, ENODEV, ENOENT,
                   EOPNOTSUPP)

from cep import C, Cep, Driver, connect, drivers, refused
from tiers import checked_and_portable, on_host

UNKNOWN = 1 << 30


@checked_and_portable
def test_malformed_commands_from_64_and_32_bit_programs(cluster):
    guest = cluster.guest("native")
    assert guest.run(f"cep-abi {guest.ipv4}").stdout.startswith("64 bits")
    # Each expects to find only its own CEPs in the list, and not the other's orphans.
    Driver(guest).wait_until_empty()
    assert guest.run(f"cep-abi32 {guest.ipv4}").stdout.startswith("32 bits")


def all_refused(cep, cases):
    before = cep.describe()
    for code, verb, arguments in cases:
        with refused(code):
            cep.call(verb, **arguments)
    assert cep.describe() == before
    cep.expect_nothing()


def wrong_state(*verbs):
    return [(EBADFD, verb, {}) for verb in verbs]


@on_host
def test_bad_values_handles_and_states(cluster):
    driver, = drivers(cluster, 1)
    here = f"{driver.guest.ipv4}:7000"
    listener = driver.listen()

    all_refused(driver.create(), [
        (EDESTADDRREQ, "connect", dict(qpn=100)),
        (EDESTADDRREQ, "sidr_query", {}),
        (EOPNOTSUPP, "set_options", dict(flags=UNKNOWN)),
        (EINVAL, "set_options", dict(turnaround_us=1 << 40)),
        (EMSGSIZE, "set_discriminator", dict(offset=C.REQ_DATA_MAX, data=b"x")),
        (EMSGSIZE, "set_discriminator", dict(offset=(1 << 64) - 1, data=b"xx")),
        (EINVAL, "resolve", dict(remote="*:7000")),
        (EINVAL, "resolve", dict(remote=here, timeout_us=1 << 40)),
        (EINVAL, "resolve", dict(remote=here, sl=16)),
        (EOPNOTSUPP, "resolve", dict(remote=here, flags=UNKNOWN)),
        (EOPNOTSUPP, "listen", dict(local="*:7001", flags=UNKNOWN)),
        (EADDRNOTAVAIL, "listen", dict(local="203.0.113.9:7001")),
        (ENODEV, "listen", dict(local=dict(service_id=1, device=9999))),
        (EINVAL, "listen", dict(local="*:7001", flags=C.LISTEN_SIDR_ANSWER)),
        (EBADFD, "accept", dict(qpn=100)),
        *wrong_state("confirm", "reject", "discard", "establish", "disconnect", "cancel",
                     "sidr_respond", "alternate_respond", "migrated")])

    active = driver.resolve(here)
    all_refused(active, [
        *((EINVAL, "connect", dict(qpn=100) | bad) for bad in (
            dict(qpn=0), dict(qpn=1), dict(qpn=1 << 24), dict(psn=1 << 24), dict(retry_count=8),
            dict(rnr_retry_count=8), dict(cm_retries=16), dict(mtu=1000), dict(mtu=4096),
            dict(transport=9), dict(timeout_us=1 << 62), dict(ece=dict(vendor_id=1 << 24)))),
        (EOPNOTSUPP, "connect", dict(qpn=100, flags=UNKNOWN)),
        (EOPNOTSUPP, "connect", dict(qpn=100, zero=UNKNOWN)),
        (EINVAL, "sidr_query", dict(cm_retries=16))])
    assert not any(driver.counters().sent)

    connect(listener, active, real=False)
    for cep in (listener, active):
        all_refused(cep, [(EBADFD, "listen", dict(local="*:7001")),
                          (EBADFD, "resolve", dict(remote=here)),
                          (EBADFD, "accept", dict(qpn=100)),
                          (EBADFD, "set_discriminator", dict(data=b"x")),
                          *wrong_state("confirm", "reject", "discard", "sidr_respond")])

    with refused(ENOENT):
        Cep(Driver(driver.guest), active.handle).destroy()
    assert active.describe().state == "ESTABLISHED"
