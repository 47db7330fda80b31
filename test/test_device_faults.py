"""Each fault names its cause and its line, in the same words on both engines."""

import re

import numpy as np
import pytest
from harness import ENGINES, build_image, capture_fault, launch_on_both, meshcc, meshrun, run_on_both

from meshcc.runtime import Device, DeviceFault

pytestmark = pytest.mark.slow


HEAD = "#include <assert.h>\n#include <mesh.h>\n"
KERNEL = "__global__ void k(int *out, int zero) {{ int t = threadIdx.x;\n{}\n}}"
RECURSIVE = (
    "__device__ int down(int n) { volatile int pad[8]; pad[n & 7] = n; return n ? down(n - 1) + pad[0] : 0; } // HERE\n"
)

FAULTS = {
    "a cycle of receives": (
        "if (t < 2) out[t] = mesh_recv<int>(t ? MESH_WEST : MESH_EAST); // HERE\nif (t < 2) mesh_send(t ? MESH_WEST : MESH_EAST, t);",
        r"deadlock: 2 threads wait for each other in a cycle.*thread \(0, 0, 0\) waits to receive from thread \(1, 0, 0\)",
    ),
    "a sender that left": (
        "if (t == 3) out[0] = mesh_recv<int>(MESH_WEST); // HERE\nif (zero) mesh_send(MESH_EAST, t);",
        r"deadlock: thread \(2, 0, 0\) left early, and thread \(3, 0, 0\) waits for it",
    ),
    "a full queue": (
        "for (int i = 0; i < 100 && !t; i++) mesh_send(MESH_EAST, i); // HERE\n__syncthreads();\n"
        "for (int i = 0; i < 100 && t == 1; i++) out[0] = mesh_recv<int>(MESH_WEST);",
        r"deadlock.*waits, on a full queue, to send to.*waits at a barrier",
    ),
    "a skipped collective": (
        "if (t != 5 + zero) out[t] = mesh_allreduce(t, MESH_SUM, MESH_ROW); // HERE",
        r"deadlock: thread \(5, 0, 0\) left early",
    ),
    "a send off the edge": (
        "mesh_send(MESH_EAST, t); // HERE",
        r"no neighbour to the east.*thread \(7, 0, 0\), PE \(7, 0\)",
    ),
    "a receive off the edge": ("out[t] = mesh_recv<int>((mesh_dir)zero); // HERE", "no neighbour"),
    "words left over": ("if (!t) mesh_send(MESH_EAST, 1.0); // HERE", "unreceived words.* 2 words"),
    "past a buffer": (
        "out[t + 1] = t; // HERE",
        r"out of bounds: 4-byte store at offset 32 of .*argument 'out'.*32 bytes.*thread \(7, 0, 0\)",
    ),
    "before a buffer": ("out[t] = out[t - 1]; // HERE", "out of bounds: 4-byte load at offset -4.*--stray-loads zero"),
    "past a shared array": (
        "__shared__ int a[8], b[8]; b[t] = t;\na[t + zero + 1] = t; // HERE\n__syncthreads(); out[t] = a[zero] + b[zero];",
        "out of bounds: 4-byte store at offset 32 of shared variable 'a'",
    ),
    "past a local array": (
        "int own[4] = {};\nown[t + zero] = 1; // HERE\nout[t] = own[zero];",
        "out of bounds: 4-byte store at offset 16 of local variable 'own'",
    ),
    "a null pointer": ("*(int *)(size_t)zero = 1; // HERE", "null pointer"),
    "a wild pointer": ("*(int *)(0x7f0012345678 + zero) = 1; // HERE", "host pointer"),
    "a misaligned pointer": ("*(int *)((char *)out + 2 + zero) = 1; // HERE", "misaligned address: .* offset 2 "),
    "a misaligned vector load": (
        "int4 v = *(int4 *)(out + 2 + zero); // HERE\nassert(v.x + v.w == 0);",
        "misaligned address: 16-byte load at offset 8 ",
    ),
    "a misaligned vector store": (
        "*(float2 *)(out + 1) = make_float2(t, t); // HERE",
        "misaligned address: 8-byte store at offset 4 ",
    ),
    "a misaligned vector in shared memory": (
        "__shared__ int s[12]; s[t] = t; __syncthreads();\nint2 v = *(int2 *)(s + 1); // HERE\nout[t] = v.x + v.y;",
        "misaligned address: 8-byte load at offset 4 of shared variable 's'",
    ),
    "a misaligned vector store into a shared array": (
        "__shared__ float s[40];\n*(float4 *)&s[4 * t + 2] = make_float4(t, 0, 0, 0); // HERE\n__syncthreads(); out[t] = s[t];",
        "misaligned address: 16-byte store at offset 8 of shared variable 's'",
    ),
    "an assertion": ("assert(t != 6 + zero); // HERE", r"assert failed: t != 6 \+ zero.*thread \(6, 0, 0\)"),
    "an endless loop": ("while (!zero) out[t]++; // HERE", "cycle limit: still running after 5,000 cycles"),
}
CHECKED = {
    "a race on shared memory": (
        "__shared__ int s[8]; s[t] = t;\nout[t] = s[7 - t]; // HERE",
        r"race: .*shared variable 's'.*test.cu:4: note: the other store",
    ),
    "a race on global memory": ("out[t / 2] = t; // HERE", "race: nothing orders this store at offset 0"),
    "shared memory that nobody wrote": (
        "__shared__ int s[9]; s[t] = t; __syncthreads();\nout[t] = s[t + 1]; // HERE",
        "load of uninitialised memory: nothing has written offset 32 of shared variable 's'",
    ),
    "roots that differ": (
        "out[t] = mesh_broadcast(t, MESH_ROW, out[t] + (t > 3) * (1 + zero)); // HERE",
        "collective arguments differ between threads: .*root",
    ),
}


