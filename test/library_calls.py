"""Writes a C program that calls a library on NumPy's arrays, runs it, and checks what it leaves in them."""

import os
from dataclasses import dataclass

import numpy as np
from harness import meshcc, run_image, run_on_both

# For a longer hunt: LIBRARY_ROUNDS=10 LIBRARY_SEED=5 pytest test/test_cublas.py
ITERATION_COUNT = int(os.environ.get("LIBRARY_ROUNDS", "1"))
SEED = int(os.environ.get("LIBRARY_SEED", "0"))

_PRELUDE = """
#include <cuda_runtime.h>
#define EXPECT(status, ...) { int got = __VA_ARGS__; if (got != status) printf("%d: %s\\n", got, #__VA_ARGS__); }
static char bytes[1 << 24];
static void *load(FILE *file, size_t size) {
    void *buffer;
    cudaMalloc(&buffer, size);
    cudaMemcpy(buffer, bytes, fread(bytes, 1, size, file), cudaMemcpyHostToDevice);
    return buffer;
}
static void save(FILE *file, void *buffer, size_t size) {
    cudaMemcpy(bytes, buffer, size, cudaMemcpyDeviceToHost);
    fwrite(bytes, 1, size, file);
    cudaFree(buffer);
}
"""


@dataclass
class Buffer:
    """A test changes `expected` as the calls should change the buffer."""

    name: str
    expected: np.ndarray
    tolerance: float = 0
    is_checked: object = ...  # an index of the part that is

    def __str__(self):
        return self.name


class Program:
    def __init__(self, *headers):
        self._headers = headers
        self._lines = []
        self._inputs = []
        self._live = []
        self._saved = []

    def add_buffer(self, values, tolerance=0):
        buffer = Buffer(f"buffer{len(self._inputs)}", np.array(values), tolerance)
        self._inputs.append(buffer.expected.tobytes())
        self._live.append(buffer)
        self.add_line(f"void *{buffer} = load(in, {buffer.expected.nbytes});")
        return buffer

    def add_line(self, text):
        self._lines.append(text)

    def add_call(self, function, *arguments, status=0):
        self.add_line(f"EXPECT({status}, {function}({', '.join(map(str, arguments))}))")

    def end_case(self):
        """Frees the buffers, since a small mesh holds few."""
        description = next(line for line in reversed(self._lines) if "EXPECT" in line and "Destroy" not in line)
        for buffer in self._live:
            self.add_line(f"save(out, {buffer}, {buffer.expected.nbytes});")
            self._saved.append((buffer, description))
        self._live = []

    def check(self, directory, *flags, both_engines=False):
        """Gives the run."""
        self.end_case()
        includes = "".join(f"#include <{header}>\n" for header in self._headers)
        opening = 'int main() {\nFILE *in = fopen("in", "r"), *out = fopen("out", "w");'
        (directory / "calls.c").write_text("\n".join([includes + _PRELUDE + opening, *self._lines, "}\n"]))
        (directory / "in").write_bytes(b"".join(self._inputs))
        meshcc("calls.c", *flags, "-o", "calls.pe", cwd=directory)
        run = (run_on_both if both_engines else run_image)(directory / "calls.pe", cwd=directory)
        assert run.stdout == "", run.stderr
        with open(directory / "out", "rb") as results:
            for buffer, description in self._saved:
                expected = buffer.expected
                actual = np.frombuffer(results.read(expected.nbytes), expected.dtype).reshape(expected.shape)
                part = buffer.is_checked
                np.testing.assert_allclose(
                    actual[part], expected[part], buffer.tolerance, buffer.tolerance, err_msg=description
                )
        return run


def make_mesh_flags(width, height):
    return "--set", f"width={width}", "--set", f"height={height}"
