"""Robot-learning stacks' folders. The fixtures are the real libraries' output; the rest is laid out by hand."""

import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

import rollscope as rs
from rollscope.core.analysis.curves.plots import curve_sections
from rollscope.core.analysis.seeds.config_fingerprint import fingerprint_of
from rollscope.core.base.errors import UnreadableError
from rollscope.core.commands import run_command
from rollscope.core.formats.checkpoints.opening import open_weights
from rollscope.core.runs import Status, StepUnit
from rollscope.core.runs.meanings import quantities_of, reward_terms, terminations
from rollscope.core.runs.stack import Quantity, ValueScale
from rollscope.core.runs.tags import return_tag
from support.clips import write_clip
from support.events import EVENT_FILE, scalar_record
from support.live import Live, age

FIXTURES = Path(__file__).parents[3] / "fixtures"
ROLLOUT = 12 * 6  # of the rsl_rl fixture


def runs_in(folder):
    runs = rs.load(folder, cache=False)
    assert not runs.problems
    return {run.name: run for run in runs}


def only_run(folder):
    (run,) = runs_in(folder).values()
    return run


def log(folder, **points):
    """Appends (step, value) pairs by tag."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / EVENT_FILE).open("ab") as file:
        file.writelines(scalar_record(tag, *point) for tag in points for point in points[tag])


def clip(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    write_clip(path, 2)


def marks(items):
    return [(item.step, item.step_unit, item.env_step) for item in items]


@pytest.fixture
def isaac(tmp_path):
    return Path(shutil.copytree(FIXTURES / "rsl_rl/logs/v6/first", tmp_path / "run"))


@pytest.mark.parametrize(
    ("version", "main_return", "entropy"),
    [("v2", "Train/mean_reward", Quantity.ENTROPY), ("v6", "Training/mean_reward", Quantity.NEGATIVE_ENTROPY)],
)
def test_rsl_rl(version, main_return, entropy):
    run = only_run(FIXTURES / "rsl_rl/logs" / version / "first")
    assert (return_tag(run), run.status) == (main_return, Status.FINISHED)
    assert run.series[main_return].step_unit == StepUnit.ITERATION
    assert run.series[f"{main_return}/time"].step_unit == StepUnit.SECOND
    assert [run.hparams[key] for key in ("agent.seed", "env.seed", "env.eye")] == [7, 8, [1.5, 2.5]]
    assert marks(run.checkpoints) == [(5, StepUnit.ITERATION, 5 * ROLLOUT)]
    assert quantities_of(run)["Loss/entropy"] == entropy
    assert (run.series["Loss/entropy"].values[0] > 0) == (entropy == Quantity.ENTROPY)  # of a Gaussian with std 1
    assert reward_terms(run) == ({name: f"Episode_Reward/{name}" for name in ("effort", "near")}, ValueScale.PER_SECOND)
    assert list(terminations(run).tags) == ["time_out"]


@pytest.mark.parametrize(("version", "first_iteration"), [("v2", 5), ("v6", 6)])
def test_a_resumed_launch_films_from_where_it_began(tmp_path, version, first_iteration):
    folder = shutil.copytree(FIXTURES / "rsl_rl/logs" / version / "resumed", tmp_path / "run")
    clip(folder / "videos/train/rl-video-step-24.mp4")
    run = only_run(folder)
    assert marks(run.videos) == [(24, StepUnit.VECTOR_STEP, (first_iteration + 2) * ROLLOUT)]
    assert run.status == Status.FINISHED


def test_inspect_names_the_stack_and_what_its_tags_measure(isaac, capsys):
    run_command("inspect", [str(isaac), "--json", "--no-cache"])
    (run,) = json.loads(capsys.readouterr().out)["runs"]
    assert run["stacks"] == ["rsl_rl"]
    assert (run["quantities"]["Loss/entropy"], run["quantities"]["Loss/value"]) == ("negative_entropy", "value_loss")


def test_a_video_of_playing_is_not_put_at_the_start_of_training(isaac):
    clip(isaac / "videos/play/rl-video-step-0.mp4")
    assert [video.env_step for video in only_run(isaac).videos] == [None]


@pytest.mark.parametrize("envs_per_gpu", [3, 4096])
def test_the_logged_rate_outweighs_the_configs_count_of_environments(isaac, envs_per_gpu):
    (isaac / "params/env.yaml").write_text(f"scene: {{num_envs: {envs_per_gpu}}}")
    run = only_run(isaac)
    assert run.convert_step(1, StepUnit.VECTOR_STEP, StepUnit.ENV_STEP) == 6
    assert run.convert_step(1, StepUnit.ITERATION, StepUnit.ENV_STEP) == ROLLOUT


def test_a_rate_that_fits_several_sizes_gives_none(tmp_path):
    rates = {"Perf/total_fps": [(0, 100)], "Perf/collection time": [(0, 4)], "Perf/learning_time": [(0, 1)]}
    log(tmp_path, **rates)
    assert not only_run(tmp_path).step_maps


def test_a_run_short_of_its_plan_has_no_status(isaac):
    (isaac / "params/agent.yaml").write_text("max_iterations: 7")
    assert only_run(isaac).status is None


def test_a_policy_shared_without_its_log_has_its_settings(isaac):
    next(isaac.glob("events.*")).unlink()
    run = only_run(isaac)
    assert (run.hparams["agent.seed"], len(run.checkpoints)) == (7, 1)


def test_genesis(isaac):
    shutil.rmtree(isaac / "params")
    configs = [{"kp": np.float64(20)}, {"scales": {"a": 1}}, {"kp": 3}, {"algorithm": {}, "num_steps_per_env": 12}]
    (isaac / "cfgs.pkl").write_bytes(pickle.dumps(configs))
    run = only_run(isaac)
    expected = {"env.kp": 20, "env.scales.a": 1, "env2.kp": 3, "agent.algorithm": {}, "agent.num_steps_per_env": 12}
    assert run.hparams == expected
    assert run.convert_step(1, StepUnit.VECTOR_STEP, StepUnit.ENV_STEP) == 6


def test_a_pickled_config_that_holds_itself_is_a_problem(isaac):
    config = {}
    config["self"] = config
    (isaac / "cfgs.pkl").write_bytes(pickle.dumps([config]))
    (problem,) = rs.load(isaac, cache=False).problems
    assert problem.file.name == "cfgs.pkl"
    assert "nested" in problem.message


def test_skrl():
    run = only_run(FIXTURES / "skrl/logs")
    assert (return_tag(run), run.status) == ("Reward / Total reward (mean)", Status.FINISHED)
    assert {series.step_unit for series in run.series.values()} == {StepUnit.VECTOR_STEP}
    assert marks(run.checkpoints)[0] == (40, StepUnit.VECTOR_STEP, 120)


def test_rl_games():
    run = only_run(FIXTURES / "rl_games/runs")
    assert (run.name, return_tag(run), run.status) == ("reach", "rewards/step", None)
    by_iteration, by_step, by_time = (run.series[f"rewards/{axis}"] for axis in ("iter", "step", "time"))
    converted = [run.convert_step(step, by_iteration.step_unit, by_step.step_unit) for step in by_iteration.steps]
    assert converted == by_step.steps.tolist()
    assert by_time.step_unit == StepUnit.SECOND
    leading = curve_sections(frozenset(run.series))[0].plots[:2]
    assert {plot.title for plot in leading} == {"rewards/iter", "rewards/step"}
    assert marks(run.checkpoints)[-1] == (160, StepUnit.ENV_STEP, 160)


def test_notes_on_the_parts_of_a_run_hold_for_it():
    folder = FIXTURES / "rl_games/runs/reach"
    assert set(only_run(folder).aliases) == {only_run(folder / part).id for part in ("nn", "summaries")}


def test_rl_games_under_isaac_lab(tmp_path):
    folder = shutil.copytree(FIXTURES / "rl_games/runs/reach", tmp_path / "run")
    (folder / "params").mkdir()
    (folder / "params/agent.yaml").write_text("params: {config: {horizon_length: 8, max_epochs: 5}}")
    clip(folder / "videos/train/rl-video-step-16.mp4")
    run = only_run(folder)
    assert (run.status, marks(run.videos)) == (Status.FINISHED, [(16, StepUnit.VECTOR_STEP, 64)])


def test_each_policy_of_sample_factory_is_a_run_with_its_own_checkpoints():
    runs = runs_in(FIXTURES / "sample_factory/train_dir")
    assert list(runs) == ["pole", "pole/policy_1"]
    for number, run in enumerate(runs.values()):
        assert (return_tag(run), run.hparams["env"], run.status) == ("reward/reward", "CartPole-v1", Status.FINISHED)
        (checkpoint,) = run.checkpoints
        assert checkpoint.file.parent.name == f"checkpoint_p{number}"
        assert checkpoint.env_step == int(checkpoint.file.stem.rpartition("_")[2])


def test_sample_factorys_seeds_are_one_experiment(tmp_path):
    for seed in 1, 2:
        log(tmp_path / f"try{seed}/.summary/0", **{"reward/reward": [(1, 1)]})
        config = {"seed": seed, "experiment": f"try{seed}", "command_line": f"--seed={seed}", "gamma": 0.9}
        (tmp_path / f"try{seed}/config.json").write_text(json.dumps(config | {"cli_args": config}))
    assert [fingerprint_of(run).settings for run in runs_in(tmp_path).values()] == [{"gamma": "0.9"}] * 2


def test_a_folder_that_fills_is_shown_as_when_opened_cold(tmp_path):
    whole, live = FIXTURES / "sample_factory/train_dir", Live(tmp_path)
    for file in sorted(filter(Path.is_file, whole.rglob("*"))):
        (copy := tmp_path / file.relative_to(whole)).parent.mkdir(parents=True, exist_ok=True)
        age(shutil.copy(file, copy))
        runs = live.runs()
    assert [(len(run.checkpoints), run.hparams["seed"]) for run in runs] == [(1, 0), (1, 0)]


def test_benchmarl():
    run = only_run(FIXTURES / "benchmarl/logs")
    assert (return_tag(run), run.status) == ("collection_reward_episode_reward_mean", Status.FINISHED)
    assert (run.hparams["algorithm_name"], marks(run.checkpoints)) == ("mappo", [(60, StepUnit.ENV_STEP, 60)])
    assert run.convert_step(2, run.series[return_tag(run)].step_unit, StepUnit.ENV_STEP) == 60
    known = {tag.removeprefix("train_agents_") for tag in quantities_of(run)}
    assert known == {"entropy", "explained_variance", "kl_approx", "loss_critic"}


def test_each_behaviour_of_ml_agents_is_a_run_with_its_own_settings(tmp_path):
    (tmp_path / "run_logs").mkdir()
    config = "behaviors: {Goalie: {max_steps: 2000}, Striker2: {max_steps: 9000}}\nenv_settings: {seed: 4}"
    (tmp_path / "configuration.yaml").write_text(config)
    for name in "Goalie", "Striker2":
        log(tmp_path / name, **{"Environment/Cumulative Reward": [(1000, 0.5)]})
        torch.save({"Policy": {"layer.weight": torch.ones(2)}}, tmp_path / name / f"{name}-2011.pt")
    goalie, striker = runs_in(tmp_path).values()
    assert striker.hparams == {"behaviors.Striker2.max_steps": 9000, "env_settings.seed": 4}
    assert marks(striker.checkpoints) == [(2011, StepUnit.ENV_STEP, 2011)]
    assert (goalie.status, striker.status) == (Status.FINISHED, None)


def test_playground(tmp_path):
    folder = shutil.copytree(FIXTURES / "orbax/logs/brax", tmp_path / "Go1-20250102-030405")
    names = "episode_reward", "episode_reward_std", "episode_reward/alive", "episode_reward/alive_std"
    log(folder, **{f"eval/{name}": [(0, 1), (4096, 2)] for name in (*names, "avg_episode_length")})
    (folder / "checkpoints/config.json").write_text('{"ctrl_dt": 0.02}')
    shutil.copytree(folder / "checkpoints/000000004096", folder / "checkpoints/000000008192.orbax-checkpoint-tmp")
    clip(folder / "rollout0.mp4")
    run = only_run(tmp_path)
    assert (return_tag(run), run.hparams, len(run.videos)) == ("eval/episode_reward", {"ctrl_dt": 0.02}, 1)
    assert marks(run.checkpoints) == [(4096, StepUnit.ENV_STEP, 4096)]
    assert list(reward_terms(run).tags) == ["alive"]


def test_a_managers_step_is_one_orbax_checkpoint_that_says_why_it_has_no_layers():
    (checkpoint,) = only_run(FIXTURES / "orbax/logs/managed").checkpoints
    assert (checkpoint.step, checkpoint.parameters) == (30, None)
    with pytest.raises(UnreadableError, match="Orbax"):
        open_weights(checkpoint.file)
