import pytest

from support.policies import corridor_run


@pytest.fixture(scope="session")
def run(tmp_path_factory):
    return corridor_run(tmp_path_factory.mktemp("logs") / "corridor")
