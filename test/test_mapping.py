"""What the runtime makes of a launch: replicas, partial results, homes and places. All of them are paid for."""

import numpy as np
import pytest
from harness import ROOT, build_image, launch_on, launch_on_both, meshcc, run_image

from meshcc.runtime import CudaError, Device
from meshcc.runtime.planning import serving
from meshcc.sim.mapping.embedding import embed_graph

pytestmark = pytest.mark.slow


PLANE = "int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;"
LINE = "int i = blockIdx.x * blockDim.x + threadIdx.x;"
TABLE = f"__global__ void k(int *out, const int *table) {{ {PLANE} for (int k = 0; k < 40; k++) out[y * 32 + x] += table[k] * (x ^ k); }}"
PRODUCT = f"""__global__ void k(int *c, const int *a, const int *b, int n) {{ {PLANE}
    if (x < n && y < n) for (int k = 0; k < n; k++) c[y * n + x] += a[y * n + k] * b[k * n + x]; }}"""


def draw_numbers(*shape, below=5):
    return np.random.default_rng(shape).integers(0, below, shape, np.int32)


def zeros(*shape):
    return np.zeros(shape, np.int32)


def count_blocks(threads, block):
    return -(-threads // block)


def test_a_table_is_multicast_and_takes_sram():
    table = draw_numbers(40)
    (out, _), record = launch_on_both(build_image(TABLE), (2, 2), (16, 16), zeros(32, 32), table)
    assert out[5].tolist() == [int(table @ (x ^ np.arange(40))) for x in range(32)]
    # The root is 32 hops from the farthest PE, and a tree over 1,024 PEs has 1,023 links.
    assert record.multicast == {"cycles": 40 + 32 + 5 + 2 * 10, "word_hops": 40 * 1023}
    assert record.word_hops == {"channel": 40 * 1023, "message": 0, "shared": 0, "global": 0}
    _, without = launch_on("jit", build_image(TABLE, machine={"colours": 0}), (2, 2), (16, 16), zeros(32, 32), table)
    assert without.cycles > 100 * record.cycles
    assert sum(record.pe_cycles.values()) == record.cycles * record.pes_used


def test_a_multicast_costs_what_a_program_pays_for_it():
    source = "#include <mesh.h>\n__global__ void k(int *out) { int t[200]; t[threadIdx.x & 1] = 1; mesh_broadcast_n(t, 200, MESH_BLOCK, 150); if (t[0] == 7) *out = 1; }"
    _, by_hand = launch_on("jit", build_image(source), 1, 301, zeros(1))
    table = "__global__ void k(int *out, const int *t) { int i = blockIdx.x + threadIdx.x; for (int k = 0; k < 200; k++) out[i] += t[k]; }"
    _, planned = launch_on("jit", build_image(table, machine={"height": 1}), 1, 301, zeros(301), draw_numbers(200))
    assert planned.multicast["word_hops"] == by_hand.word_hops["channel"]
    assert planned.multicast["cycles"] == pytest.approx(by_hand.cycles, rel=0.05)


def test_a_replica_is_kept_until_its_buffer_changes():
    device = Device()
    read = device.load(build_image(TABLE))["k"][(2, 2), (16, 16)]
    write = device.load(build_image("__global__ void k(int *table) { table[3] = 1; }"))["k"][1, 1]
    out, table = device.to_device(zeros(32, 32)), device.to_device(draw_numbers(40))
    fills = []
    for change in (None, None, lambda: table.copy_from(1), None, lambda: write(table), None):
        if change:
            change()
        read(out, table)
        fills.append(device.launches[-1].multicast["cycles"] > 0)
    assert fills == [True, False, True, False, True, False]


@pytest.mark.parametrize("n", [16, 19])
def test_a_product_multicasts_along_rows_and_columns(n):
    a, b = draw_numbers(n, n), draw_numbers(n, n, below=7)
    (c, _, _), record = launch_on_both(build_image(PRODUCT), (count_blocks(n, 8),) * 2, (8, 8), zeros(n, n), a, b, n)
    np.testing.assert_array_equal(c, a @ b)
    assert record.word_hops["global"] == 0
    assert record.word_hops["channel"] == 2 * n * n * (n - 1)
    assert record.multicast["cycles"] >= 2 * n  # down one ramp


def test_a_vector_lies_at_its_root_though_a_matrix_fills_every_pe():
    source = f"__global__ void k(int *y, const int *a, const int *x) {{ {LINE} for (int k = 0; k < 400; k++) y[i] += a[i * 400 + k] * x[k]; }}"
    a, x = draw_numbers(64, 400), draw_numbers(400)
    (y, _, _), record = launch_on("jit", build_image(source, machine={"sram_bytes": 8192}), 1, 64, zeros(64), a, x)
    np.testing.assert_array_equal(y, a @ x)
    assert record.multicast["word_hops"] == 400 * 63


def test_replicas_that_do_not_fit_come_in_pieces():
    source = f"__global__ void k(int *out, const int *all, int n) {{ {LINE} for (int k = 0; k < n; k++) out[i] += all[k] ^ i; }}"
    values = draw_numbers(2000)
    roomy, tight = (
        launch_on("jit", build_image(source, machine={"sram_bytes": size}), 4, 64, zeros(256), values, 2000)[1]
        for size in (49152, 2048)
    )
    assert roomy.sram_bytes > 8000
    assert tight.sram_bytes <= 2048
    assert 2000 < roomy.multicast["cycles"] < tight.multicast["cycles"] < 4 * 2000


def test_what_another_thread_writes_before_a_barrier_is_not_replicated():
    source = """__global__ void k(int *a) {
        a[threadIdx.x] = threadIdx.x; __syncthreads();
        for (int k = 0; k < 64; k++) a[64 + threadIdx.x] += a[k]; }"""
    (a,), record = launch_on_both(build_image(source), 1, 64, zeros(128))
    assert (a[64:] == 2016).all()
    assert record.multicast["cycles"] == 0 < record.word_hops["global"]


def test_the_interpreter_notices_a_word_that_no_replica_has(monkeypatch):
    drafts = serving._drafts
    monkeypatch.setattr(serving, "_drafts", lambda use, kind, all_of, *rest: drafts(use, kind, all_of[:1], *rest))
    source = f"__global__ void k(int *out, const int *a) {{ {PLANE} for (int k = 0; k < 30; k++) out[y * 16 + x] += a[y * 30 + k] * a[20000 + x * 30 + k]; }}"
    with pytest.raises(AssertionError, match="its access descriptors omit"):
        launch_on("interp", build_image(source), 1, (16, 16), zeros(256), draw_numbers(30000))


@pytest.mark.parametrize(("statement", "is_combined"), [("atomicAdd(bins + in[i], 1)", True), ("in[i] = atomicAdd(bins + in[i], 1)", False), ("atomicAdd(bins + in[i], 1), atomicMax(bins + 8, 0)", False)])  # fmt: skip
def test_atomics_are_combined_only_if_nothing_can_tell(statement, is_combined):
    values = draw_numbers(4096, below=8)
    image = build_image(f"__global__ void k(int *bins, int *in) {{ {LINE} {statement}; }}")
    (bins, _), record = launch_on("jit", image, 16, 256, zeros(9), values)
    assert bins[:8].tolist() == np.bincount(values).tolist()
    assert (record.reduction["cycles"] > 0) == (record.cycles < 1000) == is_combined


@pytest.mark.parametrize("words", [1, 64, 256])
def test_a_reduction_costs_no_less_than_a_program_pays_for_it(words):
    by_hand = f"#include <mesh.h>\n__global__ void k(int *out) {{ int t[{words}]; t[0] = 1; mesh_reduce_n(t, {words}, MESH_SUM, MESH_ROW); if (!threadIdx.x) *out = t[0]; }}"
    _, half = launch_on("jit", build_image(by_hand), 1, 257, zeros(1))
    source = f"__global__ void k(int *out) {{ for (int k = 0; k < {words}; k++) atomicAdd(out + k, 1); }}"
    _, planned = launch_on("jit", build_image(source, machine={"height": 1}), 1, 513, zeros(words))
    assert 0.95 * half.cycles <= planned.reduction["cycles"] <= 1.7 * half.cycles


def test_the_packet_engine_simulates_a_transfer():
    device_of = {engine: Device(engine=engine) for engine in ("jit", "packet")}
    image = build_image(f"__global__ void rows(int *a) {{ {LINE} a[i] = i; }}\n__global__ void mixed(int *a) {{ {LINE} a[i * 37 % 4096] += 1; }}")  # fmt: skip
    moves = {}
    for engine, device in device_of.items():
        kernels, a = device.load(image), device.to_device(zeros(4096))
        for name in ("rows", "mixed", "mixed", "mixed"):
            kernels[name][16, 256](a)
        moves[engine] = sum(record.layout_move["cycles"] for record in device.launches)
        assert device.launches[-1].word_hops["global"] == 0
    assert moves["jit"] != moves["packet"] == pytest.approx(moves["jit"], rel=0.3)


def test_indirect_words_move_to_the_threads_that_touched_them():
    device = Device()
    gather = device.load(build_image(f"__global__ void k(int *a, const int *where) {{ {LINE} a[where[i]] += 1; }}"))[
        "k"
    ]
    a, where = device.to_device(zeros(4096)), device.to_device(np.random.default_rng(1).permutation(4096).astype("i4"))
    for _ in range(5):
        gather[16, 256](a, where)
    assert (a.to_numpy() == 5).all()
    assert device.launches[-1].word_hops["global"] == 0 < device.launches[0].word_hops["global"]
    assert sum(record.layout_move["cycles"] > 0 for record in device.launches) == 1


def test_each_launch_lays_out_the_row_that_it_is_first_to_touch():
    device = Device()
    fill = device.load(
        build_image(f"__global__ void k(int *a, int row) {{ {LINE} if (i < 100) a[row * 100 + i] = 1; }}")
    )["k"]
    a = device.to_device(zeros(12, 100))
    for row in range(12):
        fill[2, 64](a, row)
    assert a.to_numpy().all()
    assert not any(sum(record.word_hops.values()) for record in device.launches)


@pytest.mark.parametrize("n", [32, 37])
def test_a_line_of_threads_over_rows_of_data_lies_in_rows(n):
    source = f"""__global__ void k(int *out, const int *in, int n) {{ {LINE}
        if (i >= n && i < n * n - n && i % n && i % n < n - 1) out[i] = in[i - 1] + in[i + 1] + in[i - n] + in[i + n]; }}"""
    values = draw_numbers(n, n)
    (out, _), record = launch_on_both(build_image(source), count_blocks(n * n, 64), 64, zeros(n, n), values, n)
    np.testing.assert_array_equal(out[1:-1, 1:-1], values[1:-1, :-2] + values[1:-1, 2:] + values[:-2, 1:-1] + values[2:, 1:-1])  # fmt: skip
    assert record.word_hops["global"] <= 8 * n * n


def test_a_large_stencil_is_not_folded_so_that_neighbors_part():
    """A sample of its links at a fixed stride would see only one of its five points."""
    source = f"""__global__ void k(int *out, const int *a) {{ {PLANE}
        int at = y * 1000 + x;
        if (x > 0 && x < 999 && y > 0 && y < 999) out[at] = a[at] + a[at - 1] + a[at + 1] + a[at - 1000] + a[at + 1000];
    }}"""
    _, record = launch_on("jit", build_image(source), (32, 125), (32, 8), zeros(1000, 1000), zeros(1000, 1000))
    assert record.cycles < 400


def test_rows_that_both_rows_and_columns_of_threads_read_do_not_share_one_way():
    source = f"""__global__ void k(int *c, const int *a, const int *b) {{ {PLANE}
        for (int k = 0; k < 64; k++) c[y * 64 + x] += a[y * 64 + k] * b[x * 64 + k] + b[y * 64 + k] * a[x * 64 + k];
    }}"""
    a, b = draw_numbers(64, 64), draw_numbers(64, 64, below=7)
    (c, _, _), record = launch_on("jit", build_image(source), (2, 8), (32, 8), zeros(64, 64), a, b)
    np.testing.assert_array_equal(c, a @ b.T + b @ a.T)
    assert record.multicast["cycles"] < 3 * 4 * 64  # each PE takes four rows


def test_an_embedding_keeps_a_shuffled_grid_together():
    names = np.random.default_rng(1).permutation(64).reshape(8, 8)
    edges = [
        *zip(names[:, 1:].flat, names[:, :-1].flat, strict=True),
        *zip(names[1:].flat, names[:-1].flat, strict=True),
    ]
    places = embed_graph(64, {(int(first), int(second)): 1 for first, second in edges}, 8, 8, (4, 4))
    assert sorted(places) == list(range(64))
    y, x = np.divmod(places, 8)
    assert np.mean([abs(x[first] - x[second]) + abs(y[first] - y[second]) for first, second in edges]) < 1.6


def test_a_stated_layout_stays():
    device = Device()
    columns = device.load(build_image(f"__global__ void k(int *a) {{ {PLANE} a[x * 16 + y] += 1; }}"))["k"][1, (16, 16)]
    rows = device.load(build_image(f"__global__ void k(int *a) {{ {PLANE} a[y * 16 + x] += 1; }}"))["k"][1, (16, 16)]
    a = device.to_device(zeros(16, 16))
    a.set_layout((1, 1))
    for _ in range(6):
        columns(a)
    rows(a)
    assert (a.to_numpy() == 7).all()
    assert device.launches[-1].word_hops["global"] == 0 < device.launches[-2].word_hops["global"]
    a.set_layout((2, 2))
    assert device.copies[-1].kind == "on_device"
    with pytest.raises(CudaError, match="tiles no wider than a row"):
        a.set_layout((1, 17))
    with pytest.raises(CudaError, match="it puts 262,144 bytes on one PE"):
        device.to_device(zeros(256, 256)).set_layout((256, 256))


def test_a_program_states_a_layout(tmp_path):
    (tmp_path / "a.cu").write_text("""#include <mesh.h>
        __global__ void k(int *a) { a[threadIdx.x] = 1; }
        int main() {
            int *a; cudaMalloc(&a, 32);
            if (mesh_set_layout(a, 32, 32, 1) || mesh_set_layout(a + 1, 32, 4, 1) != cudaErrorInvalidValue) return 1;
            k<<<1, dim3(8, 2)>>>(a);
        }""")
    meshcc(tmp_path / "a.cu", "-o", tmp_path / "a.pe")
    (record,) = run_image(tmp_path / "a.pe").launches
    assert record["word_hops"]["global"] == 2 * (2 * sum(range(8)) + 8)  # all of it is on PE (0, 0)


@pytest.mark.parametrize(
    ("name", "size", "max_cycles"),
    [("filter", 45, 470), ("nbody", 256, 6000), ("warp_tree", 5000, 450), ("flat_product", 40, 450), ("tiled_product", 32, 300)],
)  # fmt: skip
def test_ordinary_programs(name, size, max_cycles, tmp_path):
    meshcc(ROOT / "bench" / "programs" / "ordinary" / f"{name}.cu", "-o", tmp_path / "a.pe")
    run = run_image(tmp_path / "a.pe", arguments=[size])
    assert run.stdout == "right\n"
    assert max_cycles / 2 <= run.launches[-1]["cycles"] <= max_cycles
    assert run.launches[-1]["word_hops"]["shared"] == 0
