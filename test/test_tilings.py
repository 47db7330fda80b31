"""Homes that are computed from a tiling."""

import numpy as np
import pytest
from harness import ENGINES, build_image, launch_on_both

from meshcc.runtime import Device
from meshcc.sim.mapping import multicast_groups
from meshcc.sim.mapping.relations import Relation, Threads
from meshcc.sim.target.image import AccessDescriptor
from meshcc.sim.target.tiling import Tiling


@pytest.mark.parametrize("seed", range(40))
def test_a_tiling_agrees_with_walking_through_the_bytes(seed):
    random = np.random.default_rng(seed)
    size, tile_bytes, row_bytes, band_bytes = (int(random.integers(1, most)) for most in (600, 20, 60, 300))
    tiling = Tiling.from_sizes(size, tile_bytes, row_bytes, band_bytes)
    walked = []
    band = 0
    while len(walked) < tiling.size:
        row = [band * tiling.tiles_per_row + at // tiling.tile_bytes for at in range(tiling.row_bytes)]
        walked += (row * tiling.tile_row_bytes)[: tiling.tile_row_bytes]
        band += 1
    walked = walked[: tiling.size]
    assert tiling.find_tiles(np.arange(tiling.size)).tolist() == walked
    tiles = np.arange(tiling.tile_count)
    assert tiling.count_bytes(tiles).tolist() == np.bincount(walked, minlength=tiling.tile_count).tolist()
    assert all(walked.index(tile) == tiling.compute_offsets(tile) for tile in set(walked))


@pytest.mark.parametrize("index", ["t * 24 + k", "k * 60 + t", "t / 10 * 240 + k / 4 * 40 + t % 10 * 4 + k % 4"])
def test_a_threads_row_column_or_square_is_local(index):
    source = f"__global__ void k(int *a) {{ int t = threadIdx.x; for (int k = 0; k < 24; k++) a[{index}] += t; }}"
    (out,), record = launch_on_both(build_image(source), 1, 60, np.zeros(60 * 24, np.int32))
    assert np.bincount(out).tolist() == [24] * 60
    assert sum(record.word_hops.values()) == 0


def test_a_window_with_clamped_edges_does_not_make_the_buffer_one_tile():
    source = """__global__ void k(int *out, const int *a) {
        for (int d = -2; d <= 2; d++) out[threadIdx.x] += a[min(max((int)threadIdx.x + d, 0), 63)];
    }"""
    (out, _), record = launch_on_both(build_image(source), 1, (64, 1), np.zeros(64, np.int32), np.ones(64, np.int32))
    assert out.tolist() == [5] * 64
    assert record.busiest_link["words"] <= 2 * 5  # a request and a reply for each point
    assert record.multicast["cycles"] < 64


def test_a_later_launch_claims_a_tile_by_any_of_its_words():
    source = """
    __global__ void fill(int2 *a) { a[threadIdx.x + 1].x = 1, a[threadIdx.x + 1].y = 2; }
    __global__ void read(int2 *a, int *out) { out[threadIdx.x] = a[threadIdx.x + 2].y + a[threadIdx.x + 1].x; }"""
    device = Device()
    kernels = device.load(build_image(source))
    pairs = device.to_device(np.zeros(258, "i4,i4"))
    kernels["fill"][1, (256, 1)](pairs)
    kernels["read"][1, (256, 1)](pairs, device.zeros(256, np.int32))
    # Every thread but the last asks its neighbor, and the last has claimed the pair that nobody filled.
    assert sum(device.launches[1].word_hops.values()) == 2 * 255


def test_a_buffer_moves_from_one_tiling_to_another_at_a_cost():
    source = """
    __global__ void rows(int *a) { for (int k = 0; k < 48; k++) a[threadIdx.x * 48 + k] += threadIdx.x; }
    __global__ void columns(int *a) { for (int k = 0; k < 48; k++) a[k * 48 + threadIdx.x] += 100; }"""
    image = build_image(source)
    statistics = []
    for engine in ENGINES:
        device = Device(engine=engine)
        kernels = device.load(image)
        data = device.zeros((48, 48), np.int32)
        for name in ("rows", "columns", "columns", "columns"):
            kernels[name][1, (48, 1)](data)
        assert (data.to_numpy() == np.arange(48)[:, None] + 300).all()
        statistics.append(device.statistics())
    assert statistics[0] == statistics[1]
    moved = [record.layout_move["word_hops"] for record in device.launches]
    assert sum(map(bool, moved)) == 1
    assert sum(moved) >= 48 * 47  # all but the diagonal go a hop at least
    assert sum(device.launches[-1].word_hops.values()) == 0


SPARSE = """
__global__ void few(int *a, int stride) { a[threadIdx.x * stride] += threadIdx.x + 1; }
__global__ void many(int *a) { a[blockIdx.x * 256 + threadIdx.x] += 1000; }"""


@pytest.mark.parametrize("stride", [1, 4096, 65535])
def test_a_few_words_of_a_large_buffer_are_local_and_need_no_table_of_all(stride):
    device = Device()
    data = device.zeros(1 << 22, np.int32)
    device.load(build_image(SPARSE))["few"][1, 64](data, stride)
    assert data[: 64 * stride : stride].to_numpy().tolist() == list(range(1, 65))
    assert sum(device.launches[0].word_hops.values()) == 0
    assert len(data._memory.segment.layout.coords) < (1 << 22) / 60


def test_after_a_sparse_launch_only_the_words_that_it_touched_have_their_owners():
    device = Device()
    kernels = device.load(build_image(SPARSE))
    data = device.zeros(1 << 22, np.int32)
    kernels["few"][1, 64](data, 1 << 15)
    kernels["many"][256, 256](data)
    assert data[: 1 << 16 : 1 << 15].to_numpy().tolist() == [1001, 1002]
    # Of its 65,536 words, only word 32,768 lies with another thread.
    (hops,) = (access["word_hops"] for access in device.launches[1].accesses)
    assert 0 < hops <= 4 * 512


def test_scattered_words_that_neighbors_share_lie_between_them():
    source = """__global__ void k(int *out, const int *a) {
        int t = threadIdx.x;
        out[t] = a[t * 100] + a[(t + 1) * 100] + a[(t + 2) * 100];
    }"""
    data = np.arange(6600, dtype=np.int32)
    (out, _), record = launch_on_both(build_image(source), 1, 64, np.zeros(64, np.int32), data)
    assert out.tolist() == [300 * (t + 1) for t in range(64)]
    dense = launch_on_both(build_image(source.replace("* 100", "* 1")), 1, 64, np.zeros(64, np.int32), data[:66])[1]
    assert record.word_hops == dense.word_hops


def test_packed_pairs_are_those_that_were_listed(monkeypatch):
    access = AccessDescriptor("arg0", "4*loop0 + 12*thread.x", 4, loops=(("thread.x + 1", "1"),))
    relation = Relation.from_access(access, Threads((1, 1, 1), (9, 1, 1)), {}, 0, 4096)
    monkeypatch.setattr(multicast_groups, "_MAX_UNPACKED", 0)
    packed = multicast_groups.SharerGroups(relation, Tiling.from_run_length(4096))
    assert packed._is_packed
    for _ in range(2):
        pairs = [pair for chunk in packed.iterate_pairs() for pair in zip(*chunk, strict=True)]
        assert pairs == [(t, 3 * t + k) for t in range(9) for k in range(t + 1)]
