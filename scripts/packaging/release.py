# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Usage, at the top of the tree: release.py VERSION FILE...

Fills in what packages say of themselves: @VERSION@, @PACKAGE_VERSION@, @PACKAGER@, @DEB_CHANGELOG@
and @RPM_CHANGELOG@.
"""

import getpass
import os
import re
import socket
import subprocess
import sys
import textwrap
from datetime import datetime, timezone
from email.utils import format_datetime
from pathlib import Path

CHANGELOG = Path("Documentation/CHANGELOG.md")


def git(*arguments: str) -> str:
    """Return nothing for a failure, and in a tree that has no history."""
    if not Path(".git").exists():
        return ""
    return subprocess.run(["git", "-c", "safe.directory=*", *arguments], check=False,
                          stdout=subprocess.PIPE, encoding="utf-8").stdout.strip()


def moment() -> datetime:
    seconds = git("log", "-1", "--format=%ct") or CHANGELOG.stat().st_mtime
    return datetime.fromtimestamp(int(seconds), timezone.utc)


def package_version(version: str) -> str:
    """Any commit but the one with the release's tag is a snapshot, before or after it."""
    commit = git("rev-parse", "--short=7", "HEAD")
    dirty = ".dirty" if git("status", "--porcelain", "--untracked-files=no") else ""
    if not commit or (git("tag", "--points-at", "HEAD", f"v{version}") and not dirty):
        return version
    order = "+" if git("tag", "--merged", "HEAD", f"v{version}") else "~"
    return f"{version}{order}{moment():%Y%m%d%H%M%S}git{commit}{dirty}"


def packager() -> str:
    """Whoever builds the packages."""
    name = os.environ.get("DEBFULLNAME") or git("config", "user.name") or getpass.getuser()
    address = (os.environ.get("DEBEMAIL") or git("config", "user.email") or
               f"{getpass.getuser()}@{socket.gethostname()}")
    named = (os.environ.get("PACKAGER") or os.environ.get("DEB_MAINTAINER") or
             (address if "<" in address else f"{name} <{address}>")).strip()
    if not re.fullmatch(r"[^<>\n]+ <[^<>@\s]+@[^<>@\s]+>", named):
        sys.exit(f"The packager must be given as 'Name <address>', not as {named!r}.")
    return named


def changes(version: str) -> "list[str]":
    """Return the items of the version's section, as plain text."""
    text = CHANGELOG.read_text(encoding="utf-8")
    section = re.search(rf"^## {re.escape(version)}\n(.*?)(?=^## |\Z)", text, re.M | re.S)
    if not section:
        sys.exit(f"{CHANGELOG} says nothing of version {version}.")
    plain = re.sub(r"\[([^]]*)\]\([^)]*\)", r"\1", section[1]).replace("`", "")
    items = [" ".join(item.split())
             for item in re.findall(r"^(?:- |(?=[^#|\s]))(.*(?:\n(?![-#|\n]).*)*)", plain, re.M)]
    if "\n|" in plain:
        items.insert(0, f"{CHANGELOG.name} says what to do when upgrading.")
    return items


def bullets(items: "list[str]", mark: str) -> str:
    return "\n".join(textwrap.fill(item, 79, initial_indent=mark, subsequent_indent=" " * len(mark),
                                   break_on_hyphens=False) for item in items)


def main(version: str, *files: str) -> None:
    full, who, items = package_version(version), packager(), changes(version)
    suite = "unstable" if full == version else "UNRELEASED"
    values = {
        "VERSION": version, "PACKAGE_VERSION": full, "PACKAGER": who,
        "DEB_CHANGELOG": f"ib-cep ({full}) {suite}; urgency=medium\n\n{bullets(items, '  * ')}\n\n"
                         f" -- {who}  {format_datetime(moment())}",
        "RPM_CHANGELOG": f"* {moment():%a %b %d %Y} {who} - {full}-1\n{bullets(items, '- ')}"
                         .replace("%", "%%"),
    }
    for path in map(Path, files):
        path.write_text(re.sub(f"@({'|'.join(values)})@", lambda name: values[name[1]],
                               path.read_text(encoding="utf-8")), encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
