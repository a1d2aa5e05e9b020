"""Protobuf message classes from a small schema, so that reading a tool's records does not need that tool."""

import threading
from collections.abc import Mapping
from typing import Any

from google.protobuf.message import DecodeError

__all__ = ["DecodeError", "MessageClasses"]

Schema = Mapping[str, Mapping[int, str]]


class MessageClasses:
    """An attribute for each message of a schema such as `{"Summary": {1: "repeated Value value"}, "Value": {…}}`.

    A field is `[repeated] type name`, where the type is a protobuf scalar type or a message of the schema. Every
    single field answers `HasField`, and is written once set, even to zero. Fields that the schema omits are skipped.
    The classes are made on first use, since a log that comes from the cache needs none.
    """

    def __init__(self, package: str, schema: Schema) -> None:
        self._package, self._schema = package, schema
        self._lock = threading.Lock()

    def __getattr__(self, name: str) -> Any:
        if name not in self._schema:
            raise AttributeError(name)
        with self._lock:
            if name not in vars(self):
                vars(self).update(_classes_of(self._package, self._schema))
        return vars(self)[name]


def _classes_of(package: str, schema: Schema) -> dict[str, Any]:
    from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

    kinds = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name=f"{package}.proto", package=package, syntax="proto3")
    for message_name, fields in schema.items():
        message = file.message_type.add(name=message_name)
        for number, declaration in fields.items():
            *repeated, kind, name = declaration.split()
            label = kinds.LABEL_REPEATED if repeated else kinds.LABEL_OPTIONAL
            field = message.field.add(name=name, number=number, label=label)
            if kind in schema:
                field.type, field.type_name = kinds.TYPE_MESSAGE, f".{package}.{kind}"
            else:
                field.type = getattr(kinds, f"TYPE_{kind.upper()}")
            if not repeated:
                field.proto3_optional, field.oneof_index = True, len(message.oneof_decl)
                message.oneof_decl.add(name=f"_{name}")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return {name: message_factory.GetMessageClass(pool.FindMessageTypeByName(f"{package}.{name}")) for name in schema}
