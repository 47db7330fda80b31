import os
import signal

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck)
settings.load_profile("seeded")
pytest.register_assert_rewrite("harness")
pytest_plugins = ["report_pages"]
# A shell's background job ignores Ctrl-C, and the commands that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_configure(config):
    """All workers and all runs share one cache. Its keys cover the sources, so no entry is stale."""
    os.environ["MESHCC_CACHE"] = str(config.cache.mkdir("meshcc"))
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each command would compile its modules again


@pytest.fixture
def source_file(tmp_path):
    def write(text, name="program.cu"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
        return path

    return write
