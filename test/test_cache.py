"""The cache on disk, temporary directories, and failures of the host."""

import os
import shlex
import signal
import subprocess
import time
from unittest import mock

import pytest
from harness import ENVIRONMENT, PROGRAMS, ROOT, meshcc, meshrun, run_command

from meshcc.runtime import compile_client
from meshcc.sim.support import cache
from meshcc.sim.target.machine import load_machine
from meshcc.sim.target.requests import InstanceRequest, VariantReply, encode_message

KERNEL = '#include <stdio.h>\n__global__ void greet() { printf("hello\\n"); }\nint main() { greet<<<1, 1>>>(); cudaDeviceSynchronize(); }'
LARGE_VALUE = bytes(range(256)) * 400  # diskcache stores it in a file of its own


@pytest.fixture
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("MESHCC_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def truncate_files(directory, pattern):
    paths = [path for path in directory.rglob(pattern) if path.is_file()]
    assert paths
    for path in paths:
        os.truncate(path, path.stat().st_size // 2)


@pytest.mark.parametrize("pattern", ["*.val", "*.db"])
def test_a_truncated_entry_is_rebuilt_once(pattern, cache_directory):
    compute = mock.Mock(return_value=LARGE_VALUE)
    assert [cache.get_or_compute(b"key", compute) for _ in range(2)] == [LARGE_VALUE] * 2
    assert compute.call_count == 1
    truncate_files(cache_directory, pattern)
    cache._connect.cache_clear()
    assert [cache.get_or_compute(b"key", compute) for _ in range(2)] == [LARGE_VALUE] * 2
    assert compute.call_count == 2


def test_a_truncated_toolkit_is_rebuilt(cache_directory, source_file):
    source = source_file(KERNEL)
    meshcc(source, "-o", source.with_suffix(".pe"))
    truncate_files(cache_directory, "*.o")
    truncate_files(cache_directory, "*.ll")
    assert meshcc("--run", source).stdout == "hello\n"


def test_a_cache_that_cannot_be_created_costs_only_time(source_file, tmp_path):
    source = source_file(KERNEL)
    (temporary := tmp_path / "temporary").mkdir()
    environment = {"MESHCC_CACHE": str(source / "cache"), "TMPDIR": str(temporary)}
    assert meshcc("--run", source, env=environment).stdout == "hello\n"
    assert list(temporary.iterdir()) == []


def test_an_error_reply_is_not_cached(cache_directory):
    request = InstanceRequest("scale<float>", (), load_machine())
    replies = [VariantReply(error="error: No space left on device"), VariantReply(ir="compiled")]
    with mock.patch.object(compile_client._COMPILER, "send_request", side_effect=map(encode_message, replies)):
        assert [compile_client.specialize_kernel(request) for _ in range(3)] == [*replies, replies[1]]


@pytest.mark.parametrize("directory", ["compiler/passes", "dialects", "sim/mapping", "sim/network"])
def test_the_digest_covers_each_directory_that_the_compiler_imports(directory, tmp_path):
    (tmp_path / directory).mkdir(parents=True)
    digests = set()
    uncached = cache.compute_source_digest.__wrapped__
    with mock.patch.multiple(cache, _PACKAGE=tmp_path, compute_source_digest=uncached):
        for text in ("LIMIT = 1", "LIMIT = 2"):
            (tmp_path / directory / "module.py").write_text(text)
            digests.add(cache.compute_toolchain_digest())
    assert len(digests) == 2


def run_with_small_disk(directory, shell_line):
    """Runs `shell_line` with a private file system of 40 KiB mounted on `directory`."""
    directory.mkdir()
    mount = f"mount -t tmpfs -o size=40k tmpfs {shlex.quote(str(directory))}"
    if run_command("unshare", "-rm", "sh", "-c", mount, status=None).returncode:
        pytest.skip("this host has no mount namespaces")
    return run_command("unshare", "-rm", "sh", "-c", f"{mount} && {shell_line}", status=None, cwd=directory.parent)


@pytest.mark.parametrize("line", ["meshcc program.cu", "meshrun program.pe"])
def test_a_full_cache_disk_is_an_error(line, source_file, tmp_path):
    meshcc(source_file(KERNEL), cwd=tmp_path)
    result = run_with_small_disk(tmp_path / "small", f"MESHCC_CACHE=small {line}")
    assert result.returncode == 1
    assert f"{tmp_path}/small: error: the cache's disk is full" in result.stderr


@pytest.mark.slow
def test_a_full_temporary_directory_affects_only_its_own_run(cache_directory, tmp_path):
    image = ROOT / "test/images/format2/cublas.pe"
    failed = run_with_small_disk(tmp_path / "small", f"TMPDIR=small meshrun {shlex.quote(str(image))}")
    assert "No space left on device" in failed.stderr
    assert meshrun(image).stdout == image.with_suffix(".out").read_text()


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_no_temporary_directory(signal_number, tmp_path):
    (temporary := tmp_path / "temporary").mkdir()
    environment = os.environ | ENVIRONMENT | {"TMPDIR": str(temporary)}
    arguments = ["meshcc", PROGRAMS / "library/thrust.cu"]
    with subprocess.Popen(arguments, env=environment, cwd=tmp_path, process_group=0, stderr=subprocess.PIPE) as process:
        while not any(temporary.glob("meshcc*/*")) and process.poll() is None:
            time.sleep(0.01)
        os.killpg(process.pid, signal_number)
        assert process.communicate()[1] == b""
    assert process.returncode == -signal_number
    assert list(temporary.iterdir()) == []
