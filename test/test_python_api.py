import gc
import json

import numpy as np
import pytest
from harness import ENGINES

from meshcc.compiler import InputError, compile_file, compile_source, save_image
from meshcc.runtime import CudaError, Device

SOURCE = """
struct Range { short low; double high; char tag; };
__constant__ float offsets[2];
__global__ void saxpy(int n, float a, const float *x, float *y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] += SCALE * a * x[i] + offsets[1];
}
__global__ void span(double *out, Range range, char after) { *out = range.high - range.low + range.tag + after; }
"""


@pytest.fixture(scope="module")
def image():
    return compile_source(SOURCE, block=32, defines={"SCALE": 2})


@pytest.mark.parametrize("engine", ENGINES)
def test_launches(engine, image):
    device = Device(engine=engine)
    kernels, xs = device.load(image), np.arange(70, dtype=np.float32).reshape(7, 10)
    x, y = device.to_device(xs), device.zeros(xs.shape)
    kernels.variable("offsets", np.float32).copy_from([0, 0.5])
    for _ in range(2):
        kernels["saxpy"][3, 32](70, 1.5, x, y)
    np.testing.assert_array_equal(y.to_numpy(), 6 * xs + 1)
    assert [(each.kernel, each.grid, each.flops) for each in device.launches] == [("saxpy", (3, 1, 1), 4 * 70)] * 2
    assert device.statistics()["cycles"] == sum(each.cycles + each.overhead_cycles for each in device.launches) > 0


def test_a_struct_goes_as_a_record(image):
    device, kind = Device(), np.dtype("i2, f8, i1", align=True)
    device.load(image)["span"][1, 1](out := device.zeros(1, np.float64), np.array((3, 10.5, 1), kind), 2)
    assert out.to_numpy()[0] == 10.5


def test_wrong_arguments(image):
    device = Device()
    saxpy, x = device.load(image)["saxpy"], device.zeros(4)
    for arguments, words in (
        ((4, 1.0, x), "takes 4 arguments"),
        ((4.5, 1.0, x, x), "'n'.*integer"),
        ((4, 1.0, device.zeros(4, np.float64), x), "'x'.*float32.*float64"),
        ((4, 1.0, np.zeros(4, np.float32), x), "'x'"),
    ):
        with pytest.raises(TypeError, match=words):
            saxpy[1, 32](*arguments)
    with pytest.raises(CudaError, match="1,000,000 threads"):
        saxpy[1, (1000, 1000)](4, 1.0, x, x)
    with pytest.raises(KeyError, match="saxpy"):
        device.load(image)["saxp"]
    assert not device.launches


def test_files_and_machines(source_file, tmp_path):
    save_image(compile_file(source_file(SOURCE), defines=["SCALE=1"], machine="wse3"), tmp_path / "saved.pe")
    assert list((device := Device()).load(tmp_path / "saved.pe")) == ["saxpy", "span"]
    assert device.statistics()["machine"] == "wse3"
    with pytest.raises(ValueError, match="another machine"):
        Device("wse2").load(tmp_path / "saved.pe")
    with pytest.raises(InputError, match=r"source\.cu:6:.*SCALE"):
        compile_source(SOURCE)


def test_an_explicitly_instantiated_template_is_a_kernel():
    source = """template <class T, int N> __global__ void fill(T *out) { *out = N; }
    template __global__ void fill<float, 3>(float *);
    template <> __global__ void fill<int, 4>(int *out) { *out = 40; }"""
    kernels = (device := Device()).load(compile_source(source))
    assert sorted(kernels) == ["fill<float, 3>", "fill<int, 4>"]
    kernels["fill<float, 3>"][1, 1](out := device.zeros(1))
    assert out.to_numpy()[0] == 3


