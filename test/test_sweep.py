"""mesh-sweep, on local processes and on a Dask cluster on the loopback interface."""

import csv
import signal
import subprocess
import time

import distributed
import psutil
import pytest
from harness import TOOLS, meshcc, run_command, run_image

pytestmark = pytest.mark.slow


SOURCE = """#include <mesh.h>
#include "size.h"
static_assert(STEPS > 0, "too few");
__global__ void k(int *out) { int v = threadIdx.x; for (int i = 0; i < STEPS; i++) v = mesh_shift(v, 1, 0, v); *out = v; }
int main() { int *out; cudaMalloc(&out, 4); k<<<1, SIZE>>>(STEPS == 3 ? nullptr : out); }"""

CLUSTER = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": None, "threads_per_worker": 1}


@pytest.fixture
def directory(source_file):
    source_file("#define SIZE 64", "size.h")
    return source_file(SOURCE).parent


def read_rows(directory):
    return list(csv.DictReader((directory / "out.csv").read_text().splitlines()))


def start_sweep(directory, *words):
    """A sweep that has written its first row."""
    process = subprocess.Popen(
        [TOOLS / "mesh-sweep", "program.cu", "-o", "out.csv", *words], cwd=directory, stderr=-1, text=True
    )
    while not (directory / "out.csv").exists():
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.02)
    return process


def test_rows_failures_and_a_plot(directory):
    words = "--vary", "hop_cycles=1,4", "--vary", "STEPS=0,3,10", "-o", "out.csv", "--plot", "plot.svg"
    run_command("mesh-sweep", "program.cu", *words, cwd=directory)
    table = read_rows(directory)
    assert [(row["hop_cycles"], row["STEPS"]) for row in table] == [(h, s) for h in "14" for s in ("0", "3", "10")]
    assert [row["status"] for row in table] == ["compile error", "fault", "ok"] * 2
    assert "too few" in table[0]["reason"]
    assert "null pointer" in table[1]["reason"]
    assert int(table[5]["cycles"]) >= int(table[2]["cycles"]) + 3 * 10
    assert float(table[2]["energy_joules"]) > 0 < float(table[2]["seconds"])
    assert "hop_cycles" in (directory / "plot.svg").read_text()


def test_an_interrupted_sweep_resumes_unless_the_program_has_changed(directory):
    words = "--vary", "STEPS=1,2,4", "-j1"
    process = start_sweep(directory, *words)
    process.send_signal(signal.SIGINT)
    assert "the same command resumes" in process.communicate()[1]
    done = len(read_rows(directory))
    again = "mesh-sweep", "program.cu", "-o", "out.csv", *words
    assert run_command(*again, cwd=directory).stderr.count("cycles") == 3 - done < 3
    assert [row["status"] for row in read_rows(directory)] == ["ok"] * 3
    (directory / "size.h").write_text("#define SIZE 8")
    assert "other sources" in run_command(*again, cwd=directory, status=2).stderr


def test_a_misspelt_key_is_refused(directory):
    words = "program.cu", "--vary", "hop_cycle=1,2", "-o", "out.csv"
    assert "'hop_cycles'" in run_command("mesh-sweep", *words, cwd=directory, status=2).stderr


def test_a_value_that_looks_like_a_formula_stays_text_and_resumes(directory):
    (directory / "program.cu").write_text("int main() { int zero = 0; return zero OPERATION; }")
    words = "mesh-sweep", "program.cu", "--vary", "OPERATION==0,-0,-zero", "-o", "out.csv"
    run_command(*words, cwd=directory)
    assert [(row["OPERATION"], row["status"]) for row in read_rows(directory)] == [
        ("'=0", "ok"),
        ("-0", "ok"),
        ("'-zero", "ok"),
    ]
    assert run_command(*words, cwd=directory).stderr == "out.csv: 3 of 3 points ran well\n"


TWO_KERNELS = """#include <stdlib.h>
__global__ void spin(float *a, int n) { for (int i = 0; i < n; i++) *a = *a * 0.5f + 1; }
__global__ void wait(float *a) { __syncthreads(); a[threadIdx.x] = 1; }
int main(int, char **words) {
    float *a;
    cudaMalloc(&a, 1024);
    if (int n = atoi(words[1] + 2)) spin<<<1, 1>>>(a, n), spin<<<1, 1>>>(a, n);
    wait<<<1, 256>>>(a);
    return words[2][0] != '{';
}"""

NEEDLESS_BARRIER = """__global__ void k(int n) {
    __shared__ int own[16];
    own[threadIdx.x] = n;
    __syncthreads();
    if (own[threadIdx.x] != 5) __trap();
}"""

NOTE_TAKER = """from xdsl.passes import ModulePass
class Note(ModulePass):
    name = "note"
    def apply(self, context, module): open({!r}, "w").close()
"""

# From before tables had a bound, for `int main() { return N; }`. Its cycles are marked, to show that the row is kept.
EARLIER_TABLE = """N,cycles,seconds,kernel_seconds,energy_joules,word_hops,status,reason,inputs
0,77,0.0,0.0,0.0,0,ok,,70b749afca79
"""


