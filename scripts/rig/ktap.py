# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""KUnit's results."""

import re
from dataclasses import dataclass

RESULT = re.compile(r"^( *)(ok|not ok) \d+ ?(.*)$", re.MULTILINE)


@dataclass(frozen=True)
class Case:
    name: str
    passed: bool


def cases(ktap: str) -> list[Case]:
    """Return the innermost results, and any group that failed by itself. A skip fails."""
    found: list[tuple[int, Case]] = []
    for indent, verdict, name in RESULT.findall(ktap):
        passed = verdict == "ok" and "# SKIP" not in name
        members = []
        while found and found[-1][0] > len(indent):
            members.append(found.pop()[1])
        members = [Case(f"{name}: {case.name}", case.passed) for case in reversed(members)]
        if not members or (not passed and all(case.passed for case in members)):
            members.append(Case(name, passed))
        found += [(len(indent), case) for case in members]
    return [case for _, case in found]
