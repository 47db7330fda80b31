"""LLVM functions and modules, with structured control flow."""

import itertools
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from meshcc.sim.llvm.values import I1, I32, I64, LANES, MASK, PTR, V32, Operand, Type, Value, Variable, constant

Body = Callable[..., Sequence[Value] | None]


@dataclass(frozen=True)
class Signature:
    name: str
    results: tuple[Type, ...]
    convention: str

    @property
    def result_text(self) -> str:
        if len(self.results) > 1:
            return "{" + ", ".join(kind.text for kind in self.results) + "}"
        return self.results[0].text if self.results else "void"


class Module:
    def __init__(self) -> None:
        self.declarations: dict[str, str] = {}
        self._functions: dict[str, Signature] = {}
        self._texts: list[str] = []

    def define_function(
        self, name: str, parameters: Sequence[Type], body: Body, attributes: str = "noinline"
    ) -> Signature:
        """Emits `body(code, *arguments)` the first time that `name` is requested. `export` makes it callable from C."""
        if name in self._functions:
            return self._functions[name]
        code = FunctionBuilder(self)
        arguments = [Value(code, kind, f"%p{index}") for index, kind in enumerate(parameters)]
        results = body(code, *arguments) or ()
        linkage = "internal"
        convention = "fastcc"
        if attributes == "export":
            linkage = convention = attributes = ""
        signature = Signature(name, tuple(value.type for value in results), convention)
        self._functions[name] = signature
        head = f'{linkage} {convention} {signature.result_text} @"{name}"({", ".join(map(str, arguments))})'
        attributes += ' nounwind "min-legal-vector-width"="1024"'
        self._texts.append(f"define {head} {attributes} {{\n{code.finish(signature, results)}}}")
        return signature

    def __str__(self) -> str:
        weights = '!0 = !{!"branch_weights", i32 1, i32 1000}'
        return "\n".join([*self.declarations.values(), *self._texts, weights, ""])


