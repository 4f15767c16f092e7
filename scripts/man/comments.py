# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Reads kernel-doc comments."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

COMMENT = re.compile(r"^/\*\*\n(.*?)^ \*/\n", re.MULTILINE | re.DOTALL)
TITLE = re.compile(r"(?:(struct|enum|typedef) )?(\w+)(?:\(\))? - (.*)")


@dataclass
class Comment:
    """kind is "function", "struct", "enum", "typedef" or "DOC"."""

    kind: str
    name: str
    summary: str = ""
    declaration: str = ""
    members: list[tuple[str, str]] = field(default_factory=list)
    sections: dict[str, str] = field(default_factory=dict)


def _declaration(kind: str, code: str) -> str:
    if kind in ("struct", "enum"):
        return code[:code.index("\n};") + 3]
    head = re.split(r";|\n\{", code, maxsplit=1)[0]
    return " ".join(head.removeprefix("static inline ").split()) + ";"


def _parse(text: str, code: str) -> Comment:
    text = re.sub(r"^ \* ?", "", text, flags=re.MULTILINE)
    if text.startswith("DOC: "):
        name, _, body = text.removeprefix("DOC: ").partition("\n")
        return Comment("DOC", name, sections={"Description": body})

    head, _, body = text.partition("\n\n")
    title, *members = (" ".join(part.split()) for part in re.split(r"\n(?=@[\w.]+:)", head))
    found = TITLE.fullmatch(title)
    if not found:
        raise ValueError(f"not a kernel-doc title: {title}")
    kind = found[1] or "function"
    description, *named = re.split(r"^(Return|Context):\s*", body, flags=re.MULTILINE)
    return Comment(kind, found[2], found[3], _declaration(kind, code),
                   [(name[1:], meaning.strip())
                    for name, _, meaning in (member.partition(":") for member in members)],
                   {"Description": description, **dict(zip(named[::2], named[1::2]))})


def read(path: Path) -> Iterator[Comment]:
    source = path.read_text()
    for found in COMMENT.finditer(source):
        yield _parse(found[1], source[found.end():])
