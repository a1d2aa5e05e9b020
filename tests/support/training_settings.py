"""Environments and settings with which each algorithm does a whole run in a moment."""

_SMALL = {"hidden": [8], "batch_size": 16, "max_episode_steps": 15, "eval_episodes": 1, "normalize_obs": True}
_REPLAY = _SMALL | {"learning_starts": 20, "train_every": 8, "gradient_steps": 1, "n_envs": 2}

QUICK = {
    "ppo": ("CartPole-v1", _SMALL | {"n_envs": 2, "n_steps": 32, "n_epochs": 1, "lr_schedule": "linear"}),
    "dqn": ("CartPole-v1", _REPLAY | {"target_every": 50}),
    "sac": ("Pendulum-v1", _REPLAY),
}
