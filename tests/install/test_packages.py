# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What the packages say of themselves, and their distributions' checks."""

import os
import re
from pathlib import Path

import pytest

from packaged import VERSION, packages
from rig import RigError, host

PACKAGING = host.CHECKOUT / "scripts/packaging"
CHANGELOG = """# Changelog

## 2.0

| If you | Then |

### New

- A [link](page.md), `code`, 5% and
  a second line.
- @VERSION@ & \\1.

## 1.0

The first release.
"""
NOBODY = dict.fromkeys(("PACKAGER", "DEB_MAINTAINER", "DEBFULLNAME", "DEBEMAIL"), "")


class Tree:
    def __init__(self, root):
        self.root = root
        (root / "Documentation").mkdir()
        (root / "Documentation/CHANGELOG.md").write_text(CHANGELOG)
        self.commits = 0

    def git(self, command):
        host.run("sh", "-ec", command, cwd=self.root, GIT_CONFIG_GLOBAL=os.devnull,
                 GIT_COMMITTER_DATE=f"2020-02-0{self.commits + 1}T10:00:00Z")

    def commit(self):
        self.git("git init -q; git config user.name Builder; git config user.email b@example.org; "
                 "git add Documentation; git commit -q --allow-empty -m Change")
        self.commits += 1

    def fills(self, name, version="2.0", **variables):
        (self.root / "file").write_text(f"@{name}@")
        host.run("python3", PACKAGING / "release.py", version, "file", cwd=self.root,
                 **NOBODY | variables)
        return (self.root / "file").read_text()


@pytest.fixture
def tree(tmp_path):
    return Tree(tmp_path)


def test_only_a_release_has_the_plain_version_and_snapshots_sort_around_it(tree):
    assert tree.fills("PACKAGE_VERSION") == "2.0"
    versions = ["1.0"]
    for step in (tree.commit, tree.commit, lambda: tree.git("git tag v2.0"),
                 lambda: tree.git("echo >>Documentation/CHANGELOG.md"), tree.commit):
        step()
        versions.append(tree.fills("PACKAGE_VERSION"))

    assert re.fullmatch(r"2\.0~20200201100000git\w{7}", versions[1]) and versions[3] == "2.0"
    for older, newer in zip(versions, [*versions[1:], "2.1~1"]):
        host.run("dpkg", "--compare-versions", older, "lt", newer)


def test_the_changelogs_come_from_the_projects(tree):
    tree.commit()
    tree.git("git tag v2.0")

    assert tree.fills("DEB_CHANGELOG") == """ib-cep (2.0) unstable; urgency=medium

  * CHANGELOG.md says what to do when upgrading.
  * A link, code, 5% and a second line.
  * @VERSION@ & \\1.

 -- Builder <b@example.org>  Sat, 01 Feb 2020 10:00:00 +0000"""
    assert tree.fills("RPM_CHANGELOG").startswith("* Sat Feb 01 2020 Builder <b@example.org> - 2.0")
    assert "- A link, code, 5%% and" in tree.fills("RPM_CHANGELOG")
    assert "* The first release.\n" in tree.fills("DEB_CHANGELOG", "1.0")
    with pytest.raises(RigError, match="says nothing of version 3.0"):
        tree.fills("DEB_CHANGELOG", "3.0")


def test_the_packager_is_whoever_builds(tree):
    assert re.fullmatch(r"(\S+) <\1@\S+>", tree.fills("PACKAGER"))
    for variables in ({"PACKAGER": "A & B <a@example.org>"},
                      {"DEB_MAINTAINER": " A & B <a@example.org>"},
                      {"DEBEMAIL": "A & B <a@example.org>"},
                      {"DEBFULLNAME": "A & B", "DEBEMAIL": "a@example.org"}):
        assert tree.fills("PACKAGER", **variables) == "A & B <a@example.org>"
    with pytest.raises(RigError, match="must be given as 'Name <address>'"):
        tree.fills("PACKAGER", PACKAGER="somebody")


@pytest.fixture(scope="module")
def checkers():
    host.run(host.CHECKOUT / "scripts/setup.sh", "package-tests")


@pytest.mark.full
@pytest.mark.time_limit(1800)
def test_the_rpms_pass_rpmlint(checkers):
    rpms = sorted(packages("rpm").glob("*.rpm"))

    report = host.run("rpmlint", "--strict", "--config", Path(__file__).with_name("rpmlint.toml"),
                      *rpms)

    assert f"{len(rpms)} packages and 0 specfiles checked; 0 errors, 0 warnings" in report
    described = host.run("rpm", "-qp", "--info", "--changelog", "--scripts", *rpms)
    assert f"Version     : {VERSION}" in described and not re.search("@[A-Z_]+@", described)


@pytest.mark.full
@pytest.mark.time_limit(1800)
def test_the_debs_pass_lintian(checkers):
    # libucm.so is UCX's, and the udev rule is for no hardware.
    meant = "lacks-unversioned-link-to-shared-library,appstream-metadata-missing-modalias-provide"

    host.run("lintian", "--allow-root", "--fail-on", "error,warning", "--suppress-tags", meant,
             *packages("deb").glob("*.deb"))
