"""Trains one case, with our trainer or with Stable-Baselines3 as its users run it."""

from contextlib import ExitStack, suppress

import stable_baselines3 as sb3
from sabotage import ENV_ID
from stable_baselines3.common.callbacks import CheckpointCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.logger import configure

import rollscope as rs


def train(case, folder):
    # A planted fault may end the training with an error, as it would a user's.
    with suppress(*([RuntimeError, ValueError] if case.fault == "non_finite" else [])):
        (train_ours if case.library == "ours" else train_sb3)(case, folder, {"task": case.task, **case.env})


def train_ours(case, folder, env_kwargs):
    quick = {"eval_every": 0, "eval_episodes": 1, "keep_episodes": False}
    rs.train(ENV_ID, case.algo, case.steps, case.seed, folder, env_kwargs=env_kwargs, **quick, **case.settings)


def train_sb3(case, folder, env_kwargs):
    settings = dict(case.settings)
    envs = make_vec_env(ENV_ID, settings.pop("n_envs"), case.seed, env_kwargs=env_kwargs)
    model = getattr(sb3, case.algo.upper())("MlpPolicy", envs, seed=case.seed, **settings)
    callbacks = [CheckpointCallback(case.steps // 10 // envs.num_envs, str(folder), save_replay_buffer=True)]
    with ExitStack() as stack:
        if case.env.get("reports") == "terms":  # Stable-Baselines3 logs none
            callbacks.append(stack.enter_context(rs.MonitorCallback(folder)))
        model.set_logger(configure(str(folder), ["tensorboard"]))
        stack.callback(model.logger.close)
        model.learn(case.steps, callbacks)
