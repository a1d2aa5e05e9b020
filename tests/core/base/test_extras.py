import json
import shlex
import sys

import pytest

from rollscope.core.base import extras, installing

METADATA = """Name: rollscope
Version: 1
Requires-Dist: numpy
Requires-Dist: tqdm; python_version >= "3"
Requires-Dist: stable-baselines3<3,>=2.7; extra == "sb3"
Requires-Dist: rollscope[sb3]; extra == "atari"
Requires-Dist: ale-py; extra == "atari"
"""
ATARI = ["stable-baselines3<3,>=2.7", "ale-py"]
RECEIPT = '[tool]\nrequirements = [{ name = "rollscope", extras = ["ray"] }%s]'


@pytest.fixture
def prefix(tmp_path, monkeypatch):
    """An environment that has Rollscope from a git URL."""
    (info := tmp_path / "rollscope" / "rollscope-1.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text(METADATA)
    origin = {"url": "file:///lab/rollscope", "vcs_info": {"vcs": "git", "requested_revision": "v1"}}
    (info / "direct_url.json").write_text(json.dumps(origin))
    monkeypatch.syspath_prepend(info.parent)
    monkeypatch.setattr(sys, "prefix", str(info.parent))
    monkeypatch.setattr(extras, "_PACKAGE", tmp_path)
    monkeypatch.setattr(installing, "find_spec", lambda _: None)
    return info.parent


def words(extra):
    return [word.strip('"') for word in shlex.split(extras.extra_command(extra), posix=sys.platform != "win32")]


def test_pip_and_pipx_are_asked_only_for_what_the_extra_holds(prefix, monkeypatch):
    assert words("atari") == ["uv", "pip", "install", "--python", sys.executable, *ATARI]
    monkeypatch.setattr(installing, "find_spec", lambda _: True)
    assert words("atari") == [sys.executable, "-m", "pip", "install", *ATARI]
    (prefix / "pipx_metadata.json").touch()
    assert words("atari") == ["pipx", "runpip", "rollscope", "install", *ATARI]


def test_a_uv_tool_keeps_its_origin_its_extras_its_torch_and_its_other_packages(prefix):
    (torch := prefix / "torch-2.6.0+cpu.dist-info").mkdir()
    (torch / "METADATA").write_text("Name: torch\nVersion: 2.6.0+cpu\n")
    (prefix / "uv-receipt.toml").write_text(RECEIPT % "")
    wanted = "rollscope[atari,ray] @ git+file:///lab/rollscope@v1"
    assert words("atari") == ["uv", "tool", "install", "--torch-backend", "cpu", wanted]
    (prefix / "uv-receipt.toml").write_text(RECEIPT % ', { name = "my-env" }')
    assert words("atari") == ["uv", "pip", "install", "--python", sys.executable, *ATARI]


def test_a_checkout_is_named_by_its_path(prefix, tmp_path):
    (tmp_path / "pyproject.toml").touch()
    assert words("sb3")[-2:] == ["--editable", f"{tmp_path}[sb3]"]
