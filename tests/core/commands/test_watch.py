import json
import subprocess
import sys

import pytest

from rollscope.core.commands import run_command
from support.simple_logs import write_run
from support.webhook import SECRET, webhook


@pytest.mark.slow
def test_an_alert_is_printed_run_and_posted_and_the_url_is_kept_nowhere(tmp_path, rollscope_home):
    write_run(tmp_path / "logs/old", {"loss": [3, 2, float("nan"), float("nan")]})
    folder = tmp_path / "logs/a $(b)"
    folder.mkdir()
    (folder / "metrics.jsonl").write_text('{"step": 1, "loss": 1}\n')
    with webhook() as (url, posted):
        options = "--when", "last(loss) > 5", "--exec", "cat >> got", "--webhook", url
        command = sys.executable, "-m", "rollscope.main", "watch", "logs", *options
        with subprocess.Popen(
            command, cwd=tmp_path, text=True, stdout=subprocess.PIPE, stderr=subprocess.PIPE
        ) as watch:
            try:
                assert watch.stderr.readline().startswith("Watching 2 runs")
                with (folder / "metrics.jsonl").open("a") as file:
                    file.write('{"step": 2, "loss": 9}\n')
                line = watch.stdout.readline()
                stored = b"".join(file.read_bytes() for file in rollscope_home.rglob("*") if file.is_file())
            finally:
                watch.terminate()
            assert (*watch.communicate(), watch.returncode) == ("", "", 0)
        assert posted.get_nowait()["text"] == "a $(b) meets a condition: last(loss) &gt; 5"
    assert [json.loads(line)[key] for key in ("run", "name", "step")] == ["a $(b)", "condition", 2]
    assert (tmp_path / "got").read_text() == line
    assert b"rollscope watch" in stored
    assert SECRET.encode() not in stored


@pytest.mark.parametrize("option", [("--when", "lr <"), ("--webhook", "nowhere"), ("--timeout", "nan")])
def test_a_bad_option_is_one_line(tmp_path, capsys, option):
    with pytest.raises(SystemExit, match="2"):
        run_command("watch", [str(tmp_path), *option])
    assert len(capsys.readouterr().err.splitlines()) == 1
