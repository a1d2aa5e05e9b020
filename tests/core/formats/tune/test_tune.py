import json
import pickle
import shutil
import textwrap

import pytest

from rollscope.core.ingest.loading import load
from rollscope.core.runs import Status, StepUnit
from support.live import Live, age, footprint
from support.offline_tools import START_RAY, run_script

EXPERIMENT = """
    import pathlib, sys
    from ray import tune

    class Walker(tune.Trainable):
        def step(self):
            iteration, fate = self.iteration + 1, self.config["fate"]
            if fate == "retried" and iteration == 4 and not failed_once.exists():
                failed_once.touch()
                raise RuntimeError("lost the robot")
            if fate == "fails" and iteration == 2:
                raise RuntimeError("lost the robot")
            return {
                "episode_reward_mean": iteration / 2,
                "loss": float("nan"),
                "timesteps_this_iter": 100,
                "hist_stats": {"episode_reward": [1.0, 2.0, 2.0]},
                "evaluation": {"success": 0.5} if iteration >= 3 else {},
            }

        def save_checkpoint(self, folder):
            return {"nothing": 0}

        def load_checkpoint(self, state):
            pass

    failed_once = pathlib.Path(sys.argv[2], "failed-once")
    tune.run(
        Walker, name="walk", storage_path=sys.argv[1], stop={"training_iteration": 4}, verbose=0,
        config={"fate": tune.grid_search(["retried", "fails"]), "model": {"hidden": [8, 8]}},
        checkpoint_config=tune.CheckpointConfig(checkpoint_frequency=2), max_failures=1, raise_on_failed_trial=False,
    )
"""


@pytest.fixture(scope="module")
def experiment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tune")
    run_script(START_RAY + textwrap.dedent(EXPERIMENT), folder / "written", folder, cwd=folder)
    return (folder / "written").rename(folder / "moved") / "walk"


@pytest.mark.slow
def test_an_experiment_written_by_tune(experiment, tmp_path):
    """One test, so that Ray starts once however the tests are spread over processes."""
    before = footprint(experiment)
    runs = load(experiment)
    assert footprint(experiment) == before
    assert not runs.problems
    retried, failed = sorted(runs, key=lambda run: run.hparams["fate"], reverse=True)

    assert retried.hparams == {"fate": "retried", "model.hidden": [8, 8]}
    assert (retried.status, retried.error) == (Status.FINISHED, None)
    assert "lost the robot" in retried.texts["error"][0].text
    rewards = retried.series["episode_reward_mean"]
    assert (rewards.steps.tolist(), rewards.values.tolist()) == ([1, 2, 3, 3, 4], [0.5, 1, 1.5, 1.5, 2])
    assert (rewards.step_unit, rewards.current_positions().tolist()) == (StepUnit.ITERATION, [0, 1, 3, 4])
    assert retried.series["evaluation/success"].steps.tolist() == [3, 3, 4]
    assert not [tag for tag in retried.series if tag.startswith(("ray/", "config", "pid"))]
    assert [item.counts.sum() for item in retried.histograms["hist_stats/episode_reward"]] == [3] * 5
    assert [(item.file.name, item.step, item.step_unit) for item in retried.checkpoints] == [
        ("checkpoint_000000", 2, StepUnit.ITERATION),
        ("checkpoint_000001", 4, StepUnit.ITERATION),
    ]
    assert retried.convert_step(4, StepUnit.ITERATION, StepUnit.ENV_STEP) == 400

    assert failed.status == Status.FAILED
    assert failed.error.endswith("RuntimeError: lost the robot")
    assert "\x1b" not in failed.error

    # A trial without its experiment still knows how it ended, and a copy opened alone is read as what it is.
    assert [load(run.path)[0].status for run in (retried, failed)] == [Status.FINISHED, Status.FAILED]
    (events,) = load(min(retried.path.glob("events.out.*")))
    assert "ray/tune/episode_reward_mean" in events.series

    # The same files, arriving a piece at a time.
    live = Live(tmp_path)
    for path in sorted(path for path in experiment.rglob("*") if path.is_file()):
        copy = tmp_path / path.relative_to(experiment)
        copy.parent.mkdir(parents=True, exist_ok=True)
        if path.name == "result.json":
            data = path.read_bytes()
            for end in range(0, len(data), 700):
                with copy.open("ab") as file:
                    file.write(data[end : end + 700])
                assert not [problem for run in live.runs() for problem in run.problems]
        else:
            shutil.copyfile(path, copy)
    assert {run.status for run in live.runs()} == {Status.FINISHED, Status.FAILED}


