"""Protobuf message classes from a small schema, so that reading a tool's records does not need that tool."""

from collections.abc import Mapping
from types import SimpleNamespace

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import DecodeError

__all__ = ["DecodeError", "message_classes"]

_Field = descriptor_pb2.FieldDescriptorProto


def message_classes(package: str, schema: Mapping[str, Mapping[int, str]]) -> SimpleNamespace:
    """A class for each message of a schema such as `{"Summary": {1: "repeated Value value"}, "Value": {…}}`.

    A field is `[repeated] type name`, where the type is a protobuf scalar type or a message of the schema. Every
    single field answers `HasField`, and is written once set, even to zero. Fields that the schema omits are skipped.
    """
    file = descriptor_pb2.FileDescriptorProto(name=f"{package}.proto", package=package, syntax="proto3")
    for message_name, fields in schema.items():
        message = file.message_type.add(name=message_name)
        for number, declaration in fields.items():
            *repeated, kind, name = declaration.split()
            label = _Field.LABEL_REPEATED if repeated else _Field.LABEL_OPTIONAL
            field = message.field.add(name=name, number=number, label=label)
            if kind in schema:
                field.type, field.type_name = _Field.TYPE_MESSAGE, f".{package}.{kind}"
            else:
                field.type = getattr(_Field, f"TYPE_{kind.upper()}")
            if not repeated:
                field.proto3_optional, field.oneof_index = True, len(message.oneof_decl)
                message.oneof_decl.add(name=f"_{name}")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return SimpleNamespace(
        **{name: message_factory.GetMessageClass(pool.FindMessageTypeByName(f"{package}.{name}")) for name in schema}
    )
