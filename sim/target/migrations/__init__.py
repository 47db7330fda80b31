"""Upgrades stored images when they are loaded. Only this package knows the earlier formats.

A migration maps one version to the next, and never changes afterwards. It works on stored keys and text, not on the
current classes. A migrated image prints what it printed; its cycle counts may change.
"""

from copy import replace

from meshcc.sim.target.image import IR_VERSION, KernelIr
from meshcc.sim.target.migrations import format1, format2, ir1
from meshcc.sim.target.migrations.format2 import is_former_machine_value
from meshcc.sim.target.records import require
from meshcc.sim.target.sections import VERSION, Sections

__all__ = ["is_former_machine_value", "migrate_ir", "migrate_sections"]

# By the version that each one reads.
_SECTION_MIGRATIONS = {1: format1.migrate_sections, 2: format2.migrate_sections}
_IR_MIGRATIONS = {1: ir1.migrate_text}


def migrate_sections(version: int, sections: Sections) -> Sections:
    """Returns the sections of the current format, given those of format `version`."""
    for source_version in range(version, VERSION):
        sections = _SECTION_MIGRATIONS[source_version](sections)
    return sections


def migrate_ir(kernel_ir: KernelIr) -> KernelIr:
    """Returns `kernel_ir` with its IR in the current version."""
    version = kernel_ir.ir_version
    require(version <= IR_VERSION, f"the image has IR version {version}, newer than the {IR_VERSION} of this meshcc")
    text = kernel_ir.text
    for source_version in range(version, IR_VERSION):
        text = _IR_MIGRATIONS[source_version](text)
    return replace(kernel_ir, text=text, ir_version=IR_VERSION)
