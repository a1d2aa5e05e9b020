"""All that a release stored opens whole. When one of these fails, mend the code: the files are never written again."""

import json
import math
import re
import zipfile

import gymnasium as gym
import numpy as np
import pytest
from safetensors.numpy import load_file

import rollscope as rs
from rollscope.core.base.progress import Progress
from rollscope.core.base.projects import recall
from rollscope.core.episodes.bookmarks import read_bookmarks
from rollscope.core.episodes.sources import EpisodeFinder
from rollscope.core.formats.checkpoints.opening import open_weights
from rollscope.core.formats.rollscope.checkpoint_file import read_checkpoint_file
from rollscope.core.formats.rollscope.signals_file import read_signals
from rollscope.core.index_search.datasets.store import list_datasets
from rollscope.core.index_search.expressions.notation import as_text
from rollscope.core.index_search.search.reports import Reports
from rollscope.core.ingest.rollout_store import RolloutStore
from rollscope.core.runs import Parent
from rollscope.core.training.algorithms.state_files import read_state
from rollscope.core.training.checkpoints.store import is_pinned
from rollscope.core.training.registry import built_in_trainable
from rollscope.core.training.sweeps.status import view_of
from rollscope.core.training.sweeps.sweep_file import read_sweep_file
from rollscope.core.training.trial import Trial
from rollscope.core.workspace.annotations import Annotation, AnnotationStore
from support.points import only_run, points
from support.releases import STAND_IN, STORED, assert_resumes, printed_json
from support.trainables import curves, files_of


def within(later, earlier):
    """`later`, less the keys that have been added since."""
    if isinstance(later, dict) and isinstance(earlier, dict):
        return {key: within(value, earlier[key]) for key, value in later.items() if key in earlier}
    if isinstance(later, list) and isinstance(earlier, list) and len(later) == len(earlier):
        return list(map(within, later, earlier))
    return later


def test_the_runs_hold_what_the_release_itself_read_in_them(stored):
    before = files_of(stored)
    then, now = json.loads((stored / "inspect.json").read_text()), printed_json("inspect", stored / "logs")
    for run in then["runs"]:
        if run["name"] in ("played", "recorded"):
            del run["id"]  # a folder of rollouts or episodes has its id from its path
        if run.get("health", {}).get("state") != "finished":
            run.pop("health", None)  # it changes with the clock
        for series in run["series"]:
            series["sum"] = pytest.approx(series["sum"], rel=1e-12)
    assert (len(now["runs"]), now["problems"]) == (len(then["runs"]), [])
    assert within(now, then) == then
    assert files_of(stored) == before


def test_a_logged_run_holds_what_was_logged(stored):
    run = only_run(stored / "logs/logged")
    assert run.hparams == {"lr": 0.1, "model.hidden": [8, 8], "note": "größer"}
    logged = {"episode/return": [(10, 2.5)], "episode/length": [(10, 10)], "counters/dirt": [(10, 4)]}
    np.testing.assert_equal(points(run), logged | {"loss": [(0, 0.1), (10, math.nan), (2**40, -1e300)]})
    (histogram,) = run.histograms["weights"]
    assert (histogram.step, histogram.edges.tolist(), histogram.counts.tolist()) == (10, [1, 2, 3], [1, 3])
    with rs.open_video(run.videos[0].file) as video:
        assert [frame.mean() for frame in video] == pytest.approx([0, 100, 200], abs=3)
    episodes = EpisodeFinder().episodes(run, None, Progress())
    row = {name: column[0] for name, column in {**episodes.columns, **episodes.counters}.items()}
    assert row == {"step": 10, "return": 2.5, "length": 10, "ended": 1, "dirt": 4}


def test_a_logger_goes_on_with_its_run(stored):
    with rs.get_logger("rollscope", stored / "logs", "logged") as logger:
        logger.log_scalar("loss", 7, 2**41)
    assert points(only_run(stored / "logs/logged"))["loss"][2:] == [(2**40, -1e300), (2**41, 7)]


