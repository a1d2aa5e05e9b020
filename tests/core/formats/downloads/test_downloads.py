import csv
import io
import json

from rollscope import load
from rollscope.core.runs import Status, StepUnit
from rollscope.core.runs.tags import return_tag
from support.points import points, write_files

TRIPLES = [[1700000001.5, 2048, 1.5], [1700000002.5, 4096, 2.5]]
POINTS = [(2048, 1.5), (4096, 2.5)]


def table(*rows, quoting=csv.QUOTE_ALL):
    text = io.StringIO()
    csv.writer(text, quoting=quoting).writerows(rows)
    return text.getvalue()


DOWNLOAD = table(["Wall time", "Step", "Value"], *TRIPLES, quoting=csv.QUOTE_MINIMAL)


def bounded(*titles):
    return [title + ending for title in titles for ending in ("", "__MIN", "__MAX")]


def test_tensorboards_downloads_are_joined_by_the_run_in_their_names(tmp_path):
    files = {
        "run-PPO_1-tag-rollout_ep_rew_mean.csv": DOWNLOAD,
        "run-PPO_1-tag-train_loss.json": json.dumps(TRIPLES),
        "old/run_sac-2,tag_loss.csv": DOWNLOAD,
        "lone/run-.-tag-loss.csv": DOWNLOAD,
        "lone/run-.-tag-loss.json": json.dumps(TRIPLES),
    }
    write_files(tmp_path, files)
    runs = {run.name: run for run in load(tmp_path)}
    assert {name: points(run) for name, run in runs.items()} == {
        "PPO_1": {"rollout_ep_rew_mean": POINTS, "train_loss": POINTS},
        "old/sac-2": {"loss": POINTS},
        "lone": {"loss": POINTS},
    }
    loss = runs["PPO_1"].series["train_loss"]
    assert (loss.wall_times.tolist(), loss.step_unit) == ([1700000001.5, 1700000002.5], StepUnit.ENV_STEP)
    assert return_tag(runs["PPO_1"]) == "rollout_ep_rew_mean"


def test_downloads_named_only_after_their_run_can_be_given_a_tag(tmp_path):
    write_files(tmp_path, {"a.csv": DOWNLOAD, "a (1).csv": DOWNLOAD, "b.json": json.dumps(TRIPLES)})
    assert [list(run.series) for run in load(tmp_path)] == [["Value", "Value (1)"], ["Value"]]
    named = load(tmp_path, options={tmp_path / "a (1).csv": {"tag": "loss"}})[0]
    assert points(named) == {"Value": POINTS, "loss": POINTS}
    assert sorted(option.value for option in named.options if option.key == "tag") == ["Value", "loss"]


def test_wandbs_charts_give_a_run_for_each_name(tmp_path):
    returns = table(
        ["global_step", *bounded("ppo - a - _step", "ppo - a - gain - net", "sac - _step", "sac - gain - net")],
        [100, *[0] * 3, *[1.5] * 3, *[0] * 3, *[7] * 3],
        [200, *[1] * 3, *[2.5] * 3, *[""] * 6],
    )
    losses = table(["Step", *bounded("sac - loss", "sac - loss", "Group: g - loss")], [5, 1, 1, 1, 2, 2, 2, 3, 2, 4])
    write_files(tmp_path, {"returns.csv": returns, "returns (1).csv": returns, "losses.csv": losses})
    runs = {run.name: run for run in load(tmp_path)}
    assert {name: points(run) for name, run in runs.items()} == {
        "ppo - a": {"gain - net": [(100, 1.5), (200, 2.5)]},
        "sac": {"gain - net": [(100, 7)], "loss": [(5, 1)]},
        "sac (2)": {"loss": [(5, 2)]},
        "Group: g": {"loss": [(5, 3)], "loss__MIN": [(5, 2)], "loss__MAX": [(5, 4)]},
    }
    assert [series.step_unit for series in runs["sac"].series.values()] == [StepUnit.ENV_STEP, StepUnit.INDEX]


def test_two_exports_of_one_metric_are_not_mixed(tmp_path):
    exports = {
        "wandb_export_1.csv": table(["Relative Time (Process)", "a - loss"], [0.5, 1]),
        "wandb_export_2.csv": table(["Step", "a - loss"], [3, 1]),
    }
    write_files(tmp_path, exports)
    (run,) = load(tmp_path)
    assert points(run) == {"loss": [(3, 1)], "loss/wandb_export_1": [(0.5, 1)]}
    assert run.series["loss/wandb_export_1"].step_unit is StepUnit.SECOND


def test_wandbs_runs_table_gives_hparams_status_and_last_values(tmp_path):
    runs_table = table(
        ["Name", "State", "Notes", "Created", "Runtime", "lr", "anneal", "env", "fps", "charts/return", "global_step"],
        ["a", "finished", "two\nlines", "2025-01-02T03:04:05.000Z", 60, 0.0003, "true", "Hopper-v4", 900, 10.5, 5000],
        ["cut", "short"],
        ["007", "crashed", "-", "2025-01-02T03:04:05.000Z", 9, 0.1, "false", "Ant-v4", "", "", ""],
    )
    write_files(tmp_path, {"runs.csv": runs_table, "fps.csv": table(["Step", *bounded("a - fps")], [1, 900, 900, 900])})
    other, run = load(tmp_path)
    assert (run.status, run.hparams) == (Status.FINISHED, {"lr": 0.0003, "anneal": True, "env": "Hopper-v4"})
    assert points(run) == {"fps": [(1, 900)], "summary/charts/return": [(5000, 10.5)]}
    assert (other.name, other.status, other.series) == ("007", Status.INTERRUPTED, {})
    assert "line 4 has 2 fields" in run.problems[0].message


def test_a_frame_of_tensorboards_scalars_gives_its_runs(tmp_path):
    rows = [[run, tag, step, value] for run in "ab" for tag in ("return", "loss") for step, value in POINTS]
    write_files(tmp_path, {"logs/scalars.csv": table(["run", "tag", "step", "value"], *rows)})
    assert {run.hparams["run"]: points(run) for run in load(tmp_path)} == {
        run: {"loss": POINTS, "return": POINTS} for run in "ab"
    }


def test_a_point_in_the_wall_time_does_not_make_decimal_commas_thousands(tmp_path):
    write_files(
        tmp_path, {"run-a-tag-loss.csv": "Wall time;Step;Value\n1700000001.5;2048;1,500\n1700000002.5;4096;2,500\n"}
    )
    assert points(load(tmp_path)[0]) == {"loss": POINTS}
