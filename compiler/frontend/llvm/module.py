"""A module of printed LLVM IR. It is cut into lines at once, and a line is parsed only when it is needed."""

import re
from dataclasses import dataclass, field
from functools import cached_property

from meshcc.compiler.frontend.llvm.layout import Layout
from meshcc.compiler.frontend.llvm.metadata import Metadata
from meshcc.compiler.frontend.llvm.syntax import Header, Instruction, Variable, parse

_NAME = r'([-\w$.]+|"[^"]*")'
_TYPE = re.compile(rf"%{_NAME} = type (.*)")
_VARIABLE = re.compile(
    rf"@{_NAME} = ((?:\w+ )*?)((?:addrspace\(\d+\) )?(?:externally_initialized )?(?:global|constant) .*)"
)
_ALIAS = re.compile(rf"@{_NAME} = [\w ]*alias .*@{_NAME}")
_LINKAGES = r"private|internal|available_externally|linkonce_odr|linkonce|weak_odr|weak|external|common"
_BEFORE_RESULT = re.compile(rf"(?:(?:define|declare|{_LINKAGES}|dso_local|hidden|protected|ptx_kernel|![\w.]+ !\d+) )*")
_VARIABLE_TAIL = re.compile(r'(?:, (?:section "[^"]*"|comdat(?:\([^)]*\))?|align \d+|!\w+ !\d+))*(?: #\d+)?$')
_STATEMENT = re.compile(rf"  (?:%{_NAME} = )?(.*?)((?:, ![\w.]+ !\d+)*)")
_ATTACHMENT = re.compile(r"!([\w.]+) !(\d+)")
_DECLARATION = re.compile(rf" +#dbg_declare\(ptr %{_NAME}, !(\d+), !DIExpression\(.*\), !(\d+)\)")


def _parse_attachments(text: str) -> dict[str, int]:
    return {name: int(number) for name, number in _ATTACHMENT.findall(text)}


@dataclass(frozen=True)
class Statement:
    result: str
    text: str
    attachments: dict[str, int]  # `dbg` is its source location

    @property
    def instruction(self) -> Instruction:
        return parse(self.text, "instruction")


@dataclass(eq=False)
class Global:
    """A function or a variable. Its `words` are those of its linkage."""

    name: str
    words: tuple[str, ...]
    text: str
    is_definition: bool

    @property
    def is_private(self) -> bool:
        return "private" in self.words or "internal" in self.words

    @property
    def is_mergeable(self) -> bool:
        """Inline functions and instances of templates may be defined in many units."""
        return any(word.startswith(("linkonce", "weak", "available_externally", "common")) for word in self.words)


@dataclass(eq=False)
class LlvmGlobalVariable(Global):
    tail: str = ""

    @property
    def variable(self) -> Variable:
        return parse(self.text, "variable")

    @property
    def align(self) -> int:
        found = re.search(r", align (\d+)", self.tail)
        return int(found[1]) if found else 1

    @property
    def debug_node_number(self) -> int | None:
        return _parse_attachments(self.tail).get("dbg")


@dataclass(eq=False)
class Function(Global):
    lines: list[str] = field(default_factory=list[str])

    @property
    def is_kernel(self) -> bool:
        return "ptx_kernel" in self.words

    @property
    def header(self) -> Header:
        end = re.sub(r" (section|comdat)\b.*", "", self.text).rindex(")")
        return parse(self.text[: end + 1], "header")

    @property
    def debug_node_number(self) -> int | None:
        return _parse_attachments(self.text).get("dbg")

    @cached_property
    def declarations(self) -> dict[str, tuple[int, int]]:
        """For the address of each source variable, the metadata of the variable and of its location."""
        matches = filter(None, map(_DECLARATION.fullmatch, self.lines))
        return {match[1]: (int(match[2]), int(match[3])) for match in matches}

    def parse_blocks(self) -> dict[str, list[Statement]]:
        """Returns the statements of each block by its label. The first is the entry."""
        blocks: dict[str, list[Statement]] = {}
        statements: list[Statement] = []
        # A switch has a line for each case.
        for line in re.sub(r"\n +(?=i\d|\])", " ", "\n".join(self.lines)).split("\n"):
            if label := re.match(rf"{_NAME}:", line):
                statements = blocks[label[1]] = []
            elif not line.lstrip().startswith("#dbg") and (match := _STATEMENT.fullmatch(line)):
                statements.append(Statement(match[1] or "", match[2], _parse_attachments(match[3])))
        return blocks


class Module:
    def __init__(self, text: str) -> None:
        self.globals: dict[str, Function | LlvmGlobalVariable] = {}
        self.aliases: dict[str, str] = {}
        self._attributes: dict[str, str] = {}
        types: dict[str, str] = {}
        nodes: dict[int, str] = {}
        lines = iter(text.split("\n"))
        for line in lines:
            if line.startswith("!") and line[1].isdigit():
                number, _, node = line[1:].partition(" = ")
                nodes[int(number)] = node
            elif line.startswith(("define", "declare")):
                function = self._add_function(line)
                if function.is_definition:
                    function.lines = list(iter(lines.__next__, "}"))
            elif line.startswith("@"):
                self._add_variable(line)
            elif line.startswith("attributes"):
                self._attributes[line.split()[1]] = line
            elif match := _TYPE.fullmatch(line):
                types[match[1]] = match[2]
        self.layout = Layout(types)
        self.metadata = Metadata(nodes)

    def _add_function(self, line: str) -> Function:
        start = _BEFORE_RESULT.match(line)
        name = re.search(rf"@{_NAME}\(", line)
        assert start and name
        function = Function(name[1], tuple(start[0].split()), line[start.end() :], line.startswith("define"))
        self.globals[function.name] = function
        return function

    def _add_variable(self, line: str) -> None:
        if alias := _ALIAS.fullmatch(line):
            self.aliases[alias[1]] = alias[2]
        elif match := _VARIABLE.fullmatch(line):
            # The tail is short, and an initial value may be very long.
            tail = _VARIABLE_TAIL.search(match[3], max(len(match[3]) - 2000, 0))
            assert tail
            words = tuple(match[2].split())
            text = match[3][: tail.start()]
            self.globals[match[1]] = LlvmGlobalVariable(match[1], words, text, "external" not in words, tail[0])

    def get_attribute(self, function: Function, name: str) -> str | None:
        """Returns the value of the attribute `"name"="value"` of `function`."""
        group = re.search(r"\)[^#]* (#\d+)", function.text)
        found = re.search(rf'"{re.escape(name)}"="([^"]*)"', self._attributes[group[1]]) if group else None
        return found[1] if found else None
