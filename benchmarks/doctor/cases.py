"""The trainings on which the doctor is tuned and measured. A case is sound unless a fault was planted in it."""

from dataclasses import dataclass, field, replace

from rollscope.core.training.config.presets import make_config

SOUND = "sound"


@dataclass(frozen=True)
class Case:
    library: str
    algo: str
    task: str
    steps: int
    settings: dict
    env: dict = field(default_factory=dict)
    fault: str = SOUND
    variant: str = "plain"
    seed: int = 0

    @property
    def name(self):
        return f"{self.fault}.{self.variant}.{self.library}.{self.algo}.{self.task.rpartition('/')[2]}.{self.seed}"

    def but(self, fault, variant, env=None, **settings):
        changed = {"settings": self.settings | settings, "env": self.env | (env or {})}
        return replace(self, fault=fault, variant=variant, **changed)


OUR_PPO = {"lr": 1e-3, "n_envs": 16, "n_steps": 32, "n_epochs": 6, "normalize_obs": True, "normalize_reward": True}
SB3_PPO = {"learning_rate": 1e-3, "n_envs": 8, "n_steps": 64, "n_epochs": 6, "batch_size": 256, "gamma": 0.98}
OUR_DQN = {"lr": 1e-3, "n_envs": 8, "train_every": 8, "target_every": 250, "gamma": 0.95, "learning_starts": 500}
SB3_DQN = {
    "learning_rate": 1e-3,
    "n_envs": 8,
    "train_freq": 1,
    "target_update_interval": 250,
    "gamma": 0.95,
    "buffer_size": 10_000,
}
SAC = {"n_envs": 8, "batch_size": 64, "tau": 0.02, "gamma": 0.95, "learning_starts": 400}
OUR_SAC = SAC | {"lr": 2e-3, "hidden": (64, 64), "train_every": 8}
SB3_SAC = SAC | {"learning_rate": 2e-3, "policy_kwargs": {"net_arch": [64, 64]}, "buffer_size": 10_000}


def ppo_cases(task):
    ours, sb3 = Case("ours", "ppo", task, 16_384, OUR_PPO), Case("sb3", "ppo", task, 12_288, SB3_PPO)
    return [
        ours,
        sb3,
        ours.but(SOUND, "unnormalised", normalize_obs=False, normalize_reward=False, lr=3e-4),
        ours.but(SOUND, "brisk", lr=2.5e-3, lr_schedule="linear", n_epochs=10, ent_coef=0.01),
        replace(sb3, variant="defaults", settings={"n_envs": 2, "n_steps": 512}, steps=8192),
        ours.but("updates_too_large", "lr", lr=0.05),
        sb3.but("updates_too_large", "lr", learning_rate=0.05),
        ours.but("updates_too_large", "clip", lr=5e-3, clip_range=10.0, n_epochs=10),
        sb3.but("entropy_collapse", "bonus", ent_coef=-1.0, learning_rate=3e-3 if is_continuous(task) else 1e-3),
        ours.but("critic_diverged", "blow_up", {"blow_up_at": 600}, normalize_reward=False),
        sb3.but("critic_diverged", "blow_up", {"blow_up_at": 900}),
        ours.but("critic_not_learning", "weight", vf_coef=0.0),
        sb3.but("critic_not_learning", "weight", vf_coef=0.0),
        ours.but("dormant_units", "offset", {"offset": 300.0}, normalize_obs=False),
        ours.but("non_finite", "reward", {"nan_at": 300}),
        sb3.but("non_finite", "reward", {"nan_at": 500}),
    ]


def off_policy_cases(task):
    if is_continuous(task):
        ours, sb3 = Case("ours", "sac", task, 5000, OUR_SAC), Case("sb3", "sac", task, 4000, SB3_SAC)
        return [ours, sb3, ours.but("entropy_collapse", "bonus", ent_coef=0.0)]
    ours, sb3 = Case("ours", "dqn", task, 10_000, OUR_DQN), Case("sb3", "dqn", task, 8000, SB3_DQN)
    return [
        ours,
        sb3,
        ours.but("q_diverged", "target", target_every=1, gamma=0.999, lr=0.02, buffer_size=1000),
        ours.but("dormant_units", "lr", lr=0.3),
        sb3.but("critic_diverged", "target", target_update_interval=1, gamma=1.0, learning_rate=0.02),
    ]


