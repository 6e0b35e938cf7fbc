import gc
import os

import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("support")
# The logs are tiny and the workers fill the cores, so more threads would only spin.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")

from support import audited, make_log  # noqa: E402

settings.register_profile(
    "quick",
    max_examples=60,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


def pytest_collection_finish():
    """The loaded libraries stay for good, so no collection of garbage need look at them."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def log(tmp_path):
    make_log().write_csv(tmp_path / "log.csv")
    return tmp_path / "log.csv"


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    return audited("demo", "--out", tmp_path_factory.mktemp("demo"))
