"""PTX's registers, and the values of its operands. Each register is a variable, which `promote` later removes."""

from collections import ChainMap
from typing import NamedTuple

from xdsl.dialects.builtin import f32, f64, i1, i8, i16, i32, i64
from xdsl.ir import Attribute, SSAValue

from meshcc.compiler.frontend.importer.function import Importer
from meshcc.compiler.frontend.importer.ptx.library import find_routine
from meshcc.compiler.frontend.llvm.syntax import UnsupportedError
from meshcc.compiler.frontend.ptx.syntax import Expression, FloatBits, Instruction, Negation, Operand, Register
from meshcc.compiler.ir.values import INTEGERS, get_bit_width, is_float
from meshcc.dialects import mesh

SINK = Register("_")
# A float of 16 bits is held as its bits.
TYPES: dict[str, Attribute] = {
    **{f"{letter}{kind.bitwidth}": kind for letter in "bsu" for kind in (i8, i16, i32, i64)},
    **dict.fromkeys(("f16", "bf16", "e4m3x2", "e5m2x2"), i16),
    **dict.fromkeys(("f16x2", "bf16x2", "s16x2", "u16x2", "tf32"), i32),
    "f32": f32,
    "f64": f64,
    "pred": i1,
}
_OPERATORS = {"+": "add", "-": "sub", "*": "mul"}


def get_type_size(kind: Attribute) -> int:
    return 1 if kind == i1 else mesh.SIZES[kind]


class _Variable(NamedTuple):
    pointer: SSAValue
    size: int


class Registers:
    """The PTX registers of one function: a statement may declare a register, or open a scope, for later ones."""

    def __init__(self, importer: Importer) -> None:
        self.importer = importer
        self.builder = importer.builder
        self._scopes = ChainMap[str, _Variable]()

    def open_scope(self) -> None:
        self._scopes = self._scopes.new_child()

    def close_scope(self) -> None:
        self._scopes = self._scopes.parents

    def declare(self, name: str, size: int) -> None:
        self._scopes[name] = _Variable(self.builder.alloca(size, size), size)

    def declare_operand(self, name: str, size: int) -> None:
        """Declares `name` in the outermost scope, since its statement may close the current one."""
        self._scopes.maps[-1][name] = _Variable(self.builder.alloca(size, size), size)

    def get_register_size(self, operand: Operand) -> int | None:
        """Returns the size of `operand`, or None if it is not a declared register."""
        if isinstance(operand, Register) and operand.name in self._scopes:
            return self._scopes[operand.name].size
        return None

    def _get_variable(self, operand: Operand, kind: Attribute) -> _Variable:
        if not isinstance(operand, Register):
            raise UnsupportedError("an operand of this PTX must be a register")
        source_name = operand.name.replace("$", "%")
        if operand.name not in self._scopes:
            raise UnsupportedError(
                f"'{source_name}' in this PTX is neither a declared register nor a supported special one"
            )
        variable = self._scopes[operand.name]
        if variable.size < get_type_size(kind) or (kind == i1 and variable.size > 1):
            expected = "a predicate" if kind == i1 else f"{8 * get_type_size(kind)} bits"
            raise UnsupportedError(
                f"the PTX register '{source_name}' has {8 * variable.size} bits, where it needs {expected}"
            )
        return variable

    def _read_special_register(self, register: Register) -> SSAValue | None:
        if register.name in self._scopes or not register.name.startswith("%"):
            return None
        name, *axis = register.name[1:].split(".")
        routine = find_routine(self.importer, Instruction("special", (name, *axis), (SINK,)))
        return routine and routine.build_call(self.importer, ())

    def _build_float_constant(self, number: FloatBits | float, kind: Attribute) -> SSAValue:
        if isinstance(number, FloatBits) and number.width == get_bit_width(kind):
            return self.importer.build_from_bits(number.bits, kind)
        if get_bit_width(kind) < 32:
            raise UnsupportedError("a floating constant in PTX needs a type of 32 or 64 bits")
        value = number.value if isinstance(number, FloatBits) else number
        return self.builder.reinterpret(self.builder.constant(value, f32 if get_bit_width(kind) == 32 else f64), kind)

    def read(self, operand: Operand, kind: Attribute) -> SSAValue:
        """A wider register gives its low bits."""
        builder = self.builder
        match operand:
            case int():
                return builder.constant(operand, kind)
            case float() | FloatBits():
                return self._build_float_constant(operand, kind)
            case Negation(predicate) if kind == i1:
                return builder.binary("xor", self.read(predicate, i1), 1)
            case Expression(left, operator, right) if not is_float(kind):
                return builder.binary(_OPERATORS[operator], self.read(left, kind), self.read(right, kind))
            case Register() if special := self._read_special_register(operand):
                return builder.reinterpret(builder.resize(special, INTEGERS[get_type_size(kind)]), kind)
            case _:
                pointer = self._get_variable(operand, kind).pointer
                return (
                    builder.compare("ne", builder.load(pointer, i8), 0) if kind == i1 else builder.load(pointer, kind)
                )

    def write(self, operand: Operand, value: SSAValue, is_signed: bool = False) -> None:
        """A wider register gets the value extended."""
        if operand == SINK:
            return
        variable = self._get_variable(operand, value.type)
        if value.type == i1 or get_type_size(value.type) < variable.size:
            value = self.builder.resize(self.reinterpret_as_integer(value), INTEGERS[variable.size], is_signed)
        self.builder.store(variable.pointer, value)

    def reinterpret_as_integer(self, value: SSAValue) -> SSAValue:
        return value if value.type == i1 else self.builder.reinterpret(value, INTEGERS[get_type_size(value.type)])
