"""What stays true when work outlives its call: repeatable statistics, faults, and the end of the program."""

import signal

import pytest
from harness import meshcc, meshrun, run_image

pytestmark = pytest.mark.slow


PROGRAM = r"""
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <chrono>

__global__ void increment(int *values) { values[threadIdx.x]++; }
__global__ void wait_for_flag(volatile int *flag) { while (!*flag) {} }
__global__ void spin(long long cycle_count) { while (clock64() < cycle_count) {} }

static int *pinned, *managed, *device;
static cudaStream_t streams[2];

static void sleep_and_touch(void *microseconds) {
    usleep((size_t)microseconds);
    managed[0]++;
}
static void print_status(cudaStream_t, cudaError_t status, void *) { printf("callback %d\n", status); }
static void print_text(void *text) { puts((char *)text); }
static void synchronize(void *) { printf("call %d\n", cudaDeviceSynchronize()); }

static void run_pipeline(size_t function_delay, int submission_delay) {
    cudaEvent_t start, stop;
    float milliseconds;
    cudaEventCreate(&start);
    cudaEventCreate(&stop);
    cudaEventRecord(start, streams[0]);
    for (int iteration = 0; iteration < 4; iteration++) {
        int *temporary;
        cudaLaunchHostFunc(streams[0], sleep_and_touch, (void *)function_delay);
        usleep(submission_delay);
        increment<<<1, 4, 0, streams[0]>>>(managed);
        cudaMemcpyAsync(device, pinned, 16, cudaMemcpyHostToDevice, streams[1]);
        if (iteration == 1) cudaMalloc(&temporary, 16), cudaFreeAsync(temporary, streams[1]);
        increment<<<1, 4, 0, streams[1]>>>(device);
        if (iteration == 2) cudaStreamSynchronize(streams[1]);
    }
    cudaEventRecord(stop, streams[0]);
    while (cudaEventQuery(stop) == cudaErrorNotReady) {}
    cudaEventElapsedTime(&milliseconds, start, stop);
    cudaDeviceSynchronize();
    printf("%d %f\n", managed[0], milliseconds);
}

int main(int, char **arguments) {
    auto is_case = [&](const char *name) { return !strcmp(arguments[1], name); };
    setvbuf(stdout, nullptr, _IOLBF, 0);
    cudaMallocHost(&pinned, 16);
    cudaMallocManaged(&managed, 16);
    cudaMalloc(&device, 16);
    for (cudaStream_t &stream : streams) cudaStreamCreate(&stream);
    if (is_case("pipeline")) run_pipeline(atoi(arguments[2]), atoi(arguments[3]));
    if (is_case("fault")) {
        cudaLaunchHostFunc(0, sleep_and_touch, (void *)20000);
        increment<<<1, 4>>>(nullptr);
        cudaLaunchHostFunc(0, print_text, (void *)"host function");
        cudaStreamAddCallback(0, print_status, nullptr, 0);
        printf("synchronize %d\n", cudaDeviceSynchronize());
    }
    if (is_case("exit")) {
        cudaLaunchHostFunc(0, sleep_and_touch, (void *)20000);
        cudaLaunchHostFunc(0, synchronize, nullptr);
        wait_for_flag<<<1, 1>>>(pinned);
    }
    if (is_case("abort")) {
        wait_for_flag<<<1, 1>>>(pinned);
        abort();
    }
    if (is_case("overlap")) {
        wait_for_flag<<<1, 1, 0, streams[0]>>>(pinned);
        increment<<<1, 4, 0, streams[1]>>>(pinned);
        printf("%d\n", cudaDeviceSynchronize());
    }
    if (is_case("query")) {
        spin<<<1, 1>>>(5000);
        printf("%d", cudaStreamQuery(0));
        while (cudaStreamQuery(0) == cudaErrorNotReady) {}
        printf(" %d\n", cudaGetLastError());
    }
}
"""


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    directory = tmp_path_factory.mktemp("streams")
    (directory / "program.cu").write_text(PROGRAM)
    # At this clock, a kernel of a few thousand cycles takes seconds of simulated time.
    meshcc(directory / "program.cu", "--set", "clock_mhz=0.001", "-o", directory / "program.pe")
    return directory / "program.pe"


def test_statistics_do_not_depend_on_the_duration_of_host_code(image):
    delays = [(0, 10_000), (10_000, 0)]
    slow_submission, slow_functions = (
        run_image(image, "--engine", "interp", arguments=["pipeline", *pair]) for pair in delays
    )
    assert slow_submission.stdout.startswith("8 ")
    assert slow_submission == slow_functions


def test_queued_fault_skips_host_functions_and_reaches_callbacks(image):
    result = meshrun("--engine", "interp", image, "fault", status=3)
    assert result.stdout == "callback 700\nsynchronize 700\n"
    assert "null pointer" in result.stderr


def test_exit_runs_queued_work_and_abandons_a_waiting_kernel(image):
    result = meshrun(image, "exit")
    assert result.stdout == "call 800\n"
    assert "cudaDeviceSynchronize is not permitted in a host function" in result.stderr


def test_crash_ends_a_waiting_kernel(image):
    assert "SIGABRT" in meshrun(image, "abort", status=128 + signal.SIGABRT).stderr


def test_kernel_can_wait_for_a_later_launch_while_observed(image, tmp_path):
    flags = "--engine", "interp", "--trace", tmp_path / "trace.json", "--stray-loads", "zero"
    run = run_image(image, *flags, arguments=["overlap"])
    assert run.stdout == "0\n"
    assert [launch["kernel"] for launch in run.launches] == ["increment", "wait_for_flag"]


def test_query_fails_while_a_long_kernel_is_pending_in_simulated_time(image):
    assert meshrun("--engine", "interp", image, "query").stdout == "600 0\n"
