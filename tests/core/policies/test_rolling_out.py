import json
import os
import shutil

import pytest

import rollscope
from rollscope.core.base.errors import InputError
from rollscope.core.base.progress import CancelledError, Progress
from rollscope.core.commands import run_command
from rollscope.core.episodes.frame_signals import action_at
from rollscope.core.formats.rollscope.signals_file import read_signals
from rollscope.core.ingest.rollout_store import RolloutStore, delete_rollout
from rollscope.core.policies.registry import playable_checkpoints, saved_policy
from rollscope.core.policies.rollouts import roll_out
from rollscope.core.training.algorithms.policies import load_policy
from support.trainables import Walker


def rollout(*arguments):
    return run_command("rollout", [*map(str, arguments)])


def test_the_command_records_episodes_that_open_like_any_log(run, tmp_path, capsys):
    rollout(run.checkpoints[1].file, "--episodes", 2, "--seed", 5, "--out", tmp_path, "--json")
    assert json.loads(capsys.readouterr().out) == {"returns": [3, 3], "lengths": [12, 12]}
    (opened,) = found = rollscope.load(tmp_path)
    assert not found.problems
    for seed, video in zip((5, 6), opened.videos, strict=True):
        signals = read_signals(video.signals_file)
        with rollscope.open_video(video) as frames:
            assert len(frames) == len(signals.values) == signals.steps + 1 == 13
            assert [round((frame.mean() - 20) / 25) for frame in frames] == [0, 1, 2, *[3] * 10]
        assert (signals.seed, video.step, video.episode_return) == (seed, 32, 3)
    (stored_rollouts := RolloutStore()).poll()
    assert [read_signals(video.signals_file).seed for video in stored_rollouts.with_rollouts(run).videos] == [5, 6]


def test_weights_that_are_no_numbers_are_warned_of(run, tmp_path, capsys):
    checkpoint = shutil.copytree(run.checkpoints[1].file, tmp_path / "broken")
    policy = load_policy(checkpoint)
    next(policy.actor.parameters()).data.fill_(float("nan"))
    policy.save(checkpoint)
    rollout(checkpoint, "--out", tmp_path / "out")
    assert "Warning: broken has NaN or infinite weights (actor." in capsys.readouterr().err
    signals = read_signals(next(tmp_path.glob("out/*.npz")))
    assert [reading.text for reading in action_at(signals, 0)] == ["nan", "nan"]


def test_sampled_actions_repeat_with_their_seed(run):
    policy = saved_policy(run.checkpoints[1].file)
    first, again = (roll_out(policy, 6, greedy=False).videos for _ in range(2))
    actions = [[read_signals(video.signals_file).actions[""].tolist() for video in each] for each in (first, again)]
    assert actions[0] == actions[1]
    assert len(set(map(tuple, actions[0]))) > 1


def test_rollouts_show_under_their_run_and_leave_its_folder_alone(run):
    before, stored_rollouts = sorted(run.path.rglob("*")), RolloutStore()
    (video,) = roll_out(saved_policy(run.checkpoints[0].file)).videos
    stored_rollouts.poll()
    assert stored_rollouts.take_changed({run.id: run}) == [run]
    assert stored_rollouts.with_rollouts(run).videos == (video,)
    assert sorted(run.path.rglob("*")) == before
    delete_rollout(video)
    stored_rollouts.poll()
    assert stored_rollouts.take_changed({run.id: run}) == [run]
    assert not stored_rollouts.with_rollouts(run).videos


def test_a_newer_format_is_refused(run):
    file, stored_rollouts = roll_out(saved_policy(run.checkpoints[0].file)).folder / "rollout.json", RolloutStore()
    file.write_text(json.dumps(json.loads(file.read_text()) | {"version": 2}))
    stored_rollouts.poll()
    assert "newer Rollscope" in stored_rollouts.problems[0].message
    assert not stored_rollouts.with_rollouts(run).videos