def test_forks_pins_and_failures_are_known(stored):
    runs = {run.name: run for run in rs.load(stored / "logs")}
    assert runs["fork"].parent == Parent(runs["ppo"].id, 16)
    assert [is_pinned(checkpoint.file) for checkpoint in runs["ppo"].checkpoints] == [True, False]
    assert runs["sweep/lr=1e+30_seed0"].error == "loss/value became infinite at step 16"


def test_every_episode_has_its_frames_and_signals(stored):
    stored_rollouts = RolloutStore()
    stored_rollouts.poll()
    runs = map(stored_rollouts.with_rollouts, rs.load(stored / "logs"))
    videos = [(run, video) for run in runs for video in run.videos if video.signals_file]
    assert sorted(video.tag for _, video in videos) == [*["eval"] * 5, "rollout", "rollout", "what-if"]
    for run, video in videos:
        with rs.open_video(video.file) as frames:
            assert [frame.shape for frame in frames] == [(video.height, video.width, 3)] * 7
        signals = read_signals(video.signals_file)
        assert (signals.returns[-1], signals.terminated, signals.values.shape) == (video.episode_return, False, (7,))
        assert signals.details.get("forced_at") == (1 if video.tag == "what-if" else None)
        with gym.make(run.hparams.get("env", "CartPole-v1")) as env:
            first, _ = env.reset(seed=signals.seed)
            observations, rewards, *_ = zip(*map(env.step, signals.actions[""]), strict=True)
        np.testing.assert_allclose(signals.observations[""], [first, *observations], atol=1e-5)
        np.testing.assert_allclose(signals.rewards, rewards, atol=1e-5)


def test_a_checkpoint_plays_as_it_did(stored, tmp_path):
    checkpoint = stored / "logs/ppo/checkpoint_000001"
    assert printed_json("rollout", checkpoint, "--seed", 7, "--out", tmp_path / "again")["lengths"] == [6]
    then, now = (read_signals(folder / "episode-000.npz") for folder in (stored / "logs/played", tmp_path / "again"))
    np.testing.assert_allclose(now.action_probabilities, then.action_probabilities, atol=1e-5)
    np.testing.assert_allclose(now.values, then.values, atol=1e-5)


@pytest.mark.parametrize("name", ["ppo", "dqn", "sac", "search"])
def test_a_trainer_takes_back_all_of_its_state(stored, tmp_path, name):
    checkpoint = only_run(stored / "logs" / name).checkpoints[-1].file
    record = read_checkpoint_file(checkpoint)
    with Trial(built_in_trainable(record.recipe.trainable), record.recipe.config) as trial:
        trial.restore(checkpoint, record.result)
        trial.save(tmp_path)
    weights = load_file(checkpoint / "model.safetensors")
    np.testing.assert_equal(load_file(tmp_path / "model.safetensors"), weights)
    np.testing.assert_equal({key: tensor.load() for key, tensor in open_weights(checkpoint).tensors.items()}, weights)
    states = [file.name for file in checkpoint.glob("*.safetensors") if not file.stem.startswith(("model", "replay"))]
    assert "trainer.safetensors" in states
    if name in ("dqn", "sac"):
        (segment,) = tmp_path.glob("replay-*")
        (stored_segment,) = checkpoint.glob("replay*.safetensors")
        np.testing.assert_equal(read_state(segment)["columns"], read_state(stored_segment)["columns"])
    for state in states:
        then = read_state(checkpoint / state)
        np.testing.assert_equal(within(read_state(tmp_path / state), then), then)


@pytest.mark.parametrize(("name", "steps"), [("ppo", 48), ("fork", 48), ("dqn", 64), ("sac", 64), ("search", 3)])
def test_a_run_resumes(stored, name, steps):
    before = only_run(stored / "logs" / name)
    run = assert_resumes(before, steps)
    assert curves(run, after=before.checkpoints[-1].step)
    changes = printed_json("diff", before.checkpoints[-1].file, run.checkpoints[-1].file)["tensors"]
    assert any(change["relative_change"] for change in changes)


