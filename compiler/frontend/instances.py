"""Compiles one instance of a library's kernel template, from the text that a program carries."""

from collections.abc import Sequence
from pathlib import Path

from meshcc.compiler.frontend.clang import SourceFlags, get_device_flags, run_clang
from meshcc.compiler.frontend.sources import Sources
from meshcc.compiler.frontend.units import Unit
from meshcc.sim.support.errors import InputError
from meshcc.sim.support.processes import create_temporary_directory
from meshcc.sim.target.image import Source


def compile_instance_unit(instance: str, files: Sequence[Source]) -> Unit:
    """The first file defines the template, and may include the others."""
    with create_temporary_directory() as directory:
        for file in files:
            path = Path(directory, file.name).resolve()
            if not path.is_relative_to(directory.resolve()):
                raise InputError(f"error: a library cannot have a file called {file.name}")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(file.text)
        main = Path(directory, "instance.cu")
        main.write_text(f'#include "{files[0].name}"\nauto *instance = &{instance};\n')
        flags = SourceFlags(directories=(str(directory),))
        output = Path(directory, "instance.ll")
        run_clang(str(main), flags, [*get_device_flags(flags), f"-fdebug-prefix-map={directory}/="], output, Sources())
        return Unit(files[0].name, "", output.read_text(), tuple(files))
