"""The `mesh` dialect: CUDA's threads and memory, communication between threads, and their placement and routes.

docs/dialect.md is generated from these files.
"""

# ruff: noqa: F403
from xdsl.ir import Dialect

from meshcc.dialects.mesh import attributes, communication, fabric, memory, structure, threads
from meshcc.dialects.mesh.attributes import *
from meshcc.dialects.mesh.communication import *
from meshcc.dialects.mesh.fabric import *
from meshcc.dialects.mesh.memory import *
from meshcc.dialects.mesh.options import *
from meshcc.dialects.mesh.structure import *
from meshcc.dialects.mesh.threads import *
from meshcc.dialects.mesh.traits import *

Mesh = Dialect(
    "mesh",
    [
        *structure.STRUCTURE_OPERATIONS,
        *memory.MEMORY_OPERATIONS,
        *threads.THREAD_OPERATIONS,
        *communication.COMMUNICATION_OPERATIONS,
        *fabric.FABRIC_OPERATIONS,
    ],
    list(attributes.ATTRIBUTES),
)
