import pytest

from support.git import commit, patch_of, write_rsl_rl_diff
from support.simple_logs import write_run


@pytest.mark.slow
def test_runs_with_one_config_differ_by_their_code(open_window, tmp_path):
    head = commit(tmp_path / "lab", {"env.py": "weight = 0\n"})
    for name in "a", "b":
        run = write_run(tmp_path / "logs" / name, {"return": [1, 2]}, {"lr": 0.1})
        write_rsl_rl_diff(run, head, patch_of(tmp_path / "lab", {"env.py": f"<b>{name}</b>\n"}))
    driver = open_window(tmp_path / "logs")
    driver.command("run.diff")
    page = driver.panel("hparams").diff
    assert page.agreement.isVisible()
    assert page.agreement.text() == "These two runs agree on 1 hparam."
    assert page.text.isVisible()
    assert "env.py\n@@ -1,1 +1,1 @@\n- <b>a</b>\n+ <b>b</b>" in page.text.toPlainText()
