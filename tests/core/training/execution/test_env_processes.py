import os

import pytest

from rollscope.core.training.reporter import RunFailedError
from support.learners import learner, saved, train_to, weights
from support.toy_envs import Guess

pytestmark = pytest.mark.slow

SETTINGS = {"n_envs": 3, "wrappers": "NormalizeObservation"}


def test_a_run_is_the_same_in_processes_and_resumes_in_them(tmp_path):
    with learner("ppo", "CartPole-v1", **SETTINGS) as here:
        train_to(here, 300)
    with learner("ppo", "CartPole-v1", env_processes=2, **SETTINGS) as first:
        train_to(first, 150)
        checkpoint = saved(first, tmp_path / "saved")
    with learner("ppo", "CartPole-v1", checkpoint, env_processes=1, **SETTINGS) as second:
        train_to(second, 300)
    assert weights(second) == weights(here)
    assert first.reporter.episodes + second.reporter.episodes == here.reporter.episodes
    assert not second.reporter.inexact


@pytest.mark.parametrize(
    ("exits", "error", "text"),
    [(False, ZeroDivisionError, "environment's process"), (True, RunFailedError, "status 3")],
)
def test_a_failing_environment_says_why(exits, error, text):
    failing = type("Failing", (Guess,), {"step": lambda self, _: os._exit(3) if exits else 1 / 0})
    with pytest.raises(error, match=text), learner("ppo", lambda: failing(), env_processes=1) as ppo:
        ppo.step()
