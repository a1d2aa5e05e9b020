import json

from rollscope.core.commands import run_command
from support.simple_logs import write_run
from support.troubled import SETTINGS, SOUND, from_half


def test_findings_as_json_and_as_text_with_the_runs_that_could_not_be_judged(tmp_path, capsys):
    write_run(tmp_path / "sound", SOUND, SETTINGS)
    write_run(tmp_path / "blown", SOUND | {"train/value_loss": from_half(50, 1e8)}, SETTINGS)
    write_run(tmp_path / "unknown", {"accuracy": [1, 2]})

    assert not run_command("doctor", [str(tmp_path), "--json"])
    (finding,) = json.loads(capsys.readouterr().out)["findings"]
    assert (finding["run"], finding["name"], finding["step"]) == ("blown", "critic_diverged", 3000)
    assert "from about 50 to 100,000,000" in finding["evidence"]
    assert finding["remedy"].startswith("Lower learning_rate from 0.01 to 0.001")

    run_command("doctor", [str(tmp_path)])
    lines = capsys.readouterr().out.splitlines()
    assert lines[:2] == ["blown", "  Critic diverged, at step 3,000"]
    assert lines[-2].endswith("curves: unknown")
    assert lines[-1] == "1 finding in 1 of 3 runs"
