# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Turns kernel-doc's markup into the man macros."""

import re
import textwrap
from collections.abc import Iterable

MARKUP = re.compile(r"``(?P<literal>.+?)``|(?P<call>\b\w+)\(\)|@(?P<argument>\w+(?:\.\w+)*)"
                    r"|%(?P<constant>[A-Z]\w*)|&(?P<type>(?:struct |enum )?\w+(?:\.\w+)*)"
                    r"|(?P<errno>(?<![\w-])-E[A-Z0-9]{2,}\b)")


def escape(text: str) -> str:
    text = text.replace("\\", r"\e").replace("-", r"\-")
    return re.sub(r"^(?=[.'])", r"\\&", text, flags=re.MULTILINE)


def inline(text: str) -> str:
    """Return running text as one line."""
    text = " ".join(text.split())
    pieces, done = [], 0
    for found in MARKUP.finditer(text):
        kind = found.lastgroup or ""
        font = "I" if kind in ("argument", "type") else "B"
        pieces += [escape(text[done:found.start()]), rf"\%\f{font}{escape(found[kind])}\fR",
                   "()" if kind == "call" else ""]
        done = found.end()
    return "".join(pieces) + escape(text[done:])


def verbatim(text: str) -> str:
    return f".nf\n{escape(text.expandtabs())}\n.fi\n"


def tagged(items: Iterable[tuple[str, str]], font: str = "I") -> str:
    return "".join(f".TP\n.{font} {escape(tag)}\n{inline(text)}\n" for tag, text in items)


def paragraphs(text: str) -> str:
    result = ""
    for block in filter(str.strip, text.strip("\n").split("\n\n")):
        if block.startswith(("- ", "* ")):
            items = re.split(r"^[-*] ", block, flags=re.MULTILINE)[1:]
            result += "".join(f".IP \\(bu 2\n{inline(item)}\n" for item in items)
        elif block[0].isspace():
            result += f".IP\n{verbatim(textwrap.dedent(block))}"
        else:
            result += f".PP\n{inline(block)}\n"
    return result
