"""Follows a pickle's instructions, making records where `pickle` would import and call.

A subclass of `pickle.Unpickler` would do for that, but its memory cannot be bounded: ten bytes make it allocate
gigabytes, and a deeply nested key overflows the stack.
"""

import io
import pickle
import pickletools
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

from ...base.errors import IncompleteError, UnreadableError
from ...base.progress import Progress
from ...remote.placeholders import open_bytes
from ..fileio.damage import errors_naming
from .arrays import array_of_call, array_of_state
from .records import Global, Record

LARGEST_PICKLE_BYTES = 1 << 30
MOST_INSTRUCTIONS = 2_000_000
_LONGEST_LINE_BYTES = 16 << 20
_LONGEST_KEY = 16
_BETWEEN_CHECKS = 1000
_SHORT_BYTES = 16
"""The limit on instructions bounds what reads of this size add up to."""
_ENDS_EARLY = "the pickle ends early"

_CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False, "EMPTY_TUPLE": ()}
_LITERALS = frozenset(
    opcode.name
    for opcode in pickletools.opcodes
    if any(kind in opcode.name for kind in ("INT", "LONG1", "LONG4", "FLOAT", "STRING", "UNICODE", "BYTES"))
) | {"LONG"}


def read_pickle(path: Path, progress: Progress | None = None) -> Any:
    with open_bytes(path) as file, errors_naming(path):
        return load_pickle(file, progress=progress)


def load_pickle(
    data: bytes | IO[bytes], resolve: Callable[[Any], object] | None = None, progress: Progress | None = None
) -> Any:
    """Reads one pickle, and leaves a file just after it. `resolve` says what a persistent id stands for."""
    source = io.BytesIO(data) if isinstance(data, bytes) else data
    file, read = _BoundedFile(source), source.read
    machine = _Machine(resolve or (lambda identity: Record("persistent_id", (identity,))), file)
    try:
        for _ in range(MOST_INSTRUCTIONS // _BETWEEN_CHECKS):
            if progress:
                progress.check()
            for _ in range(_BETWEEN_CHECKS):
                if (instruction := _INSTRUCTIONS.get(code := read(1))) is None:
                    return machine.stop(code)
                follow, read_argument = instruction
                follow(machine, read_argument and read_argument(file))
    except UnreadableError:
        raise
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError, DeprecationWarning) as error:
        raise UnreadableError(f"the pickle is damaged ({str(error)[:200]})") from error
    raise UnreadableError(f"the pickle has more than the limit of {MOST_INSTRUCTIONS:,} instructions")