def reach_cases(dimensions):
    cases = []
    for reports, fault in ("success", "success_falls"), ("terms", "reward_term_takeover"):
        env = {"dimensions": dimensions, "reports": reports, "alive": -0.05}
        for library, settings in ("ours", OUR_PPO), ("sb3", SB3_PPO):
            sound = Case(library, "ppo", "Reach", 8192, settings, env, variant=reports)
            cases += [sound, sound.but(fault, "alive", {"alive": 0.4})]
        cases.append(sound.but(SOUND, f"{reports}_bonus", {"alive": 0.01}))
    return cases


def is_continuous(task):
    return "Pendulum" in task


def cases_of(tasks, dimensions, seeds):
    """Seed by seed, so that a measurement that is cut short is still balanced."""
    cases = [case for task in tasks for case in (*ppo_cases(task), *off_policy_cases(task))] + reach_cases(dimensions)
    return [replace(case, seed=seed) for seed in seeds for case in cases]


def long_case(library, algo, task, steps, seed, settings=None, **more):
    """A sound run that lasts until it converges, or well into learning. Ours take the task's preset."""
    settings = settings or {}
    if library == "ours":
        settings = make_config(algo, task, {"steps": steps}).to_dict() | settings
        settings = {key: value for key, value in settings.items() if key not in NOT_FROM_PRESETS}
    return Case(library, algo, task, steps, settings | more, variant="long", seed=seed)


NOT_FROM_PRESETS = "steps", "seed", "env_kwargs", "eval_every", "eval_episodes", "keep_episodes"
LONG_TUNING = [
    long_case("ours", "ppo", "CartPole-v1", 80_000, 0),
    long_case("ours", "ppo", "CartPole-v1", 60_000, 1, normalize_obs=False, normalize_reward=False),
    long_case("ours", "dqn", "CartPole-v1", 50_000, 0),
    long_case("ours", "ppo", "MountainCar-v0", 120_000, 0),
    long_case("ours", "ppo", "Pendulum-v1", 120_000, 0),
    long_case("ours", "sac", "Pendulum-v1", 10_000, 0),
    long_case("sb3", "ppo", "CartPole-v1", 50_000, 0, SB3_PPO, n_steps=32, n_epochs=10, gae_lambda=0.8),
    long_case("sb3", "a2c", "CartPole-v1", 50_000, 0, n_envs=8),
    long_case("sb3", "dqn", "CartPole-v1", 30_000, 0, SB3_DQN, gamma=0.99),
]
LONG_HELD_OUT = [
    long_case("ours", "ppo", "Acrobot-v1", 60_000, 10),
    long_case("ours", "ppo", "MountainCarContinuous-v0", 80_000, 10),
    long_case("ours", "ppo", "InvertedPendulum-v5", 60_000, 10, OUR_PPO),
    long_case("ours", "ppo", "Hopper-v5", 60_000, 10, OUR_PPO, lr=3e-4),
    long_case("ours", "ppo", "LunarLander-v3", 80_000, 10, OUR_PPO),
    long_case("ours", "dqn", "Acrobot-v1", 40_000, 10, OUR_DQN, gamma=0.99),
    long_case("ours", "sac", "InvertedPendulum-v5", 16_000, 10, OUR_SAC, gamma=0.99),
    long_case("sb3", "ppo", "Acrobot-v1", 60_000, 10, SB3_PPO, gamma=0.99),
    long_case("sb3", "ppo", "InvertedPendulum-v5", 40_000, 10, SB3_PPO),
    long_case("sb3", "a2c", "LunarLander-v3", 50_000, 10, n_envs=8),
    long_case("sb3", "dqn", "LunarLander-v3", 30_000, 10, SB3_DQN, gamma=0.99),
    long_case("sb3", "td3", "InvertedPendulum-v5", 16_000, 10, SB3_SAC),
]
SETS = {
    "tuning": LONG_TUNING + cases_of(["CartPole-v1", "Pendulum-v1"], 1, seeds=[0, 1]),
    "held-out": LONG_HELD_OUT + cases_of(["Acrobot-v1", "InvertedPendulum-v5", "LunarLander-v3"], 2, seeds=[10]),
}
