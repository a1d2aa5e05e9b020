import pytest

import rollscope as rs
from rollscope.core.base.errors import InputError
from rollscope.core.commands import run_command
from rollscope.core.training.config.built_in import PPOConfig
from support.learners import learner, saved, train_to
from support.releases import printed_json

QUICK = {"steps": 64, "n_envs": 1, "n_steps": 32, "n_epochs": 1, "eval_every": 0, "eval_episodes": 1}
PLUGIN = """
import gymnasium as gym

class Doubled(gym.RewardWrapper):
    def reward(self, reward):
        return 2 * reward
"""


@pytest.mark.slow
def test_a_plugins_wrapper_is_used_everywhere_and_only_with_consent(tmp_path, capsys):
    (plugin := tmp_path / "doubled.py").write_text(PLUGIN)
    wrappers = "Doubled, FrameStackObservation(2), TimeLimit(5)"
    run = rs.train("CartPole-v1", out=tmp_path / "run", plugins=plugin, wrappers=wrappers, **QUICK)
    assert run.series["eval/return"].values.tolist() == [10]
    checkpoint, given = run.checkpoints[-1].file, ("--plugin", plugin)
    replay = run.path, "--episode", 0, "--out", tmp_path / "out.mp4"
    for command, *arguments in ("replay", *replay), ("rollout", checkpoint):
        with pytest.raises(SystemExit):
            run_command(command, list(map(str, arguments)))
        assert "the wrapper Doubled" in capsys.readouterr().err
    assert printed_json("replay", *replay, *given)["return"] == 10
    for elsewhere in (), ("--env", "CartPole-v0"):
        played = printed_json("rollout", checkpoint, *given, *elsewhere)
        assert set(played["returns"]) == {10}
    fork = rs.fork(checkpoint, tmp_path / "fork", 96, plugins=plugin, wrappers=wrappers.replace("5", "3"))
    assert fork.series["eval/return"].values[-1] == 6


def test_a_fork_under_other_wrappers_drops_its_parents_steps(tmp_path):
    with learner("dqn", "CartPole-v1", wrappers="TimeLimit(5)") as parent:
        train_to(parent, 20)
        checkpoint = saved(parent, tmp_path / "saved")
    for wrappers, is_changed in ("TimeLimit( 5 )", False), ("TimeLimit(6)", True):
        with learner("dqn", "CartPole-v1", checkpoint, wrappers=wrappers) as fork:
            assert fork.env_changed == is_changed


@pytest.mark.parametrize(
    ("wrappers", "cause"),
    [("TimeLimit(", "is no wrapper"), ("Nothing", "no plugin has that name"), ("AtariFrames", "screen of an Atari")],
)
def test_a_bad_wrapper_is_refused_before_anything_is_written(tmp_path, wrappers, cause):
    with pytest.raises(InputError, match=cause):
        rs.train("CartPole-v1", out=tmp_path / "run", wrappers=wrappers)
    assert not (tmp_path / "run").exists()


def test_stacked_colour_frames_get_convolutions_unless_a_stored_run_had_none():
    stored = PPOConfig.from_saved({})
    for convolve, name in (True, "VisionNetwork"), (stored.convolve_stacks, "ComplexInputNetwork"):
        settings = {"wrappers": "FrameStackObservation(2)", "convolve_stacks": convolve, "n_steps": 4}
        with learner("ppo", "Rollscope/FactoryImage-v0", **settings) as ppo:
            train_to(ppo, 8)
            assert type(ppo.policy.networks["actor"]).__name__ == name
