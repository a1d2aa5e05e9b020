import shutil

import pytest

from support.scenery import write_scenery


@pytest.fixture(scope="session")
def scenery(tmp_path_factory):
    return write_scenery(tmp_path_factory.mktemp("scenery"))


@pytest.fixture
def scratch(tmp_path, scenery):
    """A folder for a window to live in, with a copy of the scenery in `logs`."""
    shutil.copytree(scenery, tmp_path / "logs")
    (tmp_path / "saved").mkdir()
    return tmp_path.resolve()