def test_numpy_takes_a_device_array():
    x = (device := Device("wse2")).to_device(values := np.arange(12, dtype=np.int32).reshape(3, 4))
    np.testing.assert_array_equal(np.asarray(x), values, strict=True)
    assert np.asarray(x, np.float64).dtype == np.float64
    np.asarray(x)[0, 0] = 9
    assert np.sum(x) == values.sum()
    assert [copy.kind for copy in device.copies] == ["to_device"] + ["to_host"] * 4
    with pytest.raises(ValueError, match="only as a copy"):
        x.__array__(copy=False)


@pytest.mark.parametrize(
    "index", [np.s_[1], np.s_[1:], np.s_[:, 2], np.s_[::-1, 1::2], np.s_[..., None, -1], np.s_[2, np.int64(3)], np.s_[3:]]
)  # fmt: skip
def test_a_slice_is_as_in_numpy_and_copies_only_its_own_bytes(index):
    x = (device := Device("wse2")).to_device(values := np.arange(12, dtype=np.float32).reshape(3, 4))
    np.testing.assert_array_equal(np.asarray(x[index]), values[index], strict=True)
    x[index] = values[index] = -1
    assert [copy.bytes for copy in device.copies[1:]] == [values[index].nbytes] * 2
    np.testing.assert_array_equal(x, values)


def test_a_kernel_takes_a_slice_which_keeps_its_buffer_alive(image):
    saxpy = (device := Device()).load(image)["saxpy"]
    x, y = device.to_device(np.arange(8, dtype=np.float32)), device.zeros((2, 4))
    saxpy[1, 32](3, 0.5, x[5:], y[1, 1:])
    assert y.to_numpy().tolist() == [[0, 0, 0, 0], [0, 5, 6, 7]]
    row = y[1]
    del y
    gc.collect()
    x[:2][1] = 10
    saxpy[1, 32](4, 0.5, x, row)
    assert list(row) == [0, 15, 8, 10]


def test_what_a_slice_cannot_do(image):
    saxpy, x = (device := Device()).load(image)["saxpy"], device.zeros(8)
    with pytest.raises(TypeError, match="gaps"):
        saxpy[1, 32](4, 1.0, x[::2], x)
    with pytest.raises(ValueError, match="whole array"):
        x[2:].set_layout((1, 1))
    with pytest.raises(IndexError):
        x[8]
    for index in ([1, 2], np.ones(8, bool), True, 1.5):
        with pytest.raises(TypeError, match="integers and slices"):
            x[index] = 1
    assert not np.any(x)


def test_a_mapping_describes_a_machine(image):
    machine = {"base": "wse3", "width": np.int64(8), "height": 4, "clock_mhz": 100}
    kernels = (device := Device(machine)).load(compile_source(SOURCE, defines={"SCALE": 1}, machine=machine))
    kernels["saxpy"][3, 32](0, 1.0, None, None)
    (record,) = device.launches
    assert (device.statistics()["machine"], record.pes_used, record.waves) == ("wse3", 32, 3)
    assert record.seconds == record.cycles / 100e6
    with pytest.raises(ValueError, match="its hop_cycles is 1, not 3"):
        Device({"hop_cycles": 3}).load(image)
    for wrong, words in (
        ({"hop_cycle": 1}, "did you mean 'hop_cycles'"),
        ({"width": 0}, "'width' must be from 1"),
        ({"width": "8"}, "'width' must be an integer"),
        ({"base": "wse9"}, "'base' must be one of"),
    ):
        with pytest.raises(InputError, match=words):
            Device(wrong)


def test_the_trace(image, tmp_path):
    (device := Device(trace=(1, 0, 2, 1))).load(image)["saxpy"][1, 32](0, 1.0, None, None)
    device.save_trace(tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    tracks = [event["args"]["name"] for event in events if event["name"] == "thread_name"]
    assert tracks == ["launches", "copies", "PE (1, 0)", "PE (2, 0)"]
    with pytest.raises(ValueError, match="trace=True"):
        Device().save_trace(tmp_path / "none.json")
    with pytest.raises(ValueError, match="rectangle"):
        Device(trace=(0, 0, 0, 4))
