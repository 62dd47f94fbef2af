"""The protos as lines of text: a type or a service, then its members."""

from tests.product import importable_names, load


def proto_lines():
    for name in importable_names():
        if name.endswith("_pb2"):
            file = load(name).DESCRIPTOR
            yield from _type_lines(file.message_types_by_name.values(), file.enum_types_by_name.values())
            for service in file.services_by_name.values():
                yield " ".join([service.full_name, *map(_rpc, service.methods)])


def proto_members(lines):
    return {f"{name} {member}" for name, *members in map(str.split, lines) for member in ("", *members)}


def _type_lines(messages, enums):
    for enum in enums:
        yield " ".join([enum.full_name, *(f"{value.name}={value.number}" for value in enum.values)])
    for message in messages:
        yield " ".join([message.full_name, *map(_field, message.fields)])
        yield from _type_lines(message.nested_types, message.enum_types)


def _field(field):
    named = field.message_type or field.enum_type
    return f"{field.name}={field.number}:{named.name if named else field.type}{'[]' * field.is_repeated}"


def _rpc(method):
    request = method.input_type.name + "[]" * method.client_streaming
    return f"{method.name}({request}):{method.output_type.name}{'[]' * method.server_streaming}"
