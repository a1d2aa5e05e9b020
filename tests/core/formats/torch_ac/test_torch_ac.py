import shutil
from pathlib import Path

from rollscope.core.runs import StepUnit
from rollscope.core.runs.tags import return_tag
from support.live import Live
from support.points import append, only_run

LOGS = Path(__file__).parents[3] / "fixtures/torch_ac/logs"


def test_a_run_goes_by_its_frames():
    run = only_run(LOGS)
    returns = run.series[return_tag(run)]
    assert (returns.tag, returns.steps.tolist(), returns.step_unit) == (
        "return_mean",
        [64, 128, 192],
        StepUnit.ENV_STEP,
    )
    assert [(it.step, it.step_unit, it.parameters) for it in run.checkpoints] == [(192, StepUnit.ENV_STEP, 15)]
    assert run.hparams == {
        "algo": "ppo",
        "env": "CartPole-v1",
        "model": None,
        "seed": 1,
        "procs": 1,
        "lr": 0.001,
        "text": False,
    }


def test_the_latest_launchs_arguments_hold(tmp_path):
    folder = shutil.copytree(LOGS, tmp_path / "run")
    live = Live(folder)
    append(folder / "log.txt", "U 3 | F 000192\nNamespace(lr=1e-05, model='a, b=1', sizes=[8, 8], procs=1)\n")
    run = live.run()
    assert [run.hparams[key] for key in ("lr", "model", "sizes")] == [1e-05, "a, b=1", [8, 8]]
    assert list(run.console_logs) == [folder / "log.txt"]
