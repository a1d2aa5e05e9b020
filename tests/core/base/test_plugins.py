import sys

import pytest

from rollscope.core.base.errors import InputError
from rollscope.core.base.plugins import load_plugin
from support.tiny_format import write


@pytest.fixture(autouse=True)
def _imports_undone(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    for name in [name for name in sys.modules if name.startswith("edited_")]:
        del sys.modules[name]


@pytest.mark.parametrize(
    "source",
    [
        "from edited_units import SCALE\ndef scale(): return SCALE",
        "def scale(): return __import__('edited_units').SCALE",
    ],
)
@pytest.mark.parametrize("edited", ["edited_base.py", "edited_units.py"])
def test_a_plugin_runs_again_only_once_a_module_that_it_imports_is_edited(tmp_path, source, edited):
    write(tmp_path / "edited_base.py", "SCALE = 3")
    write(tmp_path / "edited_units.py", "from edited_base import SCALE")
    first = load_plugin(file := write(tmp_path / "edited_plugin.py", source))
    assert first.scale() == 3
    write(tmp_path / "unrelated.py", "")
    assert load_plugin(file) is first
    write(tmp_path / edited, "SCALE = 1000")
    assert (second := load_plugin(file)).scale() == 1000
    assert load_plugin(file) is second


def test_a_relative_import_is_explained(tmp_path):
    with pytest.raises(InputError, match="import its neighbours without the dot"):
        load_plugin(write(tmp_path / "edited_plugin.py", "from .units import SCALE"))
