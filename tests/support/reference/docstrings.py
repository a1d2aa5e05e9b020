"""Reads what a function or class says of itself. Types come from its source, which every Python gives alike."""

import ast
import dataclasses
import inspect
import json
import re
import sys
from dataclasses import dataclass, field
from enum import Enum
from functools import cache
from itertools import pairwise

import gymnasium

from rollscope.core.recording.watcher import Watcher
from support.public_surface import INTERNAL

_ROLE = re.compile(r"^:(param|return|raises) ?(\w*):", re.MULTILINE)


@dataclass
class Value:
    """A parameter, a field, a property or a member of an enum."""

    name: str
    type: str = ""
    default: str = ""
    text: str = ""


@dataclass
class Entry:
    """A function, a method or a class."""

    name: str
    text: str
    signature: list[str] | None = None
    """None for a class that users do not call."""
    result_type: str = ""
    decorators: list[str] = field(default_factory=list)
    parameters: list[Value] = field(default_factory=list)
    returns: str = ""
    raises: dict[str, str] = field(default_factory=dict)
    fields: list[Value] = field(default_factory=list)
    methods: list["Entry"] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)
    """Parameters that the docstring describes, and that do not exist."""

    def gaps(self):
        if not self.text:
            yield f"{self.name} has no docstring"
        values = self.parameters + self.fields
        yield from (f"{self.name}: {each.name} is undocumented" for each in values if not each.text)
        yield from (f"{self.name}: {name} is documented, but does not exist" for name in self.unknown)
        for method in self.methods:
            yield from method.gaps()


def read_function(function, name):
    node = _node(function)
    entry, described = _read_docstring(name, function.__doc__)
    _add_parameters(entry, function, {each.arg: each.annotation for each in _arguments(node)}, described)
    entry.result_type = _source(node.returns)
    entry.decorators = [f"@{name}" for name in map(ast.unparse, node.decorator_list) if name.endswith("method")]
    entry.unknown = sorted(described.keys() - inspect.signature(function).parameters.keys())
    return entry


def read_class(kind, public, called):
    """Its constructor, fields and methods.

    :param kind: The class.
    :param public: The classes that have an entry of their own. What they define is not repeated.
    :param called: Whether users make instances, so that the constructor is documented.
    """
    entry, described = _read_docstring(kind.__name__, ast.get_docstring(_node(kind)))
    ours = [base for base in kind.__mro__ if base is kind or base.__module__.startswith("rollscope")]
    inherited = {name for base in ours[1:] if base in public for name, *_ in _members(base)}
    members = {}
    for base in (base for base in ours if base is kind or base not in public):
        for name, node, text in _members(base):
            members.setdefault(name, (node, text))
    texts = {name: text for name, (_, text) in members.items() if text} | _setting_helps(kind) | described
    types = {name: getattr(node, "annotation", None) for name, (node, _) in members.items()}
    if "__init__" in members:
        types |= {each.arg: each.annotation for each in _arguments(members["__init__"][0])}
    if called and ("__init__" in members or dataclasses.is_dataclass(kind) or issubclass(kind, tuple)):
        _add_parameters(entry, kind, types, texts)
    entry.unknown = sorted(described.keys() - types.keys())
    left_out = {*inherited, *INTERNAL.get(kind, ()), *(each.name for each in entry.parameters)}
    for name, (node, _) in members.items():
        if name[0] == "_" or name in left_out:
            continue
        if not isinstance(node, ast.FunctionDef):
            shown = _literal(kind[name].value) if issubclass(kind, Enum) else _source(types[name])
            entry.fields.append(Value(name, shown, _class_default(kind, name), texts.get(name, "")))
        elif not (inspect.isroutine(method := getattr(kind, name)) and callable(method)):
            entry.fields.append(Value(name, _source(node.returns), text=texts.get(name, "")))
        elif method.__doc__ or not _is_gymnasiums(kind, name):
            entry.methods.append(read_function(method, f"{kind.__name__}.{name}"))
    return entry


def _is_gymnasiums(kind, method):
    """Such a method needs a docstring only where it does something else than Gymnasium's."""
    base = gymnasium.Space if issubclass(kind, gymnasium.Space) else gymnasium.Env
    return issubclass(kind, base | Watcher) and hasattr(base, method)


def _read_docstring(name, docstring):
    text, *parts = _ROLE.split(inspect.cleandoc(docstring or ""))
    entry, described = Entry(name, text.strip()), {}
    for role, subject, words in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        if role == "return":
            entry.returns = words
        else:
            (described if role == "param" else entry.raises)[subject] = words
    return entry, described


def _add_parameters(entry, called, types, texts):
    entry.signature = []
    for name, parameter in inspect.signature(called).parameters.items():
        if name == "self" or name in INTERNAL.get(called, ()):
            continue
        if parameter.kind is parameter.KEYWORD_ONLY and not any(part[0] == "*" for part in entry.signature):
            entry.signature.append("*")
        shown = {parameter.VAR_POSITIONAL: "*", parameter.VAR_KEYWORD: "**"}.get(parameter.kind, "") + name
        default = _default(called, parameter)
        entry.signature.append(f"{shown}={default}" if default else shown)
        entry.parameters.append(Value(shown, _source(types[name]), default, texts.get(name, "")))


def _default(called, parameter):
    declared = getattr(called, "__dataclass_fields__", {}).get(parameter.name)
    if declared and declared.default_factory is not dataclasses.MISSING:
        return _literal(declared.default_factory())
    return "" if parameter.default is parameter.empty else _literal(parameter.default)


def _class_default(kind, name):
    """Of an attribute that a subclass may set."""
    is_record = dataclasses.is_dataclass(kind) or issubclass(kind, Enum | tuple)
    return _literal(vars(kind)[name]) if name in vars(kind) and not is_record else ""


def _literal(value):
    if isinstance(value, int) and value and not value % 2**20:
        return f"{value >> 20} * 2**20"
    return json.dumps(value) if isinstance(value, str) else repr(value).replace("'", '"')


def _setting_helps(kind):
    declared = getattr(kind, "__dataclass_fields__", {})
    return {name: each.metadata["help"] + "." for name, each in declared.items() if "help" in each.metadata}


def _members(kind):
    """The name, node and docstring of each method and attribute, those that `__init__` sets included."""
    body = _node(kind).body
    yield from _attributes(body, ast.Name)
    for node in body:
        if isinstance(node, ast.FunctionDef):
            yield node.name, node, ast.get_docstring(node)
            if node.name == "__init__":
                yield from _attributes(node.body, ast.Attribute)


def _attributes(body, target_type):
    for node, following in pairwise([*body, None]):
        if isinstance(node, ast.Assign | ast.AnnAssign):
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            if isinstance(target, target_type):
                is_text = isinstance(following, ast.Expr) and isinstance(following.value, ast.Constant)
                yield ast.unparse(target).removeprefix("self."), node, following.value.value if is_text else None


def _arguments(node):
    return (each for each in ast.walk(node.args) if isinstance(each, ast.arg))


def _source(annotation):
    text = ast.unparse(annotation).replace("'", "") if annotation else ""
    return re.sub(r"^ClassVar\[(.*)\]$", r"\1", text).replace("os.PathLike[str]", "PathLike")


def _node(definition):
    node = _tree(sys.modules[definition.__module__])
    for name in definition.__qualname__.split("."):
        node = next(each for each in ast.walk(node) if _defines(each, name))
    return node


def _defines(node, name):
    return isinstance(node, ast.FunctionDef | ast.ClassDef) and node.name == name


@cache
def _tree(module):
    return ast.parse(inspect.getsource(module))
