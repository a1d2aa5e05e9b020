import json
from functools import partial

import numpy as np
import pytest
import torch
from gymnasium import spaces

import rollscope as rs
from rollscope.core.base.errors import InputError
from rollscope.core.envs import limits
from rollscope.core.envs.making import make_env
from rollscope.core.envs.nested import value_at
from rollscope.core.envs.rendering import GuardedRendering
from rollscope.core.training.algorithms.episodes import evaluation
from rollscope.core.training.algorithms.episodes.evaluation import play_together
from rollscope.core.training.algorithms.episodes.playing import LiveEpisode
from rollscope.core.training.algorithms.policies import describe_network, load_policy
from rollscope.core.training.algorithms.registry import config_class
from rollscope.core.training.algorithms.state_files import POLICY_FILE, read_state, write_state
from rollscope.core.training.config.presets import make_config, presets
from rollscope.core.training.config.task_kinds import kind_by_id
from support.box2d import needs_box2d
from support.learners import learner, saved, train_to
from support.toy_envs import Aim, AnySpaces, Guess, Ladder


def fresh_policy(algo, env, **settings):
    with learner(algo, env, **settings) as algorithm:
        return algorithm.policy


@pytest.mark.parametrize("terminates", [True, False])
def test_action_i_is_chosen_in_frame_i_and_earns_reward_i(terminates):
    policy = fresh_policy("ppo", Ladder)
    episode = LiveEpisode(make_env(Ladder, {"terminates": terminates}, render=True), policy, seed=3, greedy=False)
    frames, signals = list(episode.frames()), episode.signals()
    actions = signals.actions[""]
    assert [frame[0, 0, 0] for frame in frames] == [0, 40, 80, 120, 160, 200]
    assert signals.observations[""].ravel().tolist() == [0, 1, 2, 3, 4, 5]
    assert set(actions) == {0, 1}
    assert signals.rewards.tolist() == (10 * np.arange(5) + actions).tolist()
    np.testing.assert_array_equal(signals.counters["rung"], [np.nan, 1, 2, 3, 4, 5])
    assert signals.details["counters"] == {"rung": 5}
    decisions = [policy.decide(observation) for observation in signals.observations[""]]
    assert signals.values.tolist() == [decision.value for decision in decisions]
    np.testing.assert_array_equal(signals.action_probabilities, [each.probabilities for each in decisions[:5]])
    assert (signals.terminated, signals.seed, signals.action_names) == (terminates, 3, ("left", "right"))


def test_a_seed_repeats_sampled_actions_and_a_forced_action_branches_off():
    env = make_env("CartPole-v1")
    play = partial(LiveEpisode, env, fresh_policy("ppo", "CartPole-v1"), greedy=False)
    original = play(1).play()
    np.testing.assert_array_equal(play(1).play().actions[""], original.actions[""])
    taken = [value_at(env.action_space, original.actions, step) for step in range(4)]
    branch = play(1, first_actions=[*taken[:3], 1 - taken[3]]).play()
    same = (branch.observations[""][:5] == original.observations[""][:5]).all(axis=1)
    assert same.tolist() == [True, True, True, True, False]


def test_a_renderer_that_crashes_costs_the_frames_and_not_the_run(tmp_path):
    class Headless(Ladder):
        def render(self):
            raise RuntimeError("no GL context")

    run = rs.train(Headless, steps=8, out=tmp_path / "run", n_envs=1, n_steps=8, n_epochs=1, eval_episodes=1)
    (note,) = json.loads((run.path / "run.json").read_text())["notes"]
    assert (run.status, len(run.checkpoints), run.videos[0].frames) == ("finished", 1, 6)
    assert "could not render: RuntimeError: no GL context" in note


def test_normalising_leaves_the_image_beside_a_vector_alone():
    space = spaces.Dict(camera=spaces.Box(0, 255, (4, 4, 3), np.uint8), joints=spaces.Box(1000, 1001, (2,)))
    policy = fresh_policy("ppo", partial(AnySpaces, space, spaces.Discrete(2)), normalize_obs=True)
    observation = space.sample()
    inputs = policy.inputs_for(observation)[0].numpy()
    np.testing.assert_allclose(inputs[:48], observation["camera"].ravel() / 255, rtol=1e-6)
    assert abs(inputs[48:]).max() <= 10


def test_an_episode_that_would_never_end_is_cut_off(monkeypatch):
    class Endless(Guess):
        def step(self, action):
            return self.shown, 1.0, False, False, {}

    monkeypatch.setattr(limits, "LONGEST_EPISODE", 20)
    policy = fresh_policy("dqn", Endless)
    signals = LiveEpisode(Endless(), policy, 0).play()
    assert (signals.steps, len(signals.values), signals.terminated) == (20, 21, False)
    assert "cut off after 20 steps" in signals.details["warnings"][0]
    assert play_together([Endless()], policy, [0], lambda: None) == ([20], [20], True)


def test_episodes_played_together_score_as_they_do_alone():
    policy = fresh_policy("ppo", "CartPole-v1", use_lstm=True, lstm_size=4)
    envs = [make_env("CartPole-v1") for _ in range(3)]
    alone = [LiveEpisode(env, policy, seed).play().returns[-1] for seed, env in enumerate(envs)]
    assert len(set(alone)) > 1
    assert play_together(envs, policy, range(3), lambda: None)[0] == alone