def check_fault(source, pattern, max_cycles=5000, **options):
    message = str(
        capture_fault(build_image(source, 8, **options), 1, 8, np.zeros(8, np.int32), 0, max_cycles=max_cycles)
    )
    number, line = next(each for each in enumerate(source.split("\n"), 1) if "HERE" in each[1])
    assert message.startswith(f"test.cu:{number}: error: ")
    assert line[:60] in message
    assert re.search(r"in kernel k, block \(0, 0, 0\), thread \(.*\), PE \(.*\), cycle [\d,]+", message)
    assert re.search(pattern, message, re.DOTALL), message


@pytest.mark.parametrize("name", FAULTS)
def test_fault(name):
    check_fault(HEAD + KERNEL.format(FAULTS[name][0]), FAULTS[name][1])


@pytest.mark.parametrize("name", CHECKED)
def test_fault_under_check(name):
    check_fault(HEAD + KERNEL.format(CHECKED[name][0]), CHECKED[name][1], checked=True)


def test_stack_overflow():
    check_fault(RECURSIVE + KERNEL.format("if (!t) out[t] = down(100000 + zero);"), "stack overflow", max_cycles=None)


def test_a_fence_and_a_flag_are_no_race():
    body = "if (!t) { out[1] = 7; __threadfence(); atomicExch(out, 1); }\n"
    body += "if (t == 5) { while (!atomicAdd(out, 0)) {} __threadfence(); out[2] = out[1]; }"
    for engine in ENGINES:
        device = Device(engine=engine)
        device.load(build_image(KERNEL.format(body), 8, checked=True))["k"][1, 8](out := device.zeros(8, np.int32), 0)
        assert out.to_numpy()[2] == 7


def test_a_thread_that_returns_counts_as_arrived():
    image = build_image(KERNEL.format("if (t % 2) return; out[t] = __syncthreads_count(1);"), 8)
    assert launch_on_both(image, 1, 8, np.zeros(8, np.int32), 0)[0][0].tolist() == [4, 0] * 4


def test_a_fault_is_sticky_in_python():
    device = Device()
    kernel = device.load(build_image(KERNEL.format("out[t + 8] = 0;"), 8))["k"]
    out = device.zeros(8, np.int32)
    for call in (lambda: kernel[1, 8](out, 0), out.to_numpy, device.synchronize):
        with pytest.raises(DeviceFault, match="out of bounds"):
            call()


PROGRAM = """#include <stdio.h>
__global__ void k(int *out) {{ out[blockIdx.x * 64 + threadIdx.x] += 1; }}
int main() {{
    int *p, host[64];
    cudaMalloc(&p, 100 * 256);
    {}
    k<<<100, 64>>>(p);
    printf("%s ", cudaGetErrorName(cudaDeviceSynchronize()));
    cudaGetLastError();
    puts(cudaGetErrorName(cudaMemcpy(host, p, 4, cudaMemcpyDeviceToHost)));
}}"""


@pytest.mark.parametrize(
    ("statement", "flags", "words", "code"),
    [
        ("cudaFree(p);", (), "freed", "cudaErrorIllegalAddress"),
        ("p = host;", (), "host pointer", "cudaErrorIllegalAddress"),
        ("", ("--check",), "uninitialised", "cudaErrorLaunchFailure"),
    ],
)
def test_thousands_of_threads_give_one_message_a_sticky_code_and_status_3(statement, flags, words, code, source_file):
    source = source_file(PROGRAM.format(statement))
    meshcc(source, *flags, "-o", image := source.with_suffix(".pe"))
    for engine in ENGINES:
        result = meshrun("--engine", engine, image, status=3)
        assert result.stdout == f"{code} {code}\n"
        assert result.stderr.count("error:") == 1
        assert re.search(f"program.cu:2: error: .*{words}", result.stderr)


STRAYING = """#include <stdio.h>
__global__ void k(int *in) {{
    __shared__ int s[4];
    int t = threadIdx.x;
    s[t] = 10;
    __syncthreads();
    int next = in[t + 1];
    int before = s[t + in[0] - 2];
    if (t % 3 == 0) printf("%d %d\\n", next, before);
    {}
}}
int main() {{
    int *in, ones[] = {{1, 1, 1, 1}};
    cudaMalloc(&in, 16), cudaMemcpy(in, ones, 16, cudaMemcpyHostToDevice);
    for (int round = 0; round < 2; round++) k<<<1, 4>>>(in);
    cudaDeviceSynchronize();
}}"""


def test_out_of_bounds_loads_can_give_zero_and_one_warning_for_each_line(source_file):
    meshcc(source := source_file(STRAYING.format("")), "-o", image := source.with_suffix(".pe"))
    run = run_on_both(image, "--stray-loads", "zero")
    assert sorted(run.stdout.splitlines()) == ["0 10", "0 10", "1 0", "1 0"]
    assert re.findall(r"program.cu:(\d+): warning: a load out of bounds gave zero", run.stderr) == ["7", "8"]


@pytest.mark.parametrize(
    ("statement", "words"),
    [("if (t == 3) in[4] = 0;", "4-byte store"), ('printf("%d", *(int *)(size_t)(next * 4));', "null pointer")],
)
def test_other_out_of_bounds_accesses_still_fault(statement, words, source_file):
    meshcc(source := source_file(STRAYING.format(statement)), "-o", image := source.with_suffix(".pe"))
    assert re.search(f"program.cu:10: error: .*{words}", run_on_both(image, "--stray-loads", "zero", status=3).stderr)
