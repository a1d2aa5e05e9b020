"""Files of one training that were written to different folders."""

import pytest

from rollscope.core.runs import StepUnit
from support.events import EVENT_FILE, scalar_record
from support.live import Live
from support.points import points, write_files

EVENTS = scalar_record("rollout/ep_rew_mean", 30, 15)


def monitor(*lengths):
    rows = "".join(f"{length},{length},{time}\n" for time, length in enumerate(lengths, 1))
    return f'#{{"t_start": 1700000000.0}}\nr,l,t\n{rows}'


@pytest.mark.parametrize(
    ("events", "monitors"), [("PPO_1", "."), ("tb/mine_1", "."), ("ppo_tensorboard/SAC_3", "monitor"), ("tb", ".")]
)
def test_the_only_event_folder_joins_the_monitor_files_above_it(tmp_path, events, monitors):
    write_files(tmp_path / "seed1", {f"{events}/{EVENT_FILE}": EVENTS, f"{monitors}/0.monitor.csv": monitor(10, 20)})
    run = Live(tmp_path).run()
    assert (run.name, set(run.series)) == ("seed1", {"rollout/ep_rew_mean", "monitor/r", "monitor/l"})


@pytest.mark.parametrize("second", ["tb/PPO_2", "PPO_1"])
def test_a_second_training_in_one_folder_parts_them_again(tmp_path, second):
    write_files(tmp_path / "logs", {f"tb/PPO_1/{EVENT_FILE}": EVENTS, "monitor.csv": monitor(10)})
    live = Live(tmp_path)
    assert live.run().name == "logs"
    write_files(tmp_path / "logs", {f"{second}/{EVENT_FILE}": EVENTS})
    assert {run.name for run in live.runs()} == {"logs", "logs/tb/PPO_1", f"logs/{second}"}


@pytest.mark.parametrize("name", ["tb", "tb/seed_1"])
def test_an_event_folder_with_no_run_above_it_keeps_its_name(tmp_path, name):
    write_files(tmp_path, {f"{name}/{EVENT_FILE}": EVENTS, "data.zip": ""})
    assert Live(tmp_path).run().name == name


@pytest.mark.parametrize("config", ["config.yaml", ".hydra/config.yaml"])
def test_a_tensorboard_folder_belongs_to_the_config_above_it(tmp_path, config):
    files = {f"tensorboard/{EVENT_FILE}": EVENTS, f"tensorboard/loss_value/{EVENT_FILE}": scalar_record("loss", 1, 2)}
    write_files(tmp_path / "job", files | {config: "agent: {lr: 0.1}", ".hydra/hydra.yaml": "hydra: {}"})
    run = Live(tmp_path).run()
    assert (run.name, run.hparams) == ("job", {"agent.lr": 0.1})
    assert set(run.series) == {"rollout/ep_rew_mean", "loss/value"}


@pytest.mark.parametrize(
    ("training", "evaluation"),
    [
        ("monitor.csv", "eval.monitor.csv"),
        ("monitor.csv", "eval/0.monitor.csv"),
        ("train/monitor.csv", "eval/monitor.csv"),
    ],
)
def test_evaluation_episodes_are_not_counted_as_training(tmp_path, training, evaluation):
    write_files(tmp_path, {training: monitor(10, 20), evaluation: monitor(500)})
    run = Live(tmp_path).run()
    assert points(run)["monitor/r"] == [(10, 10), (30, 20)]
    assert (points(run)["eval/monitor/r"], run.series["eval/monitor/r"].step_unit) == ([(500, 500)], StepUnit.INDEX)
    assert set(run.step_maps) == {StepUnit.EPISODE}