def test_machines_and_arguments_vary_and_a_row_has_the_bound_and_each_kernel(directory):
    (directory / "program.cu").write_text(TWO_KERNELS)
    (directory / "slow.toml").write_text("hop_cycles = 9")
    words = "program.cu", "--vary", "machine=wse3,slow.toml", "--vary", "n=0,900", "-o", "out.csv", "--", "-n{n}", "{m}"
    run_command("mesh-sweep", *words, cwd=directory)
    table = {(row["machine"], row["n"]): row for row in read_rows(directory)}
    meshcc("program.cu", "--machine", "wse3", cwd=directory)
    run = run_image(directory / "program.pe", arguments=("-n900", "{m}"))
    first, second, last = run.launches
    assert int(table["wse3", "900"]["cycles"]) == run.stats["cycles"]
    assert int(table["wse3", "900"]["cycles:spin"]) == first["cycles"] + second["cycles"]
    assert int(table["wse3", "900"]["cycles:wait"]) == last["cycles"]
    assert table["wse3", "900"]["bound"] == first["bound"] != last["bound"]
    assert table["wse3", "0"]["cycles:spin"] == ""
    assert int(table["slow.toml", "0"]["cycles"]) > int(table["wse3", "0"]["cycles"])

    (directory / "slow.toml").write_text("hop_cycles = 20")
    again = run_command("mesh-sweep", *words, cwd=directory).stderr
    assert (again.count("machine=slow.toml"), again.count("machine=wse3")) == (2, 0)
    assert read_rows(directory)[1] == table["wse3", "900"]
    assert int(read_rows(directory)[2]["cycles"]) > int(table["slow.toml", "0"]["cycles"])


def test_passes_are_loaded_and_disabled_and_a_single_launch_varies(directory):
    (directory / "program.cu").write_text(NEEDLESS_BARRIER)
    (directory / "note.py").write_text(NOTE_TAKER.format(str(directory / "noted")))
    words = "mesh-sweep", "program.cu", "--kernel", "k", "--block", "{b}", "--arg", "{n}", "-o", "out.csv"
    words += "--vary", "b=16", "--vary", "n=5"
    run_command(*words, cwd=directory)
    (plain,) = read_rows(directory)
    passes = "--load-pass", "note.py", "--disable-pass", "remove-barriers"
    assert "other sources or options" in run_command(*words, *passes, cwd=directory, status=2).stderr
    (directory / "out.csv").unlink()
    run_command(*words, *passes, cwd=directory)
    assert (directory / "noted").exists()
    assert (plain["bound"], read_rows(directory)[0]["bound"]) == ("compute", "barrier")


def test_a_table_of_an_earlier_release_resumes(directory):
    (directory / "program.cu").write_text("int main() { return N; }")
    (directory / "out.csv").write_text(EARLIER_TABLE)
    run_command("mesh-sweep", "program.cu", "--vary", "N=0,00", "-o", "out.csv", cwd=directory)
    assert [(row["N"], row["cycles"], row["bound"]) for row in read_rows(directory)] == [
        ("0", "77", ""),
        ("00", "0", ""),
    ]


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (("--vary", "machine=wse2,wse4"), 1, "the machines are wse2, wse3"),
        (("--vary", "machine=wse2", "--machine", "wse3"), 2, "give one"),
        (("--vary", "count=1", "--", "{cuont}"), 2, "no argument has {count}"),
        (("--vary", "seconds=1", "--", "{seconds}"), 2, "is a column"),
        (("--vary", "STEPS=1", "--load-pass", "absent.py"), 1, "absent.py: error: cannot read"),
    ],
)
def test_a_sweep_that_cannot_work_is_refused_before_it_starts(directory, words, status, message):
    assert (
        message in run_command("mesh-sweep", "program.cu", "-o", "out.csv", *words, cwd=directory, status=status).stderr
    )
    assert not (directory / "out.csv").exists()


def test_a_cluster_says_that_it_has_no_workers_and_stops_its_points_when_interrupted(directory):
    (directory / "program.cu").write_text(
        '#include <unistd.h>\nint main() { fclose(fopen(MARK, "w")); sleep(SECONDS); }'
    )
    words = "--vary", "SECONDS=250", "-D", f'MARK="{directory}/started"', "-o", "out.csv"
    with distributed.LocalCluster(n_workers=0, **CLUSTER) as cluster:
        address = "--scheduler", cluster.scheduler_address
        process = subprocess.Popen([TOOLS / "mesh-sweep", "program.cu", *words, *address], cwd=directory, stderr=-1, text=True)  # fmt: skip
        assert "has no workers" in process.stderr.readline()
        cluster.scale(1)
        while not (directory / "started").exists():
            assert process.poll() is None
            time.sleep(0.05)
        point = psutil.Process(cluster.workers[0].pid).children(recursive=True)
        process.send_signal(signal.SIGINT)
        assert "interrupted" in process.communicate()[1]
        _, alive = psutil.wait_procs(point, timeout=20)
        assert len(point) >= 2
        assert all(each.status() == psutil.STATUS_ZOMBIE for each in alive)


def test_a_cluster_that_loses_a_worker_and_cannot_see_the_sources(directory):
    with distributed.LocalCluster(n_workers=2, **CLUSTER) as cluster:
        process = start_sweep(directory, "--vary", "STEPS=4,5,6,7,8", "--scheduler", cluster.scheduler_address)
        for name in ("program.cu", "size.h"):
            (directory / name).unlink()
        workers = [psutil.Process(nanny.pid) for nanny in cluster.workers.values()]
        while not (busy := [worker for worker in workers if worker.children()]):
            assert process.poll() is None
        busy[0].kill()
        assert "5 of 5 points ran well" in process.communicate(timeout=200)[1]
    cycles = [int(row["cycles"]) for row in read_rows(directory)]
    assert cycles == sorted(set(cycles))
