"""The messages between the runtime and the compiler's server. Each is one line of JSON on a pipe."""

import json

from meshcc.sim.target.image import NO_SPECIALIZATION, KernelIr, Source, SpecializationKey
from meshcc.sim.target.machine import Machine
from meshcc.sim.target.placement import Shape
from meshcc.sim.target.records import Binary, Record, deserialize, serialize


class VariantRequest(Record, frozen=True):
    kernel_ir: KernelIr
    machine: Machine
    block: Shape | None = None  # None asks for the generic variant
    specialization: SpecializationKey = NO_SPECIALIZATION
    plugins: tuple[Source, ...] = ()
    include_ir: bool = False
    optional_pass_count: int | None = None  # run only the first so many of the passes that -O0 omits


class VariantReply(Record, frozen=True):
    image: Binary = b""  # it has one kernel, with one variant
    ir: str = ""
    remarks: tuple[str, ...] = ()
    optional_passes: tuple[str, ...] = ()  # those of the pipeline that -O0 omits
    error: str = ""


class InstanceRequest(Record, frozen=True):
    """Asks for one instance of a library's kernel template. The reply's image has that kernel and its IR."""

    instance: str  # as C++ names it
    files: tuple[Source, ...]  # the first defines the template, and may include the others
    machine: Machine
    checked: bool = False


def encode_message(message: VariantRequest | InstanceRequest | VariantReply) -> bytes:
    return json.dumps(serialize(message)).encode() + b"\n"


def decode_message[Message: (VariantRequest, InstanceRequest, VariantReply)](
    kind: type[Message], line: bytes
) -> Message:
    return deserialize(kind, json.loads(line))


def decode_request(line: bytes) -> VariantRequest | InstanceRequest:
    data = json.loads(line)
    return deserialize(InstanceRequest, data) if "instance" in data else deserialize(VariantRequest, data)
