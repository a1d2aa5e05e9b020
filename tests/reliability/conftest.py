import shutil

import pytest

from support.sample_logs import write_sample_logs


@pytest.fixture(scope="session")
def sample_logs(tmp_path_factory):
    return write_sample_logs(tmp_path_factory.mktemp("sample_logs"))


@pytest.fixture
def scratch(tmp_path, sample_logs):
    """A folder for a window to live in, with a copy of the sample_logs in `logs`."""
    shutil.copytree(sample_logs, tmp_path / "logs")
    (tmp_path / "saved").mkdir()
    return tmp_path.resolve()
