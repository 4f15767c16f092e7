# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Changing the networks that guests are on."""

GIDS = "/sys/class/infiniband/rxe0/ports/1/gids/?"


def add_vlan(guests, vlan, options=""):
    """Guest N gets 203.0.113.N."""
    for guest in guests:
        number = guest.ipv4.rpartition(".")[2]
        guest.run(f"ip link add link eth0 name eth0.{vlan} up type vlan id {vlan} {options} && "
                  f"ip address add 203.0.113.{number}/24 dev eth0.{vlan}")
        guest.defer(f"ip link delete eth0.{vlan}")
        guest.wait_until(f"grep -qs cb00:710{number} {GIDS}")
