from dataclasses import replace

import numpy as np
import pytest
import torch

import rollscope
from rollscope.core.base.errors import InputError
from rollscope.core.episodes.disagreement import disagreement, first_divergence, greatest_disagreements
from rollscope.core.formats.rollscope.signals_file import read_signals
from rollscope.core.policies.probing import predict_on_episode, saliency
from rollscope.core.policies.registry import saved_policy
from rollscope.core.policies.rollouts import before_and_after, roll_out
from rollscope.core.policies.what_if import what_if
from rollscope.core.training.algorithms.policies import load_policy
from support.policies import CORRIDOR, PIXEL, Corridor

BRIEF = {"steps": 16, "n_envs": 1, "n_steps": 16, "batch_size": 16, "n_epochs": 1, "eval_episodes": 1}


def signals_of(rollout):
    return read_signals(rollout.videos[0].signals_file)


@pytest.fixture
def walker(run):
    return saved_policy(run.checkpoints[0].file)


@pytest.fixture
def stopper(run):
    return saved_policy(run.checkpoints[1].file)


@pytest.fixture
def walk(walker):
    return signals_of(roll_out(walker, seed=4))


def test_before_and_after_part_where_the_second_stops(walker, stopper, walk):
    before, after = map(signals_of, before_and_after([walker, stopper], 4))
    assert (before.steps, after.steps, first_divergence(before, after)) == (8, 12, 3)
    assert first_divergence(before, walk) is None
    assert first_divergence(signals_of(roll_out(walker, seed=5)), after) is None


def test_another_policy_disagrees_where_it_would_stop(walker, stopper, walk):
    assert disagreement(walk, predict_on_episode(walker, walk)).max() == 0
    predicted = predict_on_episode(stopper, walk)
    assert predicted.actions[""].tolist() == [1, 1, 1, 0, 0, 0, 0, 0]
    assert np.allclose(predicted.values, 20 * np.tanh(0.1 * walk.observations[""][:, 0]), atol=1e-4)
    frames = [mark.frame for mark in greatest_disagreements(disagreement(walk, predicted))]
    assert frames[0] in (5, 6)
    with pytest.raises(InputError, match=r"observations of shape \(3,\), and this episode has \(2,\)"):
        predict_on_episode(stopper, replace(walk, observations={"": walk.observations[""][:, :2]}))


def test_what_if_repeats_up_to_the_frame_then_plays_on(walker, walk):
    branch = signals_of(what_if(walker, walk, 5, {"": 0}))
    assert branch.actions[""].tolist() == [1, 1, 1, 1, 1, 0, 1, 1, 1]
    assert np.array_equal(branch.observations[""][:6], walk.observations[""][:6])
    assert first_divergence(walk, branch) == 5


def test_what_if_refuses_an_environment_that_does_not_repeat(walker, walk, monkeypatch, rollscope_home):
    monkeypatch.setattr(Corridor, "drift", 0.01)
    with pytest.raises(InputError, match=r"does not repeat.*frame 3"):
        what_if(walker, walk, 3, {"": 0})
    assert len(list((rollscope_home / "rollouts").iterdir())) == 1
    assert signals_of(what_if(walker, walk, 2, {"": 0})).steps == 9


@pytest.mark.parametrize(
    ("frame", "action", "cause"), [(8, 0, "no action"), (1, 2, "outside"), (1, 0.5, "whole"), (1, [0, 1], "not 2")]
)
def test_what_if_refuses_what_cannot_be_done(walker, walk, frame, action, cause):
    with pytest.raises(InputError, match=cause):
        what_if(walker, walk, frame, {"": action})


def test_saliency_finds_the_one_input_in_use(walker, walk):
    found = saliency(walker, walk)
    for frame in range(walk.steps + 1):
        assert [bar.share for bar in found["action"].bars(frame)] == [0, 1, 0]
        assert [bar.share for bar in found["value"].bars(frame)] == [1, 0, 0]


def test_saliency_finds_the_one_pixel_in_use(tmp_path):
    whole_image = {"conv_filters": [[1, [12, 12], 1]]}
    run = rollscope.train(CORRIDOR, out=tmp_path, env_kwargs={"image": True}, model=whole_image, **BRIEF)
    policy = load_policy(folder := run.checkpoints[-1].file)
    with torch.no_grad():
        for parameter in policy.actor.parameters():
            parameter.fill_(0.1)
        policy.actor.head.weight[0] = 1
        of_pixels = next(each for each in policy.actor.parameters() if each.numel() == 3 * 12 * 12)
        of_pixels.view(3, 12, 12).zero_()[..., *PIXEL] = 1
    policy.save(folder)
    heat = saliency(saved_policy(folder), read_signals(run.videos[-1].signals_file))["action"].images[""]
    assert heat.shape[1:] == (12, 12)
    assert np.argwhere(heat[-1]).tolist() == [list(PIXEL)]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("env", "settings", "action", "bars"),
    [
        ("Rollscope/Factory-v0", {"env_kwargs": {"observation": "dict"}, "use_lstm": True, **BRIEF}, 1, 9),
        ("Pendulum-v1", {"algo": "sac", "steps": 8, "eval_episodes": 1}, [0.25], 3),
    ],
)
def test_other_spaces_and_memory(tmp_path, env, settings, action, bars):
    run = rollscope.train(env, out=tmp_path, max_episode_steps=6, hidden=[8], **settings)
    policy, played = saved_policy(run.checkpoints[-1].file), read_signals(run.videos[-1].signals_file)
    assert np.allclose(predict_on_episode(policy, played).values, played.values)
    assert len(saliency(policy, played)["value"].bars(2)) == bars
    assert signals_of(what_if(policy, played, 3, {"": action})).actions[""][3] == action