def test_a_cancelled_rollout_leaves_nothing(run, tmp_path):
    progress = Progress(lambda done, _: done > 1.001 and progress.cancel())
    with pytest.raises(CancelledError):
        roll_out(saved_policy(run.checkpoints[0].file), 3, out=tmp_path / "out", progress=progress)
    assert not list(tmp_path.iterdir())


def test_what_a_killed_rollout_left_is_cleared_away_once_it_is_old(run):
    policy = saved_policy(run.checkpoints[0].file)
    whole, killed, playing = (roll_out(policy).folder for _ in range(3))
    for folder in killed, playing:
        (folder / "rollout.json").unlink()
    for folder in whole, killed:
        for path in folder, *folder.iterdir():
            os.utime(path, (0, 0))
    roll_out(policy)
    assert [folder.exists() for folder in (whole, killed, playing)] == [True, False, True]


def test_wrappers_apply_to_our_own_checkpoints_and_those_of_an_episode_need_trust(run, tmp_path, capsys):
    file = run.checkpoints[0].file
    rollout(
        file, "--wrapper", "TimeLimit(5)", "--wrapper", "gymnasium.wrappers.TimeLimit(4)", "--out", tmp_path, "--json"
    )
    assert json.loads(capsys.readouterr().out) == {"returns": [4], "lengths": [4]}
    again = saved_policy(file).as_when_it_played(read_signals(tmp_path / "episode-000.npz").details)
    with pytest.raises(InputError, match=r"the wrapper TimeLimit.*--trust"):
        roll_out(again)
    assert roll_out(again.trusted()).videos[0].frames == 5


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--env", "CartPole-v1"], "does not fit"),
        (["--env", "Nowhere-v0"], "unknown environment"),
        (["--wrapper", "Nothing"], "wrapper Nothing cannot be made"),
        (["--episodes", 0], "episodes must be"),
        (["--seed", -1], "seed must be"),
    ],
)
def test_bad_arguments_get_one_line(run, tmp_path, capsys, arguments, cause):
    with pytest.raises(SystemExit, match="2"):
        rollout(run.checkpoints[0].file, "--out", tmp_path / "out", *arguments)
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert not list(tmp_path.iterdir())


def test_what_is_no_policy_and_a_full_folder_are_refused(run):
    with pytest.raises(InputError, match="is a run"):
        saved_policy(run.path)
    with pytest.raises(InputError, match="cannot be played"):
        saved_policy(run.path / "run.json")
    with pytest.raises(InputError, match="already holds"):
        roll_out(saved_policy(run.checkpoints[0].file), out=run.path)


def test_only_checkpoints_that_hold_a_policy_are_on_offer(run, tmp_path):
    (walk,) = rollscope.run(Walker, stop={"training_iteration": 1}, storage_path=tmp_path)
    assert walk.checkpoints
    assert (playable_checkpoints(walk), playable_checkpoints(run)) == ([], list(run.checkpoints))


def test_code_that_a_log_names_runs_only_with_trust(run, tmp_path):
    plugin, sign = tmp_path / "named_by_log.py", tmp_path / "ran"
    plugin.write_text(f"open({str(sign)!r}, 'w').close()")
    file = shutil.copytree(run.checkpoints[0].file, tmp_path / "copy") / "checkpoint.json"
    stored = json.loads(file.read_text())
    stored["recipe"]["plugins"] = [str(plugin)]
    file.write_text(json.dumps(stored))
    policy = saved_policy(file.parent)
    with pytest.raises(InputError, match=r"named_by_log.*--trust"):
        roll_out(policy)
    assert not sign.exists()
    roll_out(policy.trusted())
    assert sign.exists()
    named = saved_policy(run.checkpoints[0].file).as_when_it_played({"env": "some_module:Env-v0"})
    assert "some_module" in named.outside_code()[0]
    assert not named.without_env().outside_code()
