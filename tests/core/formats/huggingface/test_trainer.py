import json
import os
import shutil
import sqlite3
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest
from safetensors.numpy import save_file

from rollscope.core.formats.checkpoints.opening import open_weights
from rollscope.core.formats.huggingface.launches import event_tag
from rollscope.core.formats.tensorboard.schema import DT_STRING
from rollscope.core.ingest.loading import load
from rollscope.core.runs import Status, StepUnit
from rollscope.core.runs.meanings import reward_terms
from rollscope.core.runs.tags import return_tag
from support.events import record
from support.live import Live, age, footprint
from support.points import only_run, points, write_files
from support.tracker_logs import copy_trackio, copy_trl, log_to_trackio

ARGUMENTS = {"per_device_train_batch_size": 4, "gradient_accumulation_steps": 1, "logging_steps": 1}


def history(output):
    return json.loads((output / "checkpoint-6/trainer_state.json").read_text())["log_history"]


def save_checkpoint(output, losses, saved_s=None):
    entries = [{"step": step, "epoch": 0.5, "loss": loss} for step, loss in enumerate(losses, 1)]
    folder = output / f"checkpoint-{len(losses)}"
    state = {"global_step": len(losses), "max_steps": 100, "log_history": entries}
    write_files(folder, {"trainer_state.json": json.dumps(state)})
    save_file({"weight": np.zeros(3, np.float32)}, folder / "model.safetensors")
    if saved_s:
        os.utime(folder / "trainer_state.json", (saved_s, saved_s))


def launch(output, name, began_s, losses):
    text = {"dtype": DT_STRING, "string_val": [json.dumps(ARGUMENTS | {"logging_strategy": "steps"}).encode()]}
    args = {"tag": "args/text_summary", "tensor": text, "metadata": {"plugin_data": {"plugin_name": "text"}}}
    data = record(0, args, wall_time=began_s)
    for step, loss in losses.items():
        values = {"tag": "train/loss", "simple_value": loss}, {"tag": "train/epoch", "simple_value": 0.5}
        data += b"".join(record(step, value, wall_time=began_s + step) for value in values)
    write_files(output / "runs" / name, {f"events.out.tfevents.{began_s}.host.1.0": data})


@pytest.mark.parametrize("events", [True, False])
def test_what_trl_wrote_is_one_run(tmp_path, events):
    output, prefix = copy_trl(tmp_path / "grpo", events), "train/" * events
    before = footprint(tmp_path)
    runs = load(tmp_path, cache=False)
    assert (footprint(tmp_path), runs.problems) == (before, [])
    (run,) = runs
    assert (run.name, run.path, run.status, return_tag(run)) == ("grpo", output, Status.FINISHED, f"{prefix}reward")
    rewards = [(entry["step"], entry["reward"]) for entry in history(output) if "reward" in entry]
    assert (len(rewards), points(run)[f"{prefix}reward"]) == (6, rewards)
    assert {series.step_unit for series in run.series.values()} == {StepUnit.ITERATION}
    assert not any("advantage" in tag for tag in run.series)
    assert set(reward_terms(run).tags) == {"agrees", "brevity"}
    wanted = {"learning_rate": 0.05, "reward_weights": [1, 0.25], "lr_scheduler_type": "linear", "model.n_embd": 4}
    assert wanted.items() <= run.hparams.items()
    checkpoints = [(each.file.parent.name, each.step, each.step_unit, each.parameters) for each in run.checkpoints]
    steps = ("checkpoint-3", 3), ("checkpoint-6", 6), ("grpo", 6)
    assert checkpoints == [(name, step, StepUnit.ITERATION, 348) for name, step in steps]
    assert [text.step for text in run.texts["completions"]] == [1, 2, 3, 4, 5, 6]


def test_a_run_keeps_the_id_that_its_events_have_alone(tmp_path):
    output = copy_trl(tmp_path / "grpo")
    run, alone = only_run(output), only_run(output / "runs")
    assert (run.id, alone.hparams["learning_rate"]) == (alone.id, 0.05)
    assert only_run(output / "checkpoint-3").id in run.aliases


def test_checkpoints_are_followed_as_they_come_and_go(tmp_path):
    save_checkpoint(tmp_path, [0.5, 0.25])
    live = Live(tmp_path)
    save_checkpoint(tmp_path, [0.5, 0.25, 1.0])
    assert (points(live.run())["loss"], live.run().status) == ([(1, 0.5), (2, 0.25), (3, 1)], None)
    shutil.rmtree(tmp_path / "checkpoint-2")
    assert [each.step for each in live.run().checkpoints] == [3]


