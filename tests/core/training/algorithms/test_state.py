import errno
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
import torch
from gymnasium import spaces

from rollscope.core.base.errors import InputError, UnreadableError
from rollscope.core.models.spaces import Simplex
from rollscope.core.training.algorithms import state_files
from rollscope.core.training.algorithms.policies import load_policy
from rollscope.core.training.algorithms.state_files import read_state, write_state
from rollscope.core.training.checkpoints.replay_files import TRAINER_FILE
from support.learners import learner, saved, train_to, weights
from support.toy_envs import Aim, AnySpaces, Guess, Ladder, Unrepeatable

ENV_OF = {"ppo": "CartPole-v1", "dqn": "CartPole-v1", "sac": "Pendulum-v1"}
EVERYTHING_ON = {"normalize_obs": True, "normalize_reward": True, "lr_schedule": "linear", "steps": 300}

VECTOR, IMAGE = spaces.Box(-1, 1, (3,)), spaces.Box(0, 255, (10, 10, 3), np.uint8)
NESTED = spaces.Dict([("z", IMAGE), ("a", spaces.Tuple([spaces.Discrete(3, start=1), VECTOR]))])


def trained(algo, until, env=None, **settings):
    with learner(algo, env or ENV_OF[algo], **settings) as algorithm:
        results = train_to(algorithm, until)
        return weights(algorithm), results, algorithm.reporter.episodes


@pytest.mark.parametrize("algo", ENV_OF)
def test_a_seed_gives_one_run_beside_other_threads_and_evaluations(algo):
    shared_before = torch.get_rng_state().tolist(), np.random.get_state()[1].tolist()
    run = partial(trained, algo, 200, Aim if algo == "sac" else Guess, **EVERYTHING_ON)
    alone = run(seed=1)
    with ThreadPoolExecutor() as pool:
        same, other = pool.submit(run, seed=1, eval_every=100), pool.submit(run, seed=2)
    assert same.result() == alone
    assert other.result()[0] != alone[0]
    assert (torch.get_rng_state().tolist(), np.random.get_state()[1].tolist()) == shared_before


def check_exact_restore(folder, algo, env, halfway, **settings):
    with learner(algo, env, **settings) as original:
        train_to(original, halfway)
        saved(original, folder)
        original.reporter.episodes.clear()
        expected = train_to(original, 2 * halfway)
        with learner(algo, env, restore=folder, **settings) as restored:
            assert train_to(restored, 2 * halfway) == expected
            assert weights(restored) == weights(original)
            assert restored.reporter.episodes == original.reporter.episodes
            assert not restored.reporter.inexact


@pytest.mark.parametrize(
    ("algo", "env", "settings"),
    [
        ("ppo", "CartPole-v1", {}),
        ("ppo", "Pendulum-v1", {"use_lstm": True, "lstm_size": 8, "max_episode_steps": 33}),
        ("ppo", "Rollscope/FactoryDict-v0", {"max_episode_steps": 70}),
        ("dqn", "CartPole-v1", {"buffer_size": 70, "target_every": 60, "return_steps": 3}),
        ("sac", "Pendulum-v1", {"max_episode_steps": 33}),
    ],
)
def test_a_restored_copy_goes_on_bit_for_bit(tmp_path, algo, env, settings):
    check_exact_restore(tmp_path / "c", algo, env, 100, **EVERYTHING_ON, **settings)


@pytest.mark.parametrize(
    ("algo", "observations", "actions"),
    [
        ("ppo", IMAGE, spaces.Discrete(3, start=-1)),
        ("ppo", NESTED, spaces.MultiDiscrete([2, 3], start=[1, 0])),
        ("ppo", spaces.MultiBinary(3), spaces.MultiBinary([2, 2])),
        ("ppo", spaces.Box(0, 1, (2, 3), np.float64), spaces.Box(-1, 2, (2, 2), np.float64)),
        ("ppo", spaces.MultiDiscrete([2, 3]), spaces.Box(-2, 2, (2,), np.int32)),
        ("ppo", spaces.Box(0, 1, ()), spaces.Box(0, 1, (1,))),
        ("ppo", VECTOR, Simplex(3)),
        ("ppo", VECTOR, spaces.Dict(turn=spaces.Discrete(2), both=spaces.Tuple([VECTOR, spaces.MultiBinary(2)]))),
        ("dqn", IMAGE, spaces.Discrete(2)),
        ("sac", NESTED, spaces.Box(-1, 2, (2, 2))),
    ],
    ids=lambda value: value if isinstance(value, str) else type(value).__name__,
)
def test_any_space_trains_restores_and_plays(tmp_path, algo, observations, actions):
    env = partial(AnySpaces, observations, actions)
    check_exact_restore(tmp_path / "c", algo, env, 50, steps=50)
    policy = load_policy(tmp_path / "c")
    assert (policy.observation_space, policy.action_space) == (observations, actions)
    assert actions.contains(policy.decide(env().reset(seed=0)[0]).action)
    with learner(algo, env, restore=tmp_path / "c") as algorithm:
        algorithm.reporter.keeps_videos = True
        algorithm.finish()
        ((_, frames, _, signals),) = algorithm.reporter.videos
        assert len(frames) == signals.steps + 1


