"""The source's types, from debug information: as C spells them, and as NumPy would hold them."""

from meshcc.compiler.frontend.llvm.metadata import Node

_QUALIFIERS = {"DW_TAG_const_type": "const", "DW_TAG_volatile_type": "volatile"}
_POINTERS = {"DW_TAG_pointer_type": "*", "DW_TAG_reference_type": "&", "DW_TAG_rvalue_reference_type": "&&"}
_SAME_BYTES = (*_QUALIFIERS, "DW_TAG_typedef", "DW_TAG_restrict_type", "DW_TAG_enumeration_type")
_LETTERS = {"boolean": "b", "float": "f", "signed": "i", "signed_char": "i"}


def _get_tag(node: Node | None) -> str:
    return node.get_field("tag") if node else ""


def list_field_members(node: Node | None, name: str) -> list[Node | None]:
    """Returns the members of the list in the field `name` of `node`."""
    listed = node and node.get_child(name)
    return listed.members if listed else []


def format_c_type(node: Node | None, declarator: str = "") -> str:
    """Returns the type `node` as C spells it. `declarator` is the text of the enclosing types: C writes them inside
    out.
    """
    if node is None:
        return f"void {declarator}".strip()
    tag = _get_tag(node)
    base = node.get_child("baseType")
    if tag == "DW_TAG_restrict_type":
        return format_c_type(base, declarator)
    if tag in _POINTERS:
        return format_c_type(base, _POINTERS[tag] + declarator)
    if tag in _QUALIFIERS:
        if _get_tag(base) in (*_POINTERS, "DW_TAG_restrict_type"):
            return format_c_type(base, f"{_QUALIFIERS[tag]} {declarator}".strip())
        return f"{_QUALIFIERS[tag]} {format_c_type(base, declarator)}"
    grouped = f"({declarator})" if declarator else ""
    if tag == "DW_TAG_array_type":
        counts = [dimension.get_field("count") for dimension in list_field_members(node, "elements") if dimension]
        return format_c_type(base, grouped + "".join(f"[{count}]" for count in counts))
    if node.kind == "DISubroutineType":
        result, *parameters = list_field_members(node, "types")
        return format_c_type(result, f"{grouped}({', '.join(map(format_c_type, parameters))})")
    return f"{node.qualified_name or '(unnamed)'} {declarator}".strip()


def _get_underlying_type(node: Node | None, *also: str) -> Node | None:
    while node and _get_tag(node) in (*_SAME_BYTES, *also):
        node = node.get_child("baseType")
    return node


def _get_element_code(node: Node | None) -> str:
    if node and node.kind == "DIBasicType" and 0 < node.get_number("size") <= 64:
        letter = _LETTERS.get(node.get_field("encoding").removeprefix("DW_ATE_"), "u")
        return f"{letter}{node.get_number('size') // 8}"
    return "f2" if node and node.get_string("name") == "__half" else "V"


def get_numpy_code(node: Node | None) -> str:
    """Returns the `Parameter.kind` of the type `node`."""
    node = _get_underlying_type(node)
    if node and _get_tag(node) in _POINTERS:
        return "*" + _get_element_code(_get_underlying_type(node.get_child("baseType"), "DW_TAG_array_type"))
    return _get_element_code(node)
