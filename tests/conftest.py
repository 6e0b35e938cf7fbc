import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("support")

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