@pytest.fixture(scope="module")
def parents(tmp_path_factory):
    """For each algorithm, a checkpoint at step 100 and the weights that followed at step 200."""
    made = {}
    for algo, env in ENV_OF.items():
        with learner(algo, env) as parent:
            train_to(parent, 100)
            checkpoint = saved(parent, tmp_path_factory.mktemp(algo) / "checkpoint_000000")
            train_to(parent, 200)
            made[algo] = checkpoint, weights(parent)
    return made


@pytest.mark.parametrize("algo", ENV_OF)
@pytest.mark.parametrize(
    "change", [{"gamma": 0.5}, {"n_envs": 1}, {"n_envs": 5}, {"seed": 9}, {"normalize_reward": True}], ids=str
)
def test_a_changed_setting_takes_effect_in_a_fork(parents, algo, change):
    checkpoint, unchanged = parents[algo]
    with learner(algo, ENV_OF[algo], restore=checkpoint, **change) as child:
        assert child.env_steps == 100
        train_to(child, 200)
        assert weights(child) != unchanged
        assert not child.reporter.inexact


@pytest.mark.parametrize("algo", ENV_OF)
def test_a_forks_learning_rate_wins_over_its_parents(parents, algo):
    with learner(algo, ENV_OF[algo], restore=parents[algo][0], lr=0) as child:
        before = weights(child)
        train_to(child, 200)
        assert weights(child) == before


@pytest.mark.parametrize(
    ("env", "settings", "reason"),
    [
        ("CartPole-v1", {"hidden": [8]}, r"actor.hidden.0.weight was \[16, 4\] and would be \[8, 4\]"),
        ("CartPole-v1", {"normalize_obs": True}, "normalize_obs"),
        ("Acrobot-v1", {}, "trained for the observation space Box"),
    ],
)
def test_what_does_not_fit_the_weights_is_refused(parents, env, settings, reason):
    with pytest.raises(InputError, match=reason):
        trained("ppo", 0, env, restore=parents["ppo"][0], **settings)


def test_an_environment_that_does_not_repeat_starts_afresh_and_says_so(tmp_path):
    with learner("ppo", Unrepeatable) as original:
        original.step()
        saved(original, tmp_path / "c")
    with learner("ppo", Unrepeatable, restore=tmp_path / "c") as restored:
        restored.step()
        assert "did not repeat" in restored.reporter.inexact[0]
        assert restored.reporter.episodes[0][0] == 50 + 2 * 10


def test_another_runs_replay_buffer_is_not_taken_for_ones_own(tmp_path):
    for seed in (0, 1):
        with learner("dqn", "CartPole-v1", seed=seed) as dqn:
            train_to(dqn, 100)
            saved(dqn, tmp_path / f"checkpoint_00000{seed}")
    (tmp_path / "checkpoint_000000/replay-0-100.safetensors").unlink()
    with learner("dqn", "CartPole-v1", restore=tmp_path / "checkpoint_000000") as child:
        assert child.reporter.inexact[0].startswith("100 steps")


@pytest.mark.parametrize("buffer_size", [30, 500])
def test_a_resized_replay_buffer_keeps_the_newest_steps(tmp_path, buffer_size):
    def rewards(sac):
        return set(sac._buffer.sample(3000, np.random.default_rng(0))["rewards"].flat)

    with learner("sac", Aim, buffer_size=70) as parent:
        train_to(parent, 100)
        saved(parent, tmp_path / "c")
    with learner("sac", Aim, restore=tmp_path / "c", buffer_size=buffer_size) as child:
        assert rewards(child) <= rewards(parent)
        assert len(rewards(child)) == min(buffer_size, 70)


def test_a_target_never_sums_rewards_across_a_change_of_environments(tmp_path):
    with learner("dqn", Ladder, n_envs=3, steps=6) as parent:
        train_to(parent, 6)
        saved(parent, tmp_path / "c")
    with learner("dqn", Ladder, restore=tmp_path / "c", n_envs=2, steps=12) as child:
        train_to(child, 12)
        rows = child._buffer.sample(200, np.random.default_rng(0), steps=4)
    assert (rows["reached"] - rows["features"]).ravel().tolist() == rows["taken"].sum(axis=0).tolist()


def test_a_damaged_or_newer_state_file_is_refused_by_name(tmp_path, monkeypatch):
    file = tmp_path / TRAINER_FILE
    with monkeypatch.context() as patch:
        patch.setattr(state_files, "VERSION", state_files.VERSION + 1)
        write_state(file, {"array": np.arange(9)})
    with pytest.raises(UnreadableError, match="newer Rollscope"):
        read_state(file)
    file.write_bytes(file.read_bytes()[:-5])
    with pytest.raises(UnreadableError, match=f"{TRAINER_FILE} is damaged"):
        read_state(file)
    with pytest.raises(UnreadableError, match="has no policy"):
        load_policy(tmp_path)


def test_state_files_are_as_readable_as_any_other(tmp_path):
    (tmp_path / "plain").touch()
    write_state(tmp_path / "state", {})
    assert (tmp_path / "state").stat().st_mode == (tmp_path / "plain").stat().st_mode


def test_running_out_of_room_is_an_os_error(tmp_path):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2**22, limits[1]))
    try:
        with pytest.raises(OSError, match="state") as failure:
            write_state(tmp_path / "state", {"array": np.zeros(2**20)})
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert failure.value.errno == errno.EFBIG
