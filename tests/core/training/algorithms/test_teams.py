import numpy as np
import pytest
import torch

import rollscope as rs
from rollscope.core.analysis.curves.plots import curve_sections
from rollscope.core.base.errors import InputError
from rollscope.core.envs.making import make_env
from rollscope.core.episodes.agents import signals_of
from rollscope.core.episodes.disagreement import disagreement, first_divergence
from rollscope.core.formats.rollscope.signals_file import read_signals
from rollscope.core.policies.probing import predict_on_episode, saliency
from rollscope.core.policies.registry import saved_policy
from rollscope.core.policies.rollouts import roll_out
from rollscope.core.policies.what_if import what_if
from rollscope.core.training.algorithms.episodes.playing import LiveEpisode
from support.learners import learner, saved, train_to, weights
from support.teams import QUICK, Shifts, team_run

SCALED = {"normalize_obs": True, "normalize_reward": True}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return team_run(tmp_path_factory.mktemp("team") / "run", central_critic=True)


@pytest.mark.slow
@pytest.mark.parametrize("settings", [{}, {"share_policy": False, "central_critic": True}])
def test_each_agent_learns_its_own_task_and_value(settings):
    tuned = {"n_envs": 8, "n_steps": 16, "n_epochs": 6, "batch_size": 500, "lr": 0.02, "gamma": 0.5, "hidden": [24]}
    with learner("ppo", Shifts, steps=3000, lr_schedule="linear", **tuned, **settings) as algorithm:
        train_to(algorithm, 3000)
        played = LiveEpisode(make_env(Shifts), algorithm.policy, 0).play()
    early, late, other = (signals_of(played, agent) for agent in played.agents)
    assert early.rewards.tolist() == [1, 1, 1, 0, 0, 0]
    assert late.rewards.tolist() == [0, 0, 1, 1, 1, 1]
    # Those that are cut off are worth 1 / (1 - gamma) times their reward to the end. One that terminates is not.
    assert other.values == pytest.approx([-2] * 7, abs=0.25)
    assert late.values[2:] == pytest.approx([2] * 5, abs=0.25)
    assert early.values[:3].mean() == pytest.approx(np.mean([1.75, 1.5, 1]), abs=0.25)
    assert np.isnan([*early.values[3:], *late.values[:2]]).all()


@pytest.mark.parametrize(
    ("env", "settings"),
    [
        (Shifts, {"share_policy": False}),
        (Shifts, {"central_critic": True, "use_lstm": True, "lstm_size": 4, "batch_size": 9}),
        (Shifts, {"share_policy": False, "use_lstm": True, "lstm_size": 4, "n_steps": 2, "batch_size": 2}),
        ("Rollscope/MultiRobotFactory-v0", {"max_episode_steps": 7}),
        pytest.param("mpe2.simple_speaker_listener_v4", {"central_critic": True}, marks=pytest.mark.slow),
    ],
)
def test_a_restored_team_goes_on_bit_for_bit(tmp_path, env, settings):
    settings = QUICK | SCALED | settings
    with learner("ppo", env, **settings) as original:
        train_to(original, 18)
        saved(original, tmp_path / "c")
        original.reporter.episodes.clear()
        expected = train_to(original, 54)
        with learner("ppo", env, restore=tmp_path / "c", **settings) as restored:
            assert train_to(restored, 54) == expected
            assert weights(restored) == weights(original)
            assert restored.reporter.episodes == original.reporter.episodes != []
            assert not restored.reporter.inexact


@pytest.mark.parametrize(("share", "groups"), [(True, [[0, 1], [2]]), (False, [[0], [1], [2]])])
def test_only_agents_with_the_same_spaces_share_a_policy(share, groups):
    with learner("ppo", Shifts, share_policy=share) as algorithm:
        assert [group.members for group in algorithm.policy.groups] == groups
        assert "agents/7/loss/value" in algorithm.step()


