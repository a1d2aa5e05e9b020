"""What releases store since 0.3 opens whole. When one of these fails, mend the code."""

import json

import gymnasium as gym
import numpy as np
import pytest

import rollscope as rs
from rollscope.core.commands import run_command
from rollscope.core.episodes.datasets.marks import read_marks, set_marks
from rollscope.core.formats.rollscope.run_file import read_run_file
from rollscope.core.formats.rollscope.signals_file import read_signals
from rollscope.core.remote.address import address_of
from rollscope.core.runs import Parent
from rollscope.core.runs.text_episode import SCREEN, frames_of_texts
from rollscope.core.sb3_fork.command_line import repeating_words
from rollscope.core.training.algorithms.state_files import read_state
from rollscope.core.workspace.views import read_view
from support.points import only_run
from support.releases import WITH_MORE, assert_resumes, printed_json
from support.texts import table_of

pytestmark = pytest.mark.parametrize("stored", WITH_MORE, indirect=True)
needs_taxi = pytest.mark.skipif("Taxi-v4" not in gym.registry, reason="this Gymnasium is older than the stored run's")


def last_signals(folder):
    return read_signals(only_run(folder).videos[-1].signals_file)


@pytest.mark.parametrize(("name", "steps"), [("team", 32), pytest.param("masked", 16, marks=needs_taxi), ("fix", 32)])
def test_a_run_resumes(stored, name, steps):
    assert_resumes(only_run(stored / "more" / name), steps)


def test_a_team_plays_as_it_did(stored, tmp_path):
    then = last_signals(stored / "more/team")
    assert then.agents == ("robot_0", "robot_1", "robot_2")
    printed_json("rollout", stored / "more/team/checkpoint_000000", "--seed", then.seed, "--out", tmp_path / "again")
    now = read_signals(tmp_path / "again/episode-000.npz")
    np.testing.assert_allclose(now.agent_values, then.agent_values, atol=1e-5)
    np.testing.assert_allclose(now.agent_probabilities, then.agent_probabilities, atol=1e-5)


def test_a_recorded_team_has_its_counters_and_replays(stored):
    run = only_run(stored / "more/recorded-team")
    (listed,) = rs.episodes(run)
    assert sum(run.series[f"counters/agents/robot_{at}/return"].values[0] for at in (0, 1)) == pytest.approx(
        listed.episode_return
    )
    with listed.open() as episode:
        assert (episode.signals.steps, episode.signals.agents) == (listed.length, ("robot_0", "robot_1"))


@needs_taxi
def test_masks_and_wrappers(stored):
    signals = last_signals(stored / "more/masked")
    assert signals.action_masks[[0, 1], signals.actions[""]].all()
    assert not signals.action_masks.all()
    (segment,) = stored.glob("more/masked/checkpoint_000000/replay-*")
    assert read_state(segment)["columns"]["forbidden"].any()
    assert set(read_state(segment)["columns"]["rewards"].flat) == {-0.5}
    run = only_run(stored / "more/masked")
    assert run.hparams["wrappers"] == "ClipReward(-0.5, 0.5)"
    with rs.episodes(run)[0].open() as episode:
        assert episode.signals.rewards.tolist() == [-1, -1]


def test_a_fix_that_started_over_knows_its_parent(stored):
    assert only_run(stored / "more/fix").parent == Parent(only_run(stored / "logs/sweep/lr=1e+30_seed0").id, 0)


def test_text_episodes(stored):
    texts = table_of(stored / "more/answers").texts
    assert texts.steps.tolist() == [1] * 5 + [2] * 10
    assert texts.rewards.tolist() == [0, 0.25, 0.5, 1, 1, *[2, 0.25, 0.5, 1, 1] * 2]
    assert [turn.role for turn in texts.turns(5)] == ["user", "tool call", "tool", "assistant"]
    assert "exit(0)" in texts.turns(5)[1].text


def test_marks_open_and_newer_ones_are_left_alone(stored):
    dataset = table_of(stored / "more/demos.hdf5").dataset
    assert read_marks("demos", dataset) == {0: "good", 2: "bad"}
    (file,) = stored.glob("home/episode-marks/*.json")
    file.write_text(newer := json.dumps({"format": "rollscope", "version": 1000}))
    with pytest.raises(rs.InputError, match="newer Rollscope"):
        set_marks("demos", dataset, {1: "good"})
    assert file.read_text() == newer


def test_a_view_names_its_remote_folder(stored):
    assert [str(address_of(folder)) for folder in read_view(stored / "remote.rollscope").folders] == ["me@cluster:runs"]


def test_a_figure_is_made_again(stored, tmp_path):
    assert run_command("figure", [str(stored / "more.rollscope"), "--out", str(tmp_path / "figure.csv")]) == 0
    assert "masked" in (tmp_path / "figure.csv").read_text()


def test_an_episode_has_what_its_environment_rendered_as_text(stored):
    frames = frames_of_texts(last_signals(stored / "others/lake").details)
    assert len(frames) == 3
    assert all(turn.role == SCREEN and "HFFG" in turn.text for (turn,) in frames)


def test_a_fix_of_stable_baselines3_knows_that_it_started_over(stored):
    run = only_run(stored / "others/sb3-fix")
    assert (run.status, run.parent.step, run.hparams["learning_rate"]) == ("finished", 0, 1e-5)
    with pytest.raises(rs.InputError, match="new weights"):
        repeating_words(run.path, read_run_file(run.path).recipe, stored)
