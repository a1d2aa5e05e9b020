import shutil
from pathlib import Path

import numpy as np
import pytest

from rollscope.core.analysis.curves.plots import curve_sections
from rollscope.core.formats.checkpoints.opening import open_weights
from rollscope.core.runs import StepUnit
from rollscope.core.runs.tags import return_tag
from support.live import Live, age
from support.points import append, only_run, points, write_files

LOGS = Path(__file__).parents[3] / "fixtures/d3rlpy/logs"


@pytest.mark.parametrize(
    ("name", "unit", "main", "saved_at"),
    [("offline", StepUnit.ITERATION, "environment", 20), ("online", StepUnit.ENV_STEP, "rollout_return", 80)],
)
def test_a_folder_is_one_run(name, unit, main, saved_at):
    run = only_run(LOGS / name)
    assert return_tag(run) == main
    assert main in [plot.title for plot in curve_sections(frozenset(run.series))[0].plots]
    assert points(run)[main] == [
        (step, value) for _, step, value in np.loadtxt(LOGS / name / f"{main}.csv", delimiter=",")
    ]
    assert {series.step_unit for series in run.series.values()} == {unit}
    assert len(run.series["gradients/q_funcs.0._fc.weight/std"]) == 3
    assert run.hparams.items() >= {"algorithm": "dqn", "batch_size": 4, "encoder_factory.activation": "relu"}.items()
    assert [(it.step, it.step_unit) for it in run.checkpoints] == [(saved_at, unit)]
    assert not run.problems


def test_a_models_weights_are_read_without_its_optimizer():
    weights = open_weights(LOGS / "offline/model_20.d3")
    assert weights.parameters == 2 * (4 * 4 + 4 + 4 * 2 + 2)  # with the target network
    assert weights.tensors["q_funcs.0._fc.weight"].load().shape == (2, 4)


def test_rows_and_models_are_followed_and_damage_costs_one_row(tmp_path):
    folder = shutil.copytree(LOGS / "offline", tmp_path / "run")
    live = Live(folder)
    append(folder / "environment.csv", "4,40\n5,50,nan\n6,60,7.5\n")
    shutil.copy(folder / "model_20.d3", folder / "model_60.d3")
    age(folder)
    run = live.run()
    assert run.series["environment"].steps.tolist() == [10, 20, 30, 50, 60]
    assert [problem.file.name for problem in run.problems] == ["environment.csv"]
    assert [(it.step, it.step_unit) for it in run.checkpoints] == [(20, StepUnit.ITERATION), (60, StepUnit.ITERATION)]


def test_tables_with_headers_are_not_taken_for_d3rlpys(tmp_path):
    write_files(tmp_path, {"params.json": "{}", "critic_loss.csv": "epoch,step,loss\n1,10,0.5\n"})
    assert "d3rlpy" not in only_run(tmp_path).formats


def test_a_title_is_not_taken_for_the_names_of_the_columns(tmp_path):
    write_files(tmp_path, {"time_sample_batch.csv": "Timings,,\n1,10,0.5\n2,20,0.25\n"})
    assert points(only_run(tmp_path)) == {"time_sample_batch": [(10, 0.5), (20, 0.25)]}
