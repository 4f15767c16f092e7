# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Runs inside gdb: prints what an object file's debug information says of our interface."""

import re

import gdb


def fields(record, prefix, start=0):
    for field in record.fields():
        offset = start + field.bitpos // 8
        if not field.name:
            yield from fields(field.type, prefix, offset)
        elif not field.name.startswith("reserved"):
            yield f"{prefix}.{field.name}: {field.type} at {offset}"


def facts():
    types = gdb.execute(r"info types ^\(ib_\)\?cep", to_string=True)
    for kind, name in re.findall(r"\t(struct|enum) (\w+);", types):
        found = gdb.lookup_type(f"{kind} {name}")
        if kind == "enum":
            yield from (f"constant {each.name}: {each.enumval}" for each in found.fields())
        elif found.sizeof:
            yield f"size {name}: {found.sizeof}"
            yield from fields(found, f"member {name}")
    for name in re.findall(r"\btypedef .*\b(cep_\w+);", types):
        yield f"typedef {name}: {gdb.lookup_type(name).target()}"

    variables = gdb.execute("info variables ^abi_", to_string=True)
    for kind, name in re.findall(r"\babi_(constant|function)_(\w+)", variables):
        value = gdb.parse_and_eval(f"abi_{kind}_{name}")
        shown = value.type.target() if kind == "function" else value.format_string()
        yield f"{kind} {name}: {shown}"


print("\n".join(facts()))
