# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Usage: python3 -m man VERSION DIRECTORY

A template may hold @VERSION@, @DOC title@ for that kernel-doc section, and
@INDEX name@ for a list of that interface's pages.
"""

import re
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

from . import comments, roff
from .comments import Comment

TREE = Path(__file__).resolve().parents[2]


@dataclass(frozen=True)
class Interface:
    name: str
    headers: str
    sources: str
    section: str
    overview: str


INTERFACES = (
    Interface("uapi", "uapi/rdma/*.h", "uapi/rdma/*.h", "3", "cep(4)"),
    Interface("libucm", "user/libucm/include/*/*.h", "user/libucm/**/*.[ch]", "3", "libucm(7)"),
    Interface("libucm-job", "user/job/include/*/*.h", "user/job/**/*.[ch]", "3", "libucm-job(7)"),
    Interface("kernel", "kernel/include/rdma/*.h", "kernel/**/*.[ch]", "9", "ib_cep(7)"),
)


@dataclass(frozen=True)
class Page:
    comment: Comment
    interface: Interface
    header: Path

    @property
    def section(self) -> str:
        return self.interface.section + ("" if self.comment.kind == "function" else "type")

    @property
    def reference(self) -> str:
        return f"{self.comment.name}({self.section})"


def public_pages(interface: Interface, found: list[Comment]) -> list[Page]:
    """Keep the comments on what a public header declares."""
    headers = {path: comments.COMMENT.sub("", path.read_text())
               for path in sorted(TREE.glob(interface.headers))}
    pages = []
    for comment in found:
        declared = (rf"\b{comment.kind} {comment.name} {{" if comment.kind in ("struct", "enum")
                    else rf"^\w.*\b{re.escape(comment.name)}\)?\(")
        pages += [Page(comment, interface, path) for path, code in headers.items()
                  if comment.kind != "DOC" and re.search(declared, code, re.MULTILINE)][:1]
    return pages


def synopsis(page: Page) -> str:
    declaration = page.comment.declaration
    if page.comment.kind not in ("struct", "enum"):
        # Break lines between parameters only.
        glued = re.sub(r"(?<!,) ", "\0", declaration)
        indent = " " * min(declaration.index("(") + 1, 28)
        declaration = textwrap.fill(glued, 71, subsequent_indent=indent, break_long_words=False)
    text = roff.verbatim(f"#include <{page.header.parent.name}/{page.header.name}>\n\n"
                         + declaration.replace("\0", " "))
    if page.interface.name.startswith("lib") and page.comment.kind == "function":
        text += roff.paragraphs(f"Build with ``pkg-config --cflags --libs {page.interface.name}``.")
    return text


def see_also(page: Page, pages: list[Page]) -> str:
    comment = page.comment
    prose = " ".join([*(text for _, text in comment.members), *comment.sections.values()])
    calls = set(re.findall(r"(\w+)\(\)", prose))
    types = set(re.findall(r"(?:struct |enum |&)(cep_\w+|ib_cep\w*)", prose + comment.declaration))
    related = [other.reference for other in pages if other is not page and
               other.comment.name in (calls if other.comment.kind == "function" else types)]
    return ",\n".join(re.sub(r"(.*)(\(.*)", r".BR \\%\1 \2", roff.escape(reference))
                      for reference in [*sorted(related), page.interface.overview]) + "\n"


def render(page: Page, pages: list[Page], version: str) -> str:
    comment = page.comment
    members = {"struct": "MEMBERS", "enum": "VALUES"}.get(comment.kind, "ARGUMENTS")
    parts = {
        "NAME": f"{comment.name} \\- {roff.escape(re.sub('[@%&`]', '', comment.summary))}\n",
        "SYNOPSIS": synopsis(page),
        members: roff.tagged(comment.members),
        **{title.replace("Return", "Return value").upper(): roff.paragraphs(text)
           for title, text in comment.sections.items()},
        "SEE ALSO": see_also(page, pages),
    }
    return (f'.TH {comment.name} {page.section} "" "ib-cep {version}"\n.nh\n.ad l\n' +
            "".join(f".SH {title}\n" + text.removeprefix(".PP\n")
                    for title, text in parts.items() if text))


def fill(template: str, pages: list[Page], found: list[Comment], version: str) -> str:
    def expand(directive: re.Match[str]) -> str:
        if directive[1] == "INDEX":
            return roff.tagged(((page.reference, page.comment.summary) for page in pages
                                if page.interface.name == directive[2]), "B")
        return "".join(roff.paragraphs(comment.sections["Description"]) for comment in found
                       if (comment.kind, comment.name) == ("DOC", directive[2]))

    return re.sub(r"^@(DOC|INDEX) (.*)@\n", expand, template.replace("@VERSION@", version),
                  flags=re.MULTILINE)


def main(version: str, directory: Path) -> None:
    def write(name: str, text: str) -> None:
        path = directory / f"man{name.rpartition('.')[2][0]}" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    found: list[Comment] = []
    pages: list[Page] = []
    for interface in INTERFACES:
        its_own = [comment for path in sorted(TREE.glob(interface.sources))
                   for comment in comments.read(path)]
        found += its_own
        pages += public_pages(interface, its_own)
    for page in pages:
        write(f"{page.comment.name}.{page.section}", render(page, pages, version))
    for template in (TREE / "Documentation/man").iterdir():
        write(template.name, fill(template.read_text(), pages, found, version))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
