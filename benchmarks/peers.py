"""Stable-Baselines3 and SBX, set up as one of our configs says."""

from functools import partial

import gymnasium as gym
import stable_baselines3
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import VecNormalize
from torch import nn

from rollscope.core.envs.making import make_env
from rollscope.core.models.config import complete
from rollscope.core.models.layers import ImageEncoder


class SameConvolutions(BaseFeaturesExtractor):
    def __init__(self, space, config):
        encoder = ImageEncoder(space, complete(config.model_config()))
        super().__init__(space, encoder.width)
        self.encoder = encoder

    def forward(self, observations):
        return self.encoder(observations)


def peer_env(env_id, config):
    """The peers take no grid of categories, so they get it one-hot, as our networks do."""
    env = make_env(env_id, wrappers=config.wrappers)
    is_grid = isinstance(env.observation_space, gym.spaces.MultiDiscrete)
    return gym.wrappers.FlattenObservation(env) if is_grid else env


def peer_model(env_id, config, library=stable_baselines3):
    envs = make_vec_env(partial(peer_env, env_id, config), config.n_envs, config.seed)
    if config.normalize_obs or config.normalize_reward:
        envs = VecNormalize(
            envs, norm_obs=config.normalize_obs, norm_reward=config.normalize_reward, gamma=config.gamma
        )
    network = {"net_arch": list(config.hidden)}
    if library is stable_baselines3:  # SBX has our default activations, as JAX's functions
        network["activation_fn"] = {"tanh": nn.Tanh, "relu": nn.ReLU}[config.activation]
    if "conv_filters" in config.model:
        extractor = {"features_extractor_class": SameConvolutions, "features_extractor_kwargs": {"config": config}}
        network |= extractor | {"net_arch": [], "share_features_extractor": False}
    if config.algo == "ppo":
        network["log_std_init"] = config.log_std_init
    return getattr(library, config.algo.upper())(
        "MlpPolicy",
        envs,
        learning_rate=_schedule(config.lr_at, config),
        batch_size=config.batch_size,
        gamma=config.gamma,
        policy_kwargs=network,
        seed=config.seed,
        device="cpu",
        **(_on_policy if config.algo == "ppo" else _off_policy)(config),
    )


def _schedule(value_at, config):
    if value_at(0) == value_at(config.steps):
        return value_at(0)
    return lambda remaining: value_at((1 - remaining) * config.steps)


def _on_policy(config):
    same = "n_steps", "n_epochs", "gae_lambda", "ent_coef", "vf_coef", "max_grad_norm"
    return {name: getattr(config, name) for name in same} | {"clip_range": _schedule(config.clip_range_at, config)}


def _off_policy(config):
    shared = {name: getattr(config, name) for name in ("buffer_size", "learning_starts", "gradient_steps")}
    shared |= {"train_freq": config.train_every // config.n_envs, "n_steps": config.return_steps}
    if config.algo == "sac":
        return shared | {"tau": config.tau}
    return shared | {
        "target_update_interval": config.target_every,
        "exploration_fraction": config.exploration_fraction,
        "exploration_final_eps": config.final_epsilon,
        "max_grad_norm": config.max_grad_norm,
    }
