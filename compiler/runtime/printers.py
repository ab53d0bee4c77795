"""Shows Tart's values in gdb as a program would write them."""
import gdb
import gdb.xmethod


def name_of(type):
    return (type.unqualified().name or "").replace("::", ".")


def is_sequence(type):
    return type.code == gdb.TYPE_CODE_STRUCT and (name_of(type) == "tart.core.String" or name_of(type).endswith("[]"))


def first_of(sequence):
    """The address of its elements. gdb would refuse to read a long array whole."""
    element = sequence.type.fields()[1].type.target()
    return (sequence["length"].address + 1).cast(element.pointer())


class Plain:
    def __init__(self, value):
        self.to_string = lambda: value


class Text:
    def __init__(self, string):
        self.to_string = lambda: first_of(string).lazy_string("utf-8", int(string["length"]))
        self.display_hint = lambda: "string"


class Items:
    def __init__(self, title, items, hint="array"):
        self.to_string = lambda: title
        self.children = lambda: ((str(index), item) for index, item in enumerate(items()))
        self.display_hint = lambda: hint


def elements(array, count):
    first = first_of(array)
    return (first[index] for index in range(int(count)))


def entries(table, fields):
    used = elements(table["entries"].referenced_value(), table["filled"])
    return (entry[field] for entry in used if entry["hash"] != 0 for field in fields)


def for_object(it):
    name = name_of(it.type)
    if name == "tart.core.String":
        return Text(it)
    if is_sequence(it.type):
        return Items("array of %d" % it["length"], lambda: elements(it, it["length"]))
    if name.startswith("tart.collections.ArrayList[") and name.endswith("]"):
        return Items("list of %d" % it["used"], lambda: elements(it["items"].referenced_value(), it["used"]))
    if name.startswith("tart.collections.HashSet[") and name.endswith("]"):
        return Items("set of %d" % it["table"]["size"], lambda: entries(it["table"], ["key"]))
    if name.startswith("tart.collections.HashMap[") and name.endswith("]"):
        return Items("map of %d" % it["table"]["size"], lambda: entries(it["table"], ["key", "value"]), "map")
    return None


def for_value(value):
    type = value.type.unqualified()
    if type.code in (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_PTR):
        target = type.target()
        if not is_sequence(target) and not name_of(target).startswith("tart.collections."):
            return None
        address = value if type.code == gdb.TYPE_CODE_PTR else value.address
        return Plain("null") if int(address) == 0 else for_object(address.dereference())
    if type.code != gdb.TYPE_CODE_STRUCT:
        return None
    fields = [field.name for field in type.fields()]
    if fields[:1] == ["__tag"]:
        # gdb lists only the member that is held.
        return Plain({"void": "void", "Null": "null"}.get(fields[-1]) or value[type.fields()[-1]])
    return for_object(value)


class Operator(gdb.xmethod.XMethodWorker):
    def __init__(self, parameters, apply):
        self.parameters, self.apply = parameters, apply

    def get_arg_types(self):
        return self.parameters

    def __call__(self, address, *arguments):
        return self.apply(address.dereference(), *arguments)


class Operators(gdb.xmethod.XMethodMatcher):
    """A string or an array is a C++ reference to gdb, which would have neither `*` nor `[]` on it."""

    def match(self, type, name):
        if is_sequence(type) and name == "operator*":
            return Operator(None, lambda it: it)
        if is_sequence(type) and name == "operator[]":
            return Operator(gdb.lookup_type("long"), lambda it, index: first_of(it)[index])
        return None


gdb.current_objfile().pretty_printers.append(for_value)
gdb.xmethod.register_xmethod_matcher(gdb.current_objfile(), Operators("tart"))