class _BoundedFile:
    """Checks a length that the pickle announces before any memory is set aside for it."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        start = file.tell()
        self._end = file.seek(0, io.SEEK_END)
        self._allowed = LARGEST_PICKLE_BYTES
        file.seek(start)

    def read(self, size: int) -> bytes:
        if size > _SHORT_BYTES:
            if size > self._end - self._file.tell():
                raise IncompleteError(_ENDS_EARLY)
            self.charge(size)
        if len(data := self._file.read(size)) < size:
            raise IncompleteError(_ENDS_EARLY)
        return data

    def read_byte(self) -> int:
        if not (data := self._file.read(1)):
            raise IncompleteError(_ENDS_EARLY)
        return data[0]

    def readline(self) -> bytes:
        line = self._file.readline(_LONGEST_LINE_BYTES)
        self.charge(len(line))
        if self._file.tell() == self._end:
            raise IncompleteError(_ENDS_EARLY)
        return line

    def charge(self, size: int) -> None:
        self._allowed -= size
        if self._allowed < 0:
            raise UnreadableError(f"the pickle holds more than the limit of {LARGEST_PICKLE_BYTES >> 20} MiB")


class _Machine:
    def __init__(self, resolve: Callable[[Any], object], file: _BoundedFile) -> None:
        self.stack: list[Any] = []
        self._resolve, self._file = resolve, file
        self._marks: list[int] = []
        self._memo: dict[int, Any] = {}
        self._memo_key_of: dict[int, int] = {}
        """Where the records of unfinished arrays are remembered, by their identity."""

    def stop(self, code: bytes) -> Any:
        """At what is no instruction to follow."""
        if code == pickle.STOP:
            return self.stack.pop()
        raise ValueError(f"{code!r} is no instruction") if code else IncompleteError(_ENDS_EARLY)

    def push(self, value: object) -> None:
        self.stack.append(value)

    def remember(self, key: int | None) -> None:
        key = len(self._memo) if key is None else key
        self._memo[key] = top = self.stack[-1]
        if type(top) is Record and top.name == "_reconstruct":
            self._memo_key_of[id(top)] = key

    def recall(self, key: int) -> None:
        self.stack.append(self._memo[key])

    def mark(self, _: None) -> None:
        self._marks.append(len(self.stack))

    def reduce(self, _: None) -> None:
        self.stack.append(self._call(*self._take(2)))

    def pair(self, _: None) -> None:
        self.stack.append(tuple(self._take(2)))

    def follow(self, argument: Any, opcode: str) -> None:
        """All but the commonest instructions."""
        stack = self.stack
        match opcode:
            case "EMPTY_DICT":
                stack.append({})
            case "NONE" | "NEWTRUE" | "NEWFALSE" | "EMPTY_TUPLE":
                stack.append(_CONSTANTS[opcode])
            case "TUPLE":
                stack.append(tuple(self._marked()))
            case "TUPLE1" | "TUPLE3":
                stack.append(tuple(self._take(int(opcode[-1]))))
            case "EMPTY_LIST" | "EMPTY_SET":
                stack.append([])
            case "LIST" | "FROZENSET":
                stack.append(self._marked())
            case "APPEND" | "APPENDS" | "ADDITEMS":
                values = self._take(1) if opcode == "APPEND" else self._marked()
                (stack[-1].appended if isinstance(stack[-1], Record) else stack[-1]).extend(values)
            case "DICT":
                stack.append(_paired(self._marked()))
            case "SETITEM" | "SETITEMS":
                pairs = _paired(self._take(2) if opcode == "SETITEM" else self._marked())
                (stack[-1].items if isinstance(stack[-1], Record) else stack[-1]).update(pairs)
            case "GLOBAL" | "STACK_GLOBAL":
                stack.append(_global(argument or self._take(2)[1]))
            case "NEWOBJ_EX":
                stack.append(self._call(*self._take(3)[:2]))
            case "INST" | "OBJ":
                callee, *args = [_global(argument), *self._marked()] if argument else self._marked()
                stack.append(self._call(callee, tuple(args)))
            case "BUILD":
                self._build(stack.pop())
            case "BINPERSID" | "PERSID":
                stack.append(self._resolve(stack.pop() if argument is None else argument))
            case "BYTEARRAY8":
                stack.append(bytes(argument))
            case "POP":
                (self._marks if self._marks and self._marks[-1] == len(stack) else stack).pop()
            case "POP_MARK":
                self._marked()
            case "DUP":
                stack.append(stack[-1])
            case "PROTO" | "FRAME" | "READONLY_BUFFER":
                pass
            case _:
                raise UnreadableError(f"the pickle needs something from outside the file ({opcode})")

    def _take(self, count: int) -> list[Any]:
        if count > len(self.stack):
            raise IndexError("a value is missing")
        values = self.stack[-count:]
        del self.stack[-count:]
        return values

    def _marked(self) -> list[Any]:
        mark = self._marks.pop()
        values = self.stack[mark:]
        del self.stack[mark:]
        return values

    def _call(self, callee: object, args: tuple[Any, ...]) -> Any:
        if not isinstance(args, tuple):
            raise TypeError("a call has no arguments")
        name = callee.name if isinstance(callee, Global | Record) else "object"
        match name, args:
            case ("OrderedDict", ()) | ("defaultdict", _):
                return {}
            case "OrderedDict", (list() as pairs,):  # as Python 2 wrote it
                self._file.charge(100 * len(pairs))
                return {_key(key): value for key, value in pairs}
            case ("set" | "frozenset", (list() as same,)) | ("bytearray", (bytes() as same,)):
                return same
            case "bytes" | "bytearray", ():
                return b""
            case "encode", (str() as text, "latin1"):  # how protocol 2 spells bytes
                self._file.charge(len(text))
                return text.encode("latin-1")
            case "_reconstructor", (Global(name), *_):  # how protocols 0 and 1 make an object
                return Record(name)
        return self._charged(array_of_call(Record(name, args)), args)

    def _build(self, state: object) -> None:
        record = self.stack[-1]
        if isinstance(record, Record):
            record.state = state
            self.stack[-1] = self._charged(array_of_state(record), state)
            if (key := self._memo_key_of.pop(id(record), None)) is not None:
                self._memo[key] = self.stack[-1]

    def _charged(self, made: Any, parts: Any) -> Any:
        """Counts what was copied rather than viewed: a pickle can have the same data copied again and again."""
        if not isinstance(made, Record) and not (made.ndim and any(isinstance(part, bytes) for part in parts)):
            self._file.charge(made.nbytes)
        return made


_COMMONEST: dict[str, Callable[[_Machine, None], None]] = {
    "MARK": _Machine.mark,
    "TUPLE2": _Machine.pair,
    "REDUCE": _Machine.reduce,
    "NEWOBJ": _Machine.reduce,
}


def _instruction(opcode: pickletools.OpcodeInfo) -> tuple[Callable[[_Machine, Any], None], Any]:
    """How to follow it, and how to read its argument if it has one."""
    name = opcode.name
    reader: Any = opcode.arg and opcode.arg.reader
    if opcode.arg is pickletools.uint1:
        reader = _BoundedFile.read_byte
    if name in _COMMONEST:
        return _COMMONEST[name], reader
    if name in _LITERALS:
        return _Machine.push, reader
    if name.endswith(("MEMOIZE", "PUT", "GET")):
        return _Machine.recall if name.endswith("GET") else _Machine.remember, reader
    return lambda machine, argument: machine.follow(argument, name), reader


_INSTRUCTIONS = {each.code.encode("latin-1"): _instruction(each) for each in pickletools.opcodes if each.name != "STOP"}


def _global(name: str) -> Global:
    return Global(name[-200:].rpartition(" ")[2].rpartition(".")[2])


def _paired(values: list[Any]) -> dict[Any, Any]:
    return dict(zip(map(_key, values[::2]), values[1::2], strict=True))


def _key(key: object) -> Any:
    """Hashing a tuple visits all that is in it, so only short, flat ones stay as they are."""
    if type(key) is str:
        return key
    parts = key if isinstance(key, tuple) and len(key) <= _LONGEST_KEY else (key,)
    is_plain = all(part.__hash__ and not isinstance(part, tuple) for part in parts)
    return key if is_plain else Record("key", (key,))
