"""Shows Tart's values in gdb as a program would write them."""
from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import gdb
import gdb.xmethod


def name_of(kind: gdb.Type) -> str:
    return (kind.unqualified().name or "").replace("::", ".")


def is_sequence(kind: gdb.Type) -> bool:
    name = name_of(kind)
    is_struct = kind.code == gdb.TYPE_CODE_STRUCT
    return is_struct and (name == "tart.core.String" or name.endswith("[]"))


def first_of(sequence: gdb.Value) -> gdb.Value:
    """The address of its elements. gdb would refuse to read a long array whole."""
    element = sequence.type.fields()[1].type.target()
    return (sequence["length"].address + 1).cast(element.pointer())


class Plain:
    def __init__(self, value: gdb.Value | str) -> None:
        self.to_string = lambda: value


class Text:
    def __init__(self, string: gdb.Value) -> None:
        self.to_string = lambda: first_of(string).lazy_string("utf-8", int(string["length"]))
        self.display_hint = lambda: "string"


class Items:
    def __init__(self, title: str, items: Callable[[], Iterator[gdb.Value]], hint: str) -> None:
        self.to_string = lambda: title
        self.children = lambda: ((str(index), item) for index, item in enumerate(items()))
        self.display_hint = lambda: hint


def elements(array: gdb.Value, count: gdb.Value) -> Iterator[gdb.Value]:
    first = first_of(array)
    return (first[index] for index in range(int(count)))


def sequence_of(noun: str, array: Callable[[], gdb.Value], count: gdb.Value) -> Items:
    return Items(f"{noun} of {int(count)}", lambda: elements(array(), count), "array")


def table_of(noun: str, table: gdb.Value, fields: list[str], hint: str) -> Items:
    def entries() -> Iterator[gdb.Value]:
        used = elements(table["entries"].referenced_value(), table["filled"])
        return (entry[field] for entry in used if int(entry["hash"]) for field in fields)

    return Items(f"{noun} of {int(table['size'])}", entries, hint)


def for_object(it: gdb.Value) -> Any:
    name = name_of(it.type)
    template = name.partition("[")[0] if name.endswith("]") else ""
    if name == "tart.core.String":
        return Text(it)
    if is_sequence(it.type):
        return sequence_of("array", lambda: it, it["length"])
    if template == "tart.collections.ArrayList":
        return sequence_of("list", it["items"].referenced_value, it["used"])
    if template == "tart.collections.HashSet":
        return table_of("set", it["table"], ["key"], "array")
    if template == "tart.collections.HashMap":
        return table_of("map", it["table"], ["key", "value"], "map")
    return None


def for_value(value: gdb.Value) -> Any:
    kind = value.type.unqualified()
    if kind.code in (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_PTR):
        target = kind.target()
        if not is_sequence(target) and not name_of(target).startswith("tart.collections."):
            return None
        address = value if kind.code == gdb.TYPE_CODE_PTR else value.address
        return Plain("null") if int(address) == 0 else for_object(address.dereference())
    if kind.code != gdb.TYPE_CODE_STRUCT:
        return None
    fields = kind.fields()
    if fields and fields[0].name == "__tag":
        # gdb lists only the member that is held.
        empty = {"void": "void", "Null": "null"}.get(fields[-1].name or "")
        return Plain(empty or value[fields[-1]])
    return for_object(value)


class Operator(gdb.xmethod.XMethodWorker):
    def __init__(self, parameter: gdb.Type | None, apply: Callable[..., Any]) -> None:
        self.parameter, self.apply = parameter, apply

    def get_arg_types(self) -> gdb.Type | None:
        return self.parameter

    def __call__(self, *arguments: gdb.Value) -> Any:
        return self.apply(arguments[0].dereference(), *arguments[1:])


class Operators(gdb.xmethod.XMethodMatcher):
    """A string or an array is a C++ reference to gdb, which has neither `*` nor `[]`."""

    def match(self, kind: gdb.Type, name: str) -> Any:
        if is_sequence(kind) and name == "operator*":
            return Operator(None, lambda it: it)
        if is_sequence(kind) and name == "operator[]":
            return Operator(gdb.lookup_type("long"), lambda it, index: first_of(it)[index])
        return None


if program := gdb.current_objfile():
    program.pretty_printers.append(for_value)
    # The stubs for gdb lack this base class's constructor and its attributes.
    gdb.xmethod.register_xmethod_matcher(program, Operators("tart"))  # type: ignore