class FunctionBuilder:
    """Builds the body of one function. Variables are stack slots, which LLVM promotes to registers."""

    def __init__(self, module: Module) -> None:
        self.module = module
        self._numbers = itertools.count()
        self._allocations: list[str] = []
        self._lines: list[str] = []
        self._open = True

    def finish(self, signature: Signature, results: Sequence[Value]) -> str:
        returned = str(results[0]) if results else "void"
        if len(results) > 1:
            returned = f"{signature.result_text} poison"
            for index, value in enumerate(results):
                returned = f"{signature.result_text} {self.emit(I1, f'insertvalue {returned}, {value}, {index}').name}"
        self.terminate_block(f"ret {returned}")
        return "\n".join([*self._allocations, *self._lines, ""])

    # Instructions.

    def emit_statement(self, text: str) -> None:
        if not self._open:
            self.start_block(self.create_label())
        self._lines.append(text)

    def emit(self, kind: Type, text: str) -> Value:
        name = f"%v{next(self._numbers)}"
        self.emit_statement(f"{name} = {text}")
        return Value(self, kind, name)

    def constant(self, kind: Type, number: float) -> Value:
        return constant(self, kind, number)

    def vector(self, kind: Type, numbers: Iterable[int]) -> Value:
        elements = [f"{kind.scalar.text} {int(number)}" for number in numbers]
        return Value(self, Type(kind.kind, kind.bits, len(elements)), f"<{', '.join(elements)}>")

    @property
    def lanes(self) -> Value:
        return self.vector(V32, range(LANES))

    def define_table(self, name: str, kind: Type, numbers: Sequence[int]) -> Value:
        elements = ", ".join(f"{kind.text} {number}" for number in numbers)
        text = f'@"{name}" = private constant [{len(numbers)} x {kind.text}] [{elements}], align 64'
        self.module.declarations[name] = text
        return Value(self, PTR, f'@"{name}"')

    def call_external(self, name: str, result: Type | None, *arguments: Value) -> Value:
        returns = result.text if result else "void"
        self.module.declarations[name] = f"declare {returns} @{name}({', '.join(a.type.text for a in arguments)})"
        text = f"call {returns} @{name}({', '.join(map(str, arguments))})"
        if result is None:
            self.emit_statement(text)
            return self.constant(I1, 0)
        return self.emit(result, text)

    def call_intrinsic(self, name: str, result: Type | None, *arguments: Value) -> Value:
        return self.call_external(f"llvm.{name}", result, *arguments)

    def call(self, name: str, body: Body, *arguments: Value, attributes: str = "noinline") -> list[Value]:
        """Calls the helper of this name, and emits it from `body` if it is new."""
        signature = self.module.define_function(name, [argument.type for argument in arguments], body, attributes)
        text = f'call {signature.convention} {signature.result_text} @"{name}"({", ".join(map(str, arguments))})'
        if not signature.results:
            self.emit_statement(text)
            return []
        result = self.emit(signature.results[0], text)
        if len(signature.results) == 1:
            return [result]
        aggregate = f"{signature.result_text} {result.name}"
        return [self.emit(kind, f"extractvalue {aggregate}, {index}") for index, kind in enumerate(signature.results)]

    def zero_memory(self, pointer: Value, size: Value | int) -> None:
        count = size if isinstance(size, Value) else self.constant(I64, size)
        self.call_intrinsic("memset.p0.i64", None, pointer, self.constant(Type("i", 8), 0), count, self.constant(I1, 0))

    def fence(self, ordering: str) -> None:
        self.emit_statement(f"fence {ordering}")

    def create_variable(self, kind: Type, initial: Operand | None = None) -> Variable:
        name = f"%v{next(self._numbers)}"
        self._allocations.append(f"{name} = alloca {kind.text}")
        cell = Variable(Value(self, PTR, name), kind)
        if initial is not None:
            cell.set(initial)
        return cell

    def create_variable_from(self, value: Value) -> Variable:
        return self.create_variable(value.type, value)

    def make_lane_reader(self, vector: Value) -> Callable[[Value], Value]:
        """Returns a function that reads one lane of `vector` at a run-time index, from one copy in memory."""
        copy = self.create_variable_from(vector).pointer
        return lambda index: copy.at(index, vector.type.scalar.size).load(vector.type.scalar)

    # Control flow.

    def create_label(self) -> str:
        return f"L{next(self._numbers)}"

    def start_block(self, label: str) -> None:
        self.jump(label)
        self._lines.append(f"{label}:")
        self._open = True

    def terminate_block(self, text: str) -> None:
        if self._open:
            self._lines.append(text)
            self._open = False

    def jump(self, label: str) -> None:
        self.terminate_block(f"br label %{label}")

    def branch(self, condition: Value, taken: str, otherwise: str, unlikely: bool = False) -> None:
        weights = ", !prof !0" if unlikely else ""
        self.terminate_block(f"br {condition}, label %{taken}, label %{otherwise}{weights}")

    def jump_if(self, condition: Value, label: str, unlikely: bool = False) -> None:
        fallthrough = self.create_label()
        self.branch(condition, label, fallthrough, unlikely)
        self.start_block(fallthrough)

    def switch(self, value: Value, cases: dict[int, str], default: str) -> None:
        arms = " ".join(f"{value.type.text} {case}, label %{label}" for case, label in cases.items())
        self.terminate_block(f"switch {value}, label %{default} [{arms}]")

    @contextmanager
    def if_then(self, condition: Value, unlikely: bool = False) -> Generator[None]:
        body = self.create_label()
        after = self.create_label()
        self.branch(condition, body, after, unlikely)
        self.start_block(body)
        yield
        self.start_block(after)

    @contextmanager
    def if_else(self, condition: Value, unlikely: bool = False) -> Generator[Callable[[], None]]:
        """In `with code.if_else(c) as otherwise:`, the code before `otherwise()` runs if c holds, and else the rest."""
        body = self.create_label()
        other = self.create_label()
        after = self.create_label()

        def otherwise() -> None:
            self.jump(after)
            self.start_block(other)

        self.branch(condition, body, other, unlikely)
        self.start_block(body)
        yield otherwise
        self.start_block(after)

    @contextmanager
    def loop(self) -> Generator[tuple[str, str]]:
        """An infinite loop. Yields the labels of its header and of its exit."""
        head = self.create_label()
        after = self.create_label()
        self.start_block(head)
        yield head, after
        self.jump(head)
        self.start_block(after)

    @contextmanager
    def for_range(self, start: Value | int, stop: Value) -> Generator[Value]:
        counter = self.create_variable(stop.type, start)
        with self.loop() as (_, after):
            index = counter.get()
            self.jump_if(index >= stop, after)
            counter.set(index + 1)
            yield index

    @contextmanager
    def for_each_lane(self, mask: Value) -> Generator[Value]:
        remaining = self.create_variable_from(mask.bits.zext(I32))
        with self.loop() as (_, after):
            bits = remaining.get()
            self.jump_if(bits.eq(0), after)
            remaining.set(bits & (bits - 1))
            yield bits.count_zeros("trailing")

    @contextmanager
    def for_each_uniform_subset(self, mask: Value, *keys: Value) -> Generator[tuple[Value, list[Value]]]:
        """Splits `mask` into the sets of lanes that agree on all `keys`, and yields each with its keys as scalars.

        The body runs at least once, if necessary with an empty set.
        """
        remaining = self.create_variable(MASK, mask)
        with self.loop() as (_, after):
            pending = matching = remaining.get()
            first = pending.first_lane()
            scalars = [key.lane(first) for key in keys]
            for key, scalar in zip(keys, scalars, strict=True):
                matching &= key.eq(scalar)
            yield matching, scalars
            remaining.set(pending ^ matching)
            again = self.create_label()
            self.branch(remaining.get().any(), again, after, unlikely=True)
            self.start_block(again)
