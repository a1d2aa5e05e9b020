"""The settings of Rollscope's own algorithms, apart from their code so that listing them imports no torch."""

from dataclasses import dataclass

from .algorithm_config import SCHEDULES, AlgorithmConfig, network_setting
from .settings import ENVIRONMENT, LEARNING, RECORDING, setting

_MASKS_HELP = "Choose only among the actions that the environment's mask allows, if it has one"


@dataclass(frozen=True, kw_only=True)
class PPOConfig(AlgorithmConfig):
    algo = "ppo"

    batch_size: int = 256
    n_steps: int = setting(128, "Steps of each environment between updates", LEARNING, low=1)
    n_epochs: int = setting(10, "Passes over the collected steps in each update", LEARNING, low=1)
    gae_lambda: float = setting(0.95, "Advantages: 0 trusts the values, 1 the rewards", LEARNING, low=0, high=1)
    clip_range: float = setting(0.2, "How far an action's probability ratio may move from 1", LEARNING, above=0)
    clip_schedule: str = setting("constant", "Linear falls to a tenth by the last step", LEARNING, choices=SCHEDULES)
    clip_range_vf: float = setting(0.0, "How far a value may move in one update; 0 for off", LEARNING, low=0)
    ent_coef: float = setting(0.0, "Weight of the entropy bonus, which keeps exploration up", LEARNING, low=0)
    vf_coef: float = setting(0.5, "Weight of the value loss", LEARNING, low=0)
    target_kl: float = setting(0.0, "Ends an update once the policy has moved this far; 0 for off", LEARNING, low=0)
    scale_actions: bool = network_setting(
        True, "The Gaussian's -1 to 1 spans a Box's bounds; if off, it is in the Box's units"
    )
    log_std_init: float = network_setting(
        0.0, "Log of the first standard deviation of a built-in network's Gaussian for a Box", low=-20, high=2
    )
    use_lstm: bool = network_setting(False, "Give the network a memory of the episode")
    lstm_size: int = network_setting(64, "Units of the LSTM's memory", low=1, high=65_536)
    share_policy: bool = network_setting(True, "Several agents: those with the same spaces train one policy together")
    central_critic: bool = network_setting(False, "Several agents: each critic sees what all of them observe (MAPPO)")
    use_action_masks: bool = setting(True, _MASKS_HELP, ENVIRONMENT)

    def clip_range_at(self, env_step: int) -> float:
        return self._scheduled(self.clip_range, self.clip_schedule, env_step)


@dataclass(frozen=True, kw_only=True)
class ReplayConfig(AlgorithmConfig):
    """What the algorithms that learn from a replay buffer share."""

    n_envs: int = 1
    activation: str = "relu"
    buffer_size: int = setting(100_000, "Steps that the replay buffer holds", LEARNING, low=1)
    learning_starts: int = setting(1000, "Steps of random play before the first update", LEARNING, low=0)
    train_every: int = setting(1, "Environment steps between rounds of updates", LEARNING, low=1)
    return_steps: int = setting(1, "Rewards summed in a target before the critic's value", LEARNING, low=1, high=1000)
    gradient_steps: int = setting(1, "Updates in each round", LEARNING, low=1)
    replay_disk_gb: float = setting(
        10.0, "Disk for the transitions that only older checkpoints need; past it, the oldest go", RECORDING, low=0
    )


@dataclass(frozen=True, kw_only=True)
class DQNConfig(ReplayConfig):
    algo = "dqn"

    max_grad_norm: float = 10.0
    train_every: int = 4
    target_every: int = setting(500, "Environment steps between copies to the target network", LEARNING, low=1)
    exploration_fraction: float = setting(
        0.2, "Share of the steps over which random actions become rare", LEARNING, low=0, high=1
    )
    final_epsilon: float = setting(0.05, "Chance of a random action once exploration is over", LEARNING, low=0, high=1)
    use_action_masks: bool = setting(True, _MASKS_HELP, ENVIRONMENT)

    def epsilon_at(self, env_step: int) -> float:
        span = self.exploration_fraction * self.steps
        return self.final_epsilon if env_step >= span else 1 - (1 - self.final_epsilon) * env_step / span


@dataclass(frozen=True, kw_only=True)
class SACConfig(ReplayConfig):
    algo = "sac"

    hidden: tuple[int, ...] = (256, 256)
    batch_size: int = 256
    max_grad_norm: float = 0.0
    tau: float = setting(0.005, "How far the target critics move in each update", LEARNING, above=0, high=1)
    ent_coef: float | None = setting(None, "Weight of the entropy bonus; auto learns it", LEARNING, low=0)
    target_entropy: float | None = setting(None, "Entropy that auto ent_coef aims at; auto is −1 a dimension", LEARNING)


BUILT_IN: dict[str, type[AlgorithmConfig]] = {config.algo: config for config in (PPOConfig, DQNConfig, SACConfig)}
"""Each one's `Algorithm` is in the module of its name in `algorithms/`."""
