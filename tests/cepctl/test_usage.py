# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""cepctl's command line, its manual page and its completion, none of which needs a CM."""

import re
import shlex
import subprocess

import pytest

from rig import host

CEPCTL = host.BUILD / "bin/cepctl"
COMMANDS = ["doctor", "history", "kill", "list", "ping", "ports", "probe", "report", "stats",
            "switch", "watch"]


def cepctl(arguments):
    return subprocess.run([CEPCTL, *shlex.split(arguments)], capture_output=True, text=True,
                          check=False)


def completions(line):
    script = f"""
        . /usr/share/bash-completion/bash_completion
        . user/cepctl/completion.bash
        COMP_LINE={shlex.quote(line)} COMP_POINT={len(line)}
        COMP_WORDS=({shlex.join(line.split(" "))}) COMP_CWORD={line.count(" ")}
        _cepctl {CEPCTL}
        echo "${{COMPREPLY[@]}}"
    """
    return host.run("bash", "-c", script, cwd=host.CHECKOUT).split()


@pytest.mark.parametrize("arguments, complaint", [
    ("", "Usage:"),
    ("frobnicate", "unknown command 'frobnicate'"),
    ("ping", "give an address"),
    ("ping 192.0.2.1 192.0.2.2", "unexpected argument"),
    ("ping 192.0.2", "not a known host"),
    ("ping 192.0.2.1 --port 65536", "from 0 to 65535"),
    ("ping 192.0.2.1 --count -1", "must be a number"),
    ("ping 192.0.2.1 --size 65537", "from 0 to 65536"),
    ("ping 192.0.2.1 --timeout soon", "must be a time"),
    ("ping 192.0.2.1 --timeout nan", "must be a time"),
    ("ping 192.0.2.1 --timeout 0", "cannot be zero"),
    ("probe 192.0.2.1 --mtu 1500", "256, 512"),
    ("probe 192.0.2.1 --port 1 --service 1", "not both"),
    ("probe lid:4 --port 1", "takes --service"),
    ("probe lid:4 --service 0x", "not a service ID"),
    ("list --service 0x10000000000000000", "not a service ID"),
    ("list --state established,asleep", "unknown state 'asleep'"),
    ("list --device rxe0/0", "port must be a number"),
    ("list --user nobody-at-all", "unknown user"),
    ("history --since someday", "is not a time"),
    ("history --since '2031-13-01'", "is not a time"),
    ("history --since '2 fortnights'", "is not a time"),
    ("history --since ''", "is not a time"),
    ("history --cause gremlins", "unknown cause 'gremlins'"),
    ("history --qp 17", "keeps no QP numbers"),
    ("kill", "say which connections"),
    ("kill --dry-run --json", "say which connections"),
    ("kill --peer '' --port 4420", "the address is empty"),
    ("kill --job=", "the job is empty"),
    ("kill 412", "Too many arguments"),
    ("report one two", "Too many arguments"),
    ("stats --peers --clear", "does not go with"),
    ("stats --top 0", "must be a number"),
    ("stats --prometheus --clear", "does not go with"),
    ("--json stats --prometheus", "not both"),
    ("watch --events send,gossip", "unknown event 'gossip'"),
    ("watch --match 192.0.2", "not an address, a number"),
    ("switch", "'ours' or 'stock'"),
    ("switch ours stock", "'ours' or 'stock'"),
])
def test_wrong_usage_is_explained(arguments, complaint):
    result = cepctl(arguments)

    assert (result.returncode, result.stdout) == (2, "")
    assert complaint in result.stderr


@pytest.mark.parametrize("arguments", ["list --help", "list -h", "help list", "list help", "l -h"])
def test_ways_to_ask_for_help(arguments):
    result = cepctl(arguments)

    assert result.returncode == 0
    assert result.stdout.startswith("Usage: cepctl list")


@pytest.mark.parametrize("command", COMMANDS)
def test_manual_and_completion_know_every_option(command):
    manual = (host.CHECKOUT / "Documentation/man/cepctl.8").read_text().replace("\\-", "-")
    options = set(re.findall(r"--[a-z-]+", cepctl(f"{command} --help").stdout))

    assert f".SS {command}" in manual
    assert {option for option in options if option not in manual} == set()
    assert {"--json", "--help"} <= set(completions(f"cepctl {command} --")) <= options


def test_completion_of_words():
    assert sorted(re.findall(r"\n  ([a-z]+)  ", cepctl("--help").stdout)) == COMMANDS
    assert set(COMMANDS) < set(completions("cepctl "))
    assert completions("cepctl -j switch o") == ["ours"]
    assert completions("cepctl list --state est") == ["established"]


def test_manual_and_completion_know_every_cause():
    header = (host.CHECKOUT / "uapi/rdma/ib_user_cep.h").read_text().partition("CEP_CAUSES(X)")[2]
    causes = [name.lower().replace("_", "-") for name in re.findall(r"\tX\((\w+),", header)]
    manual = (host.CHECKOUT / "Documentation/man/cepctl.8").read_text()

    assert causes and completions("cepctl history --cause ") == causes
    assert [cause for cause in causes if cause not in manual] == []
