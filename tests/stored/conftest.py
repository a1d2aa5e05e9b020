import pytest

from support.releases import RELEASES, copy_release


@pytest.fixture(params=RELEASES)
def stored(request, tmp_path, monkeypatch):
    """A copy of all that a release wrote, with its `home` as Rollscope's own folder."""
    root = copy_release(request.param, tmp_path)
    monkeypatch.setenv("ROLLSCOPE_HOME", str(root / "home"))
    return root
