import sys
from importlib import import_module
from importlib.util import spec_from_file_location
from types import SimpleNamespace

from rollscope.core.base.imports import when_imported


def test_a_package_that_has_a_finder_of_its_own_is_noticed_as_an_editable_install_has(tmp_path, monkeypatch):
    (source := tmp_path / "elsewhere.py").write_text("ready = True")
    finder = SimpleNamespace(
        find_spec=lambda name, *_: spec_from_file_location(name, source) if name == "late" else None
    )
    monkeypatch.setattr(sys, "meta_path", [*sys.meta_path, finder])
    seen = []
    when_imported("late", lambda: seen.append(sys.modules["late"].ready))
    assert not seen
    import_module("late")
    del sys.modules["late"]
    assert seen == [True]
