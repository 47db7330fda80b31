"""The compiler. The names here are its public Python API."""

from meshcc.sim.support.errors import InputError
lazy from meshcc.compiler.api import compile_file, compile_source, save_image  # `meshcc --help` does not load xDSL

__all__ = ["InputError", "compile_file", "compile_source", "save_image"]