def test_an_earlier_checkpoint_forks(stored, tmp_path):
    run = rs.fork(stored / "logs/ppo/checkpoint_000000", tmp_path / "fork", lr=0.03)
    assert (run.status, run.parent.step, run.hparams["lr"], run.checkpoints[-1].step) == ("finished", 16, 0.03, 32)


def test_a_users_trainable_resumes_with_the_state_that_it_returned(stored):
    run = rs.resume(stored / "logs/climber", 3, plugins=STORED / "climber.py")
    assert (run.status, points(run)["score"]) == ("finished", [(1, 3), (2, 6), (3, 9)])


def test_the_sweep_knows_its_plan_and_how_each_trial_ended(stored):
    record = read_sweep_file(stored / "logs/sweep")
    assert (record.plan.env, record.plan.algo, record.placement.executor) == ("CartPole-v1", "ppo", "thread")
    failed = "failed", {"lr": 1e30}, "loss/value became infinite at step 16"
    trials = view_of(stored / "logs/sweep", record).trials
    states = [(each.state, each.trial.values, each.ending and each.ending.message) for each in trials]
    assert states == [("finished", {"lr": 0.01}, None), failed]


def test_the_dataset_and_what_the_search_found_in_it(stored):
    (dataset,), problems = list_datasets()
    assert (dataset.name, dataset.band_names, problems) == ("Meadows", ("red", "green", "nir"), [])
    tiles = list(map(dataset.read, range(4)))
    assert [(tile.targets, tile.others) for tile in dataset.tiles] == [(m.sum(), 64 - m.sum()) for _, m in tiles]
    for (image, mask), stored_image in zip(tiles, sorted(dataset.folder.glob("images/*")), strict=True):
        assert (image.tolist(), mask.shape) == (np.load(stored_image).tolist(), (8, 8))
    reports = Reports(stored / "logs/search")
    assert [(report.iteration, len(report.best)) for report in (reports.read(1), reports.read())] == [(1, 5), (2, 5)]
    found = reports.read().baselines["normalised_difference"]
    assert (as_text(found.tree, dataset.band_names), found.auc > 0.9) == ("( nir - red ) / ( nir + red )", True)


def test_annotations_and_bookmarks_follow_their_runs(stored):
    ppo, climber = only_run(stored / "logs/ppo"), only_run(stored / "logs/climber")
    named, hidden = Annotation("baseline", ("paper",), "Figure 2"), Annotation(hidden=True)
    assert AnnotationStore().sync() == {ppo.id: named, climber.id: hidden}
    assert read_bookmarks(ppo.id, ppo.videos[-1]) == {2: "it tips hére"}


def test_a_fork_by_command_and_its_projects_command(stored):
    if not (stored / "by-command").exists():
        pytest.skip("that release had no forks by command")
    fork = only_run(stored / "by-command")
    assert (fork.status, fork.parent.step, fork.parent.run_id) == ("finished", 16, only_run(stored / "logs/ppo").id)
    assert recall(stored / "logs", "fork_command").startswith("python train.py")


def test_the_files_are_small_and_name_no_real_folder():
    files = [path for path in (STORED / "releases").rglob("*") if path.is_file()]
    for release in (STORED / "releases").iterdir():
        assert sum(file.stat().st_size for file in files if file.is_relative_to(release)) < 500_000
    contents = [file.read_bytes() for file in files]
    for file in filter(zipfile.is_zipfile, files):
        with np.load(file) as arrays:
            contents += [str(array).encode() for array in arrays.values()]
    paths = {path.decode() for content in contents for path in re.findall(rb'"(/\w+)/\w+[/."]', content)}
    assert paths == {STAND_IN}