@pytest.mark.parametrize(("algo", "env"), [("ppo", Guess), ("dqn", Guess), ("sac", Aim)])
def test_a_run_records_early_regularly_and_at_its_end(algo, env):
    with learner(algo, env, eval_every=200, checkpoint_every=100, eval_episodes=2) as algorithm:
        heard = algorithm.reporter
        heard.keeps_videos = True
        first = train_to(algorithm, 300)[0]["timesteps_total"]
        algorithm.finish()
        algorithm.finish()
    assert [step for step, _ in heard.scalars["eval/return"]] == [first, 200, 300]
    assert [step for step, *_ in heard.videos] == [first, 200, 300]
    assert len({signals.seed for *_, signals in heard.videos}) == 1
    assert heard.checkpoints == 3
    assert heard.heartbeats > 300 / 2 + 3 * 2 * 10
    assert [(step, length) for step, _, length, *_ in heard.episodes[:3]] == [(20, 10), (20, 10), (40, 10)]


@pytest.mark.parametrize(
    ("is_slow", "eval_every", "is_thinned"), [(True, None, True), (True, 20, False), (False, None, False)]
)
def test_videos_that_are_slow_to_draw_are_thinned_unless_asked_for(monkeypatch, is_slow, eval_every, is_thinned):
    draw = GuardedRendering.render

    def render(self):
        self.draws_slowly = is_slow
        return draw(self)

    monkeypatch.setattr(GuardedRendering, "render", render)
    monkeypatch.setattr(evaluation, "FILMING_SHARE", 0)
    with learner("dqn", "Rollscope/Factory-v0", steps=200, eval_every=eval_every, max_episode_steps=2) as algorithm:
        heard = algorithm.reporter
        heard.keeps_videos = True
        train_to(algorithm, 200)
    scored = [step for step, _ in heard.scalars["eval/return"]]
    assert len(scored) > 2
    assert [step for step, *_ in heard.videos] == ([scored[0], 200] if is_thinned else scored)


@pytest.mark.parametrize(
    ("algo", "env", "settings"), [("ppo", Guess, {"use_lstm": True}), ("dqn", Guess, {}), ("sac", Aim, {})]
)
def test_a_checkpoint_alone_gives_back_a_differentiable_policy(tmp_path, algo, env, settings):
    with learner(algo, env, normalize_obs=True, **settings) as algorithm:
        algorithm.step()
        policy = load_policy(saved(algorithm, tmp_path / "c"))
    expected, played = (LiveEpisode(env(), each, 0).play() for each in (algorithm.policy, policy))
    np.testing.assert_array_equal(played.values, expected.values)
    np.testing.assert_array_equal(played.actions[""], expected.actions[""])
    if algo != "sac":
        np.testing.assert_allclose(played.action_probabilities.sum(axis=1), 1, rtol=1e-5)
        np.testing.assert_array_equal(played.action_probabilities.argmax(axis=1), played.actions[""])

    inputs = policy.inputs_for(played.observations[""][0]).requires_grad_()
    assessment = policy.assess(inputs)
    for result in (assessment.values[0], assessment.outputs[0, 0]):
        assert torch.autograd.grad(result, inputs, retain_graph=True)[0].any()
    with pytest.raises(InputError, match="does not fit Box"):
        load_policy(tmp_path / "c", make_env("CartPole-v1"))


def test_a_checkpoint_imports_no_code_unasked(tmp_path):
    with learner("ppo", Guess) as ppo:
        file = saved(ppo, tmp_path / "c") / POLICY_FILE
    state = read_state(file)
    state["config"]["custom_model"] = "absent_module.Model"
    write_state(file, state)
    with pytest.raises(InputError, match="--trust"):
        load_policy(file.parent)
    with pytest.raises(InputError, match="cannot import"):
        load_policy(file.parent, trust=True)


def test_the_description_counts_what_would_be_trained():
    summary = describe_network("CartPole-v1", make_config("ppo", settings={"hidden": [8]}))
    assert (summary.name, summary.parameters) == ("FullyConnectedNetwork", 2 * (4 * 8 + 8) + (8 * 2 + 2) + (8 + 1))
    assert summary.layers[1].description == "Linear 4 → 8"


@needs_box2d
def test_every_preset_suits_its_environment():
    for env_id, by_algo in presets().items():
        for algo in by_algo:
            assert describe_network(env_id, make_config(algo, env_id, kind=kind_by_id(env_id))).parameters
    classic = {"Acrobot-v1", "CartPole-v1", "MountainCar-v0", "MountainCarContinuous-v0", "Pendulum-v1"}
    assert classic | {"Rollscope/Factory-v0"} <= {env_id for env_id, by_algo in presets().items() if "ppo" in by_algo}


@pytest.mark.parametrize(
    ("algo", "env", "settings", "message"),
    [
        ("dqn", Aim, {}, "action space Box.*DQN needs a Discrete"),
        ("sac", Guess, {}, r"action space Discrete\(3\).*SAC needs a float Box"),
        ("sac", partial(AnySpaces, spaces.Discrete(2), spaces.Box(0, np.inf, (1,))), {}, "finite bounds"),
        ("ppo", partial(AnySpaces, spaces.Text(4), spaces.Discrete(2)), {}, "observation space Text"),
        ("ppo", "Rollscope/FactoryImage-v0", {"normalize_obs": True}, "normalize_obs is for vector"),
        ("ppo", Guess, {"custom_model": "mine"}, "unknown custom model 'mine'"),
        ("ppo", Guess, {"model": {"dimm": 3}}, "did you mean 'dim'"),
    ],
)
def test_what_an_algorithm_cannot_do_is_refused_by_name(algo, env, settings, message):
    with pytest.raises(InputError, match=message):
        describe_network(env, config_class(algo)(**settings))
    with pytest.raises(InputError, match=message):
        fresh_policy(algo, env, **settings)