@pytest.mark.parametrize("central", [False, True])
def test_only_a_central_critic_sees_the_others(central):
    with learner("ppo", "Rollscope/MultiRobotFactory-v0", central_critic=central) as algorithm:
        policy = algorithm.policy
        inputs = policy.inputs(algorithm.features[:1])
        changed = inputs.clone()
        changed[:, policy.columns["robot_2"]] += 1
        before, after = (policy.assess_groups(each, None)[0][0] for each in (inputs, changed))
    assert torch.equal(before.outputs[:2], after.outputs[:2])
    assert torch.equal(before.values[:2], after.values[:2]) != central


def test_what_cannot_train_a_team_says_so():
    with pytest.raises(InputError, match="several: use ppo"), learner("dqn", Shifts):
        pass
    with pytest.raises(InputError, match="wrap the PettingZoo environment"):
        make_env(Shifts, wrappers="ClipReward(0, 1)")


@pytest.mark.slow
def test_a_run_has_curves_for_the_team_and_each_agent(run):
    values = {tag: series.values for tag, series in run.series.items()}
    for prefix, team in ("counters", "episode/return"), ("eval", "eval/return"):
        own = [values[f"{prefix}/agents/{agent}/return"] for agent in ("early", "late", 7)]
        assert sum(own) == pytest.approx(values[team])
        assert set(own[2]) == {-6}
    returns, by_agent, *_ = curve_sections(frozenset(values))
    assert ([plot.title for plot in returns.plots], len(by_agent.plots)) == (["episode/return", "eval/return"], 6)
    assert [set(values[f"counters/{whose}answers"]) for whose in ("agents/early/", "agents/late/", "")] == [
        {3},
        {4},
        {7},
    ]


@pytest.mark.slow
def test_its_module_runs_again_only_with_consent_and_a_fork_is_exact(run, tmp_path):
    first, last = run.checkpoints
    with pytest.raises(InputError, match=r"the module that env=support\.teams names"):
        rs.fork(first.file, out=tmp_path / "refused")
    with pytest.raises(InputError, match="central_critic=false does not fit"):
        rs.fork(first.file, out=tmp_path / "refused", trust=True, central_critic=False)
    fork = rs.fork(first.file, out=tmp_path / "fork", steps=36, trust=True)
    assert len({(each.file / "model.safetensors").read_bytes() for each in (last, fork.checkpoints[-1])}) == 1


@pytest.mark.slow
def test_a_kept_episode_replays_with_each_agents_values(run):
    listed = next(each for each in rs.episodes(run) if each.tag == "train")
    with pytest.raises(InputError, match="--trust"):
        listed.open()
    with listed.open(trust=True) as episode:
        assert (len(episode.frames), episode.signals.agents) == (7, ("early", "late", "7"))
        assert episode.signals.returns[-1] == listed.episode_return
        assert np.isfinite(episode.signals.agent_values).sum(axis=0).tolist() == [3, 5, 7]


@pytest.mark.slow
def test_what_if_changes_one_agents_action(run):
    policy = saved_policy(run.checkpoints[-1].file, run).trusted()
    played = read_signals(roll_out(policy).videos[0].signals_file)
    late = signals_of(played, "late")
    (forbidden,) = np.flatnonzero(~late.action_masks[2])
    other = 3 - forbidden - late.actions[""][2]
    branch = read_signals(what_if(policy, played, 2, {"": other}, agent="late").videos[0].signals_file)
    changed = {key for key, actions in played.actions.items() if not np.array_equal(actions, branch.actions[key])}
    assert (changed, first_divergence(played, branch)) == ({"late"}, 2)
    assert signals_of(branch, "late").rewards[2] == 1 - late.rewards[2]
    for frame, agent, action, refusal in (
        (2, "late", forbidden, "mask forbids"),
        (0, "late", 0, "acts in frame 0: early, 7"),
        (0, "7", [5, 5], r"\[5\. 5\.\] lies outside Box"),
    ):
        with pytest.raises(InputError, match=refusal):
            what_if(policy, played, frame, {"": action}, agent=agent)
    assert not disagreement(played, predict_on_episode(policy, played)).any()
    assert saliency(policy, played)["value"].vectors["agents/7/time"].any()