def write_trial(folder, results, config=None):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "params.json").write_text(json.dumps(config or {}))
    with (folder / "result.json").open("a") as file:
        file.writelines(json.dumps({"config": config or {}} | result) + "\n" for result in results)


def test_rllibs_current_stack_shows_the_hparams_that_ran(tmp_path):
    config = {
        "enable_rl_module_and_learner": True,
        "model": {"fcnet_hiddens": [256, 256], "use_lstm": False},
        "_model_config": {"fcnet_hiddens": [32]},
        "train_batch_size": 4000,
        "_train_batch_size_per_learner": 500,
        "num_learners": 2,
    }
    results = [{"training_iteration": n, "num_env_steps_sampled_lifetime": 1000.0 * n} for n in (1, 2, 3)]
    write_trial(tmp_path / "current", results, config)
    write_trial(tmp_path / "older", results, config | {"enable_rl_module_and_learner": False})
    current, older = load(tmp_path)
    assert (current.hparams["model.fcnet_hiddens"], current.hparams["train_batch_size"]) == ([32], 1000)
    assert "model.use_lstm" not in current.hparams
    assert (older.hparams["model.fcnet_hiddens"], older.hparams["train_batch_size"]) == ([256, 256], 4000)
    assert current.convert_step(2000, StepUnit.ENV_STEP, StepUnit.ITERATION) == 2


def test_a_trial_that_goes_on_is_no_longer_finished_and_has_its_latest_config(tmp_path):
    write_trial(tmp_path, [{"training_iteration": 1, "done": True, "loss": 1}], {"lr": 0.1, "gone": 1})
    live = Live(tmp_path)
    assert live.run().status == Status.FINISHED
    write_trial(tmp_path, [{"training_iteration": 2, "done": False, "loss": 2}], {"lr": 0.2})
    assert (live.run().status, live.run().hparams) == (None, {"lr": 0.2})


def test_the_step_map_follows_the_latest_attempt(tmp_path):
    live = Live(tmp_path)
    for iteration, env_step in (1, 10), (2, 20), (3, 30), (2, 25), (3, 35):
        write_trial(tmp_path, [{"training_iteration": iteration, "timesteps_total": env_step}])
        live.run()
    for run in live.run(), load(tmp_path)[0]:
        assert run.step_maps[StepUnit.ITERATION].env_steps.tolist() == [10, 25, 35]


def test_checkpoints_named_in_results_or_with_an_older_note_get_their_iteration(tmp_path):
    write_trial(tmp_path, [{"training_iteration": 7, "checkpoint_dir_name": "checkpoint_000000", "loss": 1}])
    for number in range(3):
        (tmp_path / f"checkpoint_{number:06}").mkdir()
        (tmp_path / f"checkpoint_{number:06}/state.pkl").write_bytes(pickle.dumps({}))
    (tmp_path / "checkpoint_000001/.tune_metadata").write_bytes(pickle.dumps({"iteration": 9}))
    (run,) = load(tmp_path)
    assert {item.file.name[-1]: (item.step, item.step_unit) for item in run.checkpoints} == {
        "0": (7, StepUnit.ITERATION),
        "1": (9, StepUnit.ITERATION),
        "2": (2, StepUnit.INDEX),
    }


def test_an_older_state_file_and_a_killed_experiment(tmp_path):
    write_trial(tmp_path / "a", [{"training_iteration": 1, "loss": 1}])
    entries = [json.dumps({"status": "RUNNING", "logdir": f"C:\\results\\{name}"}) for name in ("a", "deleted")]
    (tmp_path / "experiment_state-2022.json").write_text(json.dumps({"checkpoints": entries}))
    live = Live(tmp_path)
    assert live.run().status == Status.RUNNING
    age(tmp_path)
    assert live.run().status == Status.INTERRUPTED


def test_a_damaged_line_costs_only_itself(tmp_path):
    write_trial(tmp_path, [{"training_iteration": n, "loss": n} for n in (1, 2, 3)])
    results = tmp_path / "result.json"
    results.write_text(results.read_text().replace('"loss": 2}', '"lo'))
    (run,) = load(tmp_path)
    assert run.series["loss"].steps.tolist() == [1, 3]
    assert [(problem.file, "line 2" in problem.message) for problem in run.problems] == [(results, True)]


def test_another_programs_result_and_params_are_no_trial(tmp_path):
    (tmp_path / "params.json").write_text('{"lr": 0.1}')
    (tmp_path / "result.json").write_text(json.dumps({"accuracy": 0.9}, indent=2))
    (tmp_path / "progress.csv").write_text("step,loss\n1,2\n2,3\n")
    runs = load(tmp_path)
    assert not runs.problems
    assert ["tune" in run.formats for run in runs] == [False]