def test_a_damaged_state_leaves_the_history_before_it(tmp_path):
    output = copy_trl(tmp_path / "grpo", events=False)
    state = output / "checkpoint-6/trainer_state.json"
    state.write_text(state.read_text()[:500])
    age(output)
    run = only_run(output)
    assert (run.series["reward"].steps.tolist(), [problem.file for problem in run.problems]) == ([1, 2, 3], [state])
    assert [each.step for each in run.checkpoints][:2] == [3, 6]


@pytest.mark.parametrize("events", [True, False])
def test_what_an_earlier_training_left_is_a_run_of_its_own(tmp_path, events):
    save_checkpoint(tmp_path, [1.0, 2.0, 3.0], saved_s=1_700_000_050)
    save_checkpoint(tmp_path, [1.0, 5.0], saved_s=1_700_000_150)
    if events:
        launch(tmp_path, "first", 1_700_000_000, {1: 1, 2: 2, 3: 3})
        launch(tmp_path, "second", 1_700_000_100, {1: 1, 2: 5})
    tag = "train/" * events + "loss"
    runs = {run.path == tmp_path: run for run in load(tmp_path, cache=False)}
    found = {key: (run.series[tag].values.tolist(), [it.step for it in run.checkpoints]) for key, run in runs.items()}
    assert found == {True: ([1, 5], [2]), False: ([1, 2, 3], [3])}


def test_a_resume_goes_on_with_its_run(tmp_path):
    launch(tmp_path, "first", 1_700_000_000, {1: 1, 2: 2, 3: 3, 4: 4})
    save_checkpoint(tmp_path, [1.0, 2.0])
    live = Live(tmp_path)
    launch(tmp_path, "second", 1_700_000_100, {})
    resumed_id = next(run.id for run in live.runs() if not run.series)
    launch(tmp_path, "second", 1_700_000_100, {3: 30, 4: 40, 5: 50})
    loss = live.run().series["train/loss"]
    assert loss.values[loss.current_positions()].tolist() == [1, 2, 30, 40, 50]
    assert resumed_id in live.run().aliases


def test_shards_are_one_checkpoint(tmp_path):
    save_checkpoint(tmp_path, [1.0])
    folder = tmp_path / "checkpoint-1"
    (folder / "model.safetensors").rename(folder / "model-00001-of-00002.safetensors")
    save_file({"bias": np.zeros(2, np.float32)}, folder / "model-00002-of-00002.safetensors")
    write_files(folder, {"model.safetensors.index.json": "{}"})
    (checkpoint,) = only_run(tmp_path).checkpoints
    assert (checkpoint.step, checkpoint.parameters) == (1, 5)
    assert set(open_weights(checkpoint.file).tensors) == {"weight", "bias"}


def test_the_token_for_the_hub_is_no_hparam(tmp_path):
    import torch

    save_checkpoint(tmp_path, [1.0])
    arguments = SimpleNamespace(hub_token="secret", model_init_kwargs={"token": "secret"}, seed=3)
    torch.save(arguments, tmp_path / "checkpoint-1/training_args.bin")
    assert only_run(tmp_path).hparams == {"seed": 3}


def test_a_tracker_with_the_same_points_is_the_same_run(tmp_path):
    output = copy_trl(tmp_path / "grpo", events=False)
    alone = only_run(output)
    with closing(sqlite3.connect(copy_trackio(tmp_path / "trackio"))) as connection, connection:
        for name, factor in ("same", 1), ("other", 2):
            for count, entry in enumerate(history(output)):
                row = {event_tag(key): value * factor for key, value in entry.items() if key != "step"}
                row["train/global_step"] = entry["step"]
                log_to_trackio(connection, name, count, row, ARGUMENTS | {"output_dir": "grpo"})
    runs = {run.name: run for run in Live(tmp_path).runs()}
    assert set(runs) == {"cart/ppo-0", "cart/ppo-1", "cart/same", "cart/other"}
    run = runs["cart/same"]
    assert (points(run)["train/reward"], "reward" in run.series) == (points(alone)["reward"], False)
    assert (run.checkpoints, run.status, alone.id in run.aliases) == (alone.checkpoints, Status.FINISHED, True)
