import shlex
import subprocess
import sys
from configparser import ConfigParser

import pytest

from rollscope.core.commands import run_command
from rollscope.core.commands.add_launcher import desktop_entry


def fields_of(text):
    entry = ConfigParser(interpolation=None)
    entry.read_string(text)
    return entry["Desktop Entry"]


@pytest.mark.skipif(sys.platform != "linux", reason="desktop entries are Linux's")
def test_the_launcher_starts_rollscope_and_can_be_removed(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "share"))
    assert run_command("add-launcher", []) == 0
    fields = fields_of((tmp_path / "share/applications/rollscope.desktop").read_text())
    assert (tmp_path / f"share/icons/hicolor/scalable/apps/{fields['Icon']}.svg").exists()
    (tmp_path / "argparse.py").write_text("raise SystemExit('imported from the working folder')")
    command = shlex.split(fields["Exec"].replace("%F", "--version"))
    assert subprocess.check_output(command, cwd=tmp_path, text=True).startswith("rollscope 0.")
    assert run_command("add-launcher", ["--remove"]) == 0
    assert not [path for path in (tmp_path / "share").rglob("*") if path.is_file()]


def test_any_path_stays_one_argument():
    line = fields_of(desktop_entry('/my $env/"5%"/a\\b/python'))["Exec"]
    assert line.startswith(r'"/my \\$env/\\"5%%\\"/a\\\\b/python" -P')
