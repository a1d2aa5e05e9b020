"""What each training stack's tags mean. To add a stack, add an entry. Of two that fit a run, the earlier one wins."""

from dataclasses import replace

from .stack import Counting, EpisodeTags, Family, Hparam, Quantity, Stack, ValueScale
from .steps import StepUnit

COUNTER_PREFIX = "counters/"

ROLLSCOPE = Stack(
    name="Rollscope",
    formats=("rollscope",),
    returns=("episode/return",),
    evaluation_returns=("eval/return",),
    episodes=EpisodeTags("episode/return", "episode/length", COUNTER_PREFIX),
    quantities={
        "train/entropy": Quantity.ENTROPY,
        "train/approx_kl": Quantity.KL,
        "loss/value": Quantity.VALUE_LOSS,
        "loss/critic": Quantity.VALUE_LOSS,
        "loss/q": Quantity.VALUE_LOSS,
        "train/explained_variance": Quantity.EXPLAINED_VARIANCE,
        "train/q": Quantity.Q_VALUE,
        "train/largest_reward": Quantity.LARGEST_REWARD,
        "train/dormant_share": Quantity.DORMANT_SHARE,
        "train/action_std": Quantity.ACTION_STD,
        "train/lr": Quantity.LEARNING_RATE,
    },
    hparams={
        "lr": Hparam.LEARNING_RATE,
        "target_kl": Hparam.KL_LIMIT,
        "clip_range": Hparam.CLIP_RANGE,
        "ent_coef": Hparam.ENTROPY_WEIGHT,
        "vf_coef": Hparam.VALUE_WEIGHT,
        "gamma": Hparam.DISCOUNT,
        "tau": Hparam.TARGET_RATE,
        "target_every": Hparam.TARGET_INTERVAL,
        "normalize_reward": Hparam.REWARD_NORMALIZATION,
        "normalize_obs": Hparam.OBSERVATION_NORMALIZATION,
    },
)

SB3 = Stack(
    name="Stable-Baselines3",
    signs=("time/fps", "rollout/ep_rew_mean", "eval/mean_ep_length"),
    step_unit=StepUnit.ENV_STEP,
    returns=("rollout/ep_rew_mean",),
    evaluation_returns=("eval/mean_reward",),
    quantities={
        "train/entropy_loss": Quantity.NEGATIVE_ENTROPY,
        "train/approx_kl": Quantity.KL,
        "train/value_loss": Quantity.VALUE_LOSS,
        "train/critic_loss": Quantity.VALUE_LOSS,
        "train/explained_variance": Quantity.EXPLAINED_VARIANCE,
        "train/actor_loss": Quantity.NEGATIVE_Q_VALUE,
        "train/std": Quantity.ACTION_STD,
        "train/learning_rate": Quantity.LEARNING_RATE,
    },
    hparams={
        "learning_rate": Hparam.LEARNING_RATE,
        "target_kl": Hparam.KL_LIMIT,
        "clip_range": Hparam.CLIP_RANGE,
        "ent_coef": Hparam.ENTROPY_WEIGHT,
        "vf_coef": Hparam.VALUE_WEIGHT,
        "gamma": Hparam.DISCOUNT,
        "tau": Hparam.TARGET_RATE,
        "target_update_interval": Hparam.TARGET_INTERVAL,
    },
)

SB3_DQN = Stack(
    name=SB3.name,
    signs=(("rollout/exploration_rate", "train/loss"),),
    quantities={"train/loss": Quantity.VALUE_LOSS},  # in its other algorithms, a sum of losses
    hparams=SB3.hparams,
)

MONITOR = Stack(
    name="Monitor wrapper",
    signs=("monitor/r",),
    returns=("monitor/r",),
    episodes=EpisodeTags("monitor/r", "monitor/l", "monitor/"),
)

CLEANRL = Stack(
    name="CleanRL",
    signs=("charts/SPS", "charts/episodic_return"),
    step_unit=StepUnit.ENV_STEP,
    step_units={"eval/episodic_return": StepUnit.EPISODE},  # those of one evaluation, after training
    returns=("charts/episodic_return",),
    episodes=EpisodeTags("charts/episodic_return", "charts/episodic_length", "charts/episodic_"),
    quantities={
        "losses/entropy": Quantity.ENTROPY,
        "losses/approx_kl": Quantity.KL,
        "losses/value_loss": Quantity.VALUE_LOSS,
        "losses/td_loss": Quantity.VALUE_LOSS,
        "losses/qf_loss": Quantity.VALUE_LOSS,
        "losses/explained_variance": Quantity.EXPLAINED_VARIANCE,
        "losses/q_values": Quantity.Q_VALUE,
        "losses/qf1_values": Quantity.Q_VALUE,
        "charts/learning_rate": Quantity.LEARNING_RATE,
    },
    hparams={
        "learning_rate": Hparam.LEARNING_RATE,
        "policy_lr": Hparam.LEARNING_RATE,
        "q_lr": Hparam.CRITIC_LEARNING_RATE,
        "target_kl": Hparam.KL_LIMIT,
        "clip_coef": Hparam.CLIP_RANGE,
        "ent_coef": Hparam.ENTROPY_WEIGHT,
        "vf_coef": Hparam.VALUE_WEIGHT,
        "gamma": Hparam.DISCOUNT,
        "tau": Hparam.TARGET_RATE,
        "target_network_frequency": Hparam.TARGET_INTERVAL,
    },
)

RLLIB = Stack(
    name="RLlib",
    signs=("env_runners/episode_return_mean", "env_runners/episode_reward_mean", "num_agent_steps_sampled"),
    returns=("env_runners/episode_return_mean", "env_runners/episode_reward_mean", "episode_reward_mean"),
    evaluation_returns=("evaluation/env_runners/episode_return_mean",),
    quantities={
        "*/entropy": Quantity.ENTROPY,
        "*/mean_kl_loss": Quantity.KL,
        "*/learner_stats/kl": Quantity.KL,
        "*/vf_loss": Quantity.VALUE_LOSS,
        "*/qf_loss": Quantity.VALUE_LOSS,
        "*/vf_explained_var": Quantity.EXPLAINED_VARIANCE,
        "*/qf_mean": Quantity.Q_VALUE,
    },
    hparams={
        "lr": Hparam.LEARNING_RATE,
        "critic_lr": Hparam.CRITIC_LEARNING_RATE,
        "clip_param": Hparam.CLIP_RANGE,
        "entropy_coeff": Hparam.ENTROPY_WEIGHT,
        "vf_loss_coeff": Hparam.VALUE_WEIGHT,
        "gamma": Hparam.DISCOUNT,
        "tau": Hparam.TARGET_RATE,
        "target_network_update_freq": Hparam.TARGET_INTERVAL,
    },
)

SPINNING_UP = Stack(
    name="Spinning Up",
    signs=("AverageEpRet",),
    returns=("AverageEpRet",),
    evaluation_returns=("AverageTestEpRet",),
    quantities={
        "Entropy": Quantity.ENTROPY,
        "KL": Quantity.KL,
        "LossV": Quantity.VALUE_LOSS,
        "LossQ": Quantity.VALUE_LOSS,
        "AverageQ1Vals": Quantity.Q_VALUE,
    },
    hparams={
        "pi_lr": Hparam.LEARNING_RATE,
        "lr": Hparam.LEARNING_RATE,
        "vf_lr": Hparam.CRITIC_LEARNING_RATE,
        "target_kl": Hparam.KL_LIMIT,
        "clip_ratio": Hparam.CLIP_RANGE,
        "gamma": Hparam.DISCOUNT,
    },
)

DREAMER = Stack(
    name="DreamerV3",
    signs=("episode/score",),
    returns=("episode/score",),
    episodes=EpisodeTags("episode/score", "episode/length", "episode/"),
)

BASELINES = Stack(
    name="OpenAI Baselines",
    signs=("eprewmean", "EpRewMean", "mean 100 episode reward"),
    returns=("eprewmean", "EpRewMean", "mean 100 episode reward"),
    quantities={
        "loss/policy_entropy": Quantity.ENTROPY,
        "loss/approxkl": Quantity.KL,
        "loss/value_loss": Quantity.VALUE_LOSS,
        "misc/explained_variance": Quantity.EXPLAINED_VARIANCE,
    },
    hparams={
        "lr": Hparam.LEARNING_RATE,
        "cliprange": Hparam.CLIP_RANGE,
        "ent_coef": Hparam.ENTROPY_WEIGHT,
        "vf_coef": Hparam.VALUE_WEIGHT,
        "gamma": Hparam.DISCOUNT,
    },
)

_ISAAC_LAB_ENVS = ("env.scene.num_envs", "env.num_envs")

_RSL_RL_COUNTING = Counting(
    env_count_keys=_ISAAC_LAB_ENVS,
    rollout_length_keys=("agent.num_steps_per_env", "agent.runner.num_steps_per_env", "num_steps_per_env"),
    rate_tags=("Perf/total_fps", "Perf/collection time", "Perf/learning_time"),
    resumes_its_count=True,
    checkpoint_names={r"model_#\.pt": StepUnit.ITERATION},
    planned_keys={"agent.max_iterations": StepUnit.ITERATION, "agent.runner.max_iterations": StepUnit.ITERATION},
)

_RSL_RL_HPARAMS = {
    "learning_rate": Hparam.LEARNING_RATE,
    "desired_kl": Hparam.KL_LIMIT,
    "clip_param": Hparam.CLIP_RANGE,
    "entropy_coef": Hparam.ENTROPY_WEIGHT,
    "value_loss_coef": Hparam.VALUE_WEIGHT,
    "gamma": Hparam.DISCOUNT,
}

RSL_RL_6 = Stack(
    name="rsl_rl",
    signs=(
        "Training/mean_reward",
        "Model/mean_policy_std",
        ("Performance/collection_time", "Performance/learning_time"),
    ),
    step_unit=StepUnit.ITERATION,
    step_units={"Training/*/time": StepUnit.SECOND},
    counting=replace(
        _RSL_RL_COUNTING,
        rate_tags=("Performance/steps_per_second", "Performance/collection_time", "Performance/learning_time"),
    ),
    returns=("Training/mean_reward",),
    quantities={
        "Loss/entropy": Quantity.NEGATIVE_ENTROPY,
        "Loss/value": Quantity.VALUE_LOSS,
        "Model/mean_policy_std": Quantity.ACTION_STD,
        "Optimizer/learning_rate": Quantity.LEARNING_RATE,
    },
    hparams=_RSL_RL_HPARAMS,
)

RSL_RL = Stack(
    name="rsl_rl",
    signs=("Train/mean_reward", "Policy/mean_noise_std", ("Perf/total_fps", "Perf/learning_time")),
    step_unit=StepUnit.ITERATION,
    step_units={"Train/*/time": StepUnit.SECOND},
    counting=_RSL_RL_COUNTING,
    returns=("Train/mean_reward",),
    quantities={
        "Loss/entropy": Quantity.ENTROPY,
        "Loss/value": Quantity.VALUE_LOSS,
        "Loss/value_function": Quantity.VALUE_LOSS,
        "Policy/mean_std": Quantity.ACTION_STD,
        "Policy/mean_noise_std": Quantity.ACTION_STD,
        "Loss/learning_rate": Quantity.LEARNING_RATE,
    },
    hparams=_RSL_RL_HPARAMS,
)

SKRL = Stack(
    name="skrl",
    signs=("Reward / Total reward (mean)", "Reward / Instantaneous reward (mean)"),
    step_unit=StepUnit.VECTOR_STEP,
    counting=Counting(
        env_count_keys=_ISAAC_LAB_ENVS,
        checkpoint_names={r"[a-z][a-z_0-9]*_#\.(pt|pickle)": StepUnit.VECTOR_STEP},
        planned_keys={"agent.trainer.timesteps": StepUnit.VECTOR_STEP},
    ),
    returns=("Reward / Total reward (mean)",),
    quantities={
        "Loss / Value loss*": Quantity.VALUE_LOSS,
        "Loss / Critic loss*": Quantity.VALUE_LOSS,
        "Loss / Q-network loss": Quantity.VALUE_LOSS,
        "Q-network / Q1 (mean)": Quantity.Q_VALUE,
        "Policy / Standard deviation*": Quantity.ACTION_STD,
        "Learning / Learning rate*": Quantity.LEARNING_RATE,
    },
    reward_terms=(Family("Info / Episode_Reward/*", ValueScale.PER_SECOND),),
    terminations=(Family("Info / Episode_Termination/*"),),
    hparams={
        "learning_rate": Hparam.LEARNING_RATE,
        "kl_threshold": Hparam.KL_LIMIT,
        "entropy_loss_scale": Hparam.ENTROPY_WEIGHT,
        "value_loss_scale": Hparam.VALUE_WEIGHT,
        "discount_factor": Hparam.DISCOUNT,
        "polyak": Hparam.TARGET_RATE,
        "target_update_interval": Hparam.TARGET_INTERVAL,
    },
)

RL_GAMES = Stack(
    name="rl_games",
    signs=("performance/step_fps", "rewards/iter"),
    step_unit=StepUnit.ENV_STEP,
    step_units={
        "Episode/*": StepUnit.ITERATION,
        "*/iter": StepUnit.ITERATION,
        "*/time": StepUnit.SECOND,
    },
    counting=Counting(
        rollout_length_keys=(
            "agent.params.config.horizon_length",
            "train.params.config.horizon_length",
            "params.config.horizon_length",
        ),
        counter_tag="info/epochs",
        resume_keys=("agent.params.load_checkpoint", "params.load_checkpoint"),
        checkpoint_names={r".*_ep_#_rew_.*": StepUnit.ITERATION},
        planned_keys={
            "*params.config.max_epochs": StepUnit.ITERATION,
            "*params.config.max_frames": StepUnit.ENV_STEP,
        },
    ),
    plain_returns=("rewards/step", "rewards/frame", "rewards/iter"),
    quantities={
        "losses/entropy": Quantity.ENTROPY,
        "info/kl": Quantity.KL,
        "losses/c_loss": Quantity.VALUE_LOSS,
        "losses/c1_loss": Quantity.VALUE_LOSS,
        "info/last_lr": Quantity.LEARNING_RATE,
    },
    reward_terms=(Family("Episode/Episode_Reward/*", ValueScale.PER_SECOND),),
    terminations=(Family("Episode/Episode_Termination/*"),),
    hparams={
        "learning_rate": Hparam.LEARNING_RATE,
        "kl_threshold": Hparam.KL_LIMIT,
        "entropy_coef": Hparam.ENTROPY_WEIGHT,
        "critic_coef": Hparam.VALUE_WEIGHT,
        "gamma": Hparam.DISCOUNT,
        "critic_tau": Hparam.TARGET_RATE,
        "normalize_value": Hparam.REWARD_NORMALIZATION,
    },
)

BRAX = Stack(
    name="Brax",
    signs=(("eval/episode_reward", "eval/avg_episode_length"), ("training/sps", "training/walltime")),
    step_unit=StepUnit.ENV_STEP,
    counting=Counting(checkpoint_names={"#": StepUnit.ENV_STEP}),
    plain_returns=("episode/sum_reward", "eval/episode_reward"),
    evaluation_returns=("eval/episode_reward",),
    quantities={
        "training/kl_mean": Quantity.KL,
        "training/v_loss": Quantity.VALUE_LOSS,
        "training/critic_loss": Quantity.VALUE_LOSS,
        "training/policy_dist_mean_std": Quantity.ACTION_STD,
        "training/learning_rate": Quantity.LEARNING_RATE,
    },
    reward_terms=(
        Family("eval/episode_reward/*", excluded=("*_std",)),
        Family("eval/episode_reward_*", excluded=("*_std",)),
    ),
    hparams={
        "learning_rate": Hparam.LEARNING_RATE,
        "clipping_epsilon": Hparam.CLIP_RANGE,
        "entropy_cost": Hparam.ENTROPY_WEIGHT,
        "vf_loss_coefficient": Hparam.VALUE_WEIGHT,
        "discounting": Hparam.DISCOUNT,
    },
)

SAMPLE_FACTORY = Stack(
    name="Sample Factory",
    signs=("perf/_fps", ("reward/reward", "len/len")),
    step_unit=StepUnit.ENV_STEP,
    counting=Counting(
        checkpoint_names={r"[a-z]+_[0-9]+_#(_reward_.*)?\.pth": StepUnit.ENV_STEP},
        planned_keys={"train_for_env_steps": StepUnit.ENV_STEP},
    ),
    returns=("reward/reward",),
    quantities={
        "train/entropy": Quantity.ENTROPY,
        "train/kl_divergence": Quantity.KL,
        "train/value_loss": Quantity.VALUE_LOSS,
        "train/actual_lr": Quantity.LEARNING_RATE,
    },
    hparams={
        "learning_rate": Hparam.LEARNING_RATE,
        "ppo_clip_ratio": Hparam.CLIP_RANGE,
        "exploration_loss_coeff": Hparam.ENTROPY_WEIGHT,
        "value_loss_coeff": Hparam.VALUE_WEIGHT,
        "gamma": Hparam.DISCOUNT,
        "normalize_returns": Hparam.REWARD_NORMALIZATION,
    },
)

ML_AGENTS = Stack(
    name="ML-Agents",
    signs=("Environment/Cumulative Reward", "Policy/Extrinsic Value Estimate"),
    step_unit=StepUnit.ENV_STEP,
    counting=Counting(
        checkpoint_names={r".*-#\.(pt|onnx)": StepUnit.ENV_STEP},
        planned_keys={"behaviors.*.max_steps": StepUnit.ENV_STEP},
    ),
    returns=("Environment/Cumulative Reward",),
    quantities={
        "Policy/Entropy": Quantity.ENTROPY,
        "Losses/Value Loss": Quantity.VALUE_LOSS,
        "Policy/Learning Rate": Quantity.LEARNING_RATE,
    },
    hparams={
        "learning_rate": Hparam.LEARNING_RATE,
        "epsilon": Hparam.CLIP_RANGE,
        "beta": Hparam.ENTROPY_WEIGHT,
        "gamma": Hparam.DISCOUNT,
    },
)

BENCHMARL = Stack(
    name="BenchMARL",
    signs=(
        *("collection_reward_episode_reward_mean", "eval_reward_episode_reward_mean"),
        *("collection/reward/episode_reward_mean", "eval/reward/episode_reward_mean"),
    ),
    step_unit=StepUnit.ITERATION,
    counting=Counting(
        counter_tag="counters_total_frames",
        checkpoint_names={r"checkpoint_#\.pt": StepUnit.ENV_STEP},
        planned_keys={"*max_n_frames": StepUnit.ENV_STEP, "*max_n_iters": StepUnit.ITERATION},
    ),
    returns=("collection_reward_episode_reward_mean", "collection/reward/episode_reward_mean"),
    evaluation_returns=("eval_reward_episode_reward_mean", "eval/reward/episode_reward_mean"),
    quantities={
        "train*grad_norm*": None,
        "train*loss_entropy": None,
        "train*entropy": Quantity.ENTROPY,
        "train*kl_approx": Quantity.KL,
        "train*loss_critic": Quantity.VALUE_LOSS,
        "train*explained_variance": Quantity.EXPLAINED_VARIANCE,
    },
    hparams={
        "lr": Hparam.LEARNING_RATE,
        "clip_epsilon": Hparam.CLIP_RANGE,
        "entropy_coef": Hparam.ENTROPY_WEIGHT,
        "critic_coef": Hparam.VALUE_WEIGHT,
        "gamma": Hparam.DISCOUNT,
        "polyak_tau": Hparam.TARGET_RATE,
    },
)

D3RLPY = Stack(
    name="d3rlpy",
    signs=(("environment", "critic_loss"), "time_algorithm_update", "metrics/time_algorithm_update"),
    formats=("d3rlpy",),
    plain_returns=(
        *("rollout_return", "environment", "evaluation"),
        *("metrics/rollout_return", "metrics/environment", "metrics/evaluation"),
    ),
    evaluation_returns=("environment", "evaluation", "metrics/environment", "metrics/evaluation"),
    quantities={"critic_loss": Quantity.VALUE_LOSS, "metrics/critic_loss": Quantity.VALUE_LOSS},
    hparams={
        "learning_rate": Hparam.LEARNING_RATE,
        "critic_learning_rate": Hparam.CRITIC_LEARNING_RATE,
        "gamma": Hparam.DISCOUNT,
        "tau": Hparam.TARGET_RATE,
        "target_update_interval": Hparam.TARGET_INTERVAL,
    },
)

PYMARL = Stack(
    name="PyMARL",
    signs=(("test_return_mean", "test_return_std"), ("return_mean", "ep_length_mean"), "test_total_return_mean"),
    step_unit=StepUnit.ENV_STEP,
    plain_returns=("return_mean", "total_return_mean", "test_return_mean", "test_total_return_mean"),
    evaluation_returns=("test_return_mean", "test_total_return_mean"),
    quantities={"critic_loss": Quantity.VALUE_LOSS, "q_taken_mean": Quantity.Q_VALUE},
    hparams={
        "lr": Hparam.LEARNING_RATE,
        "eps_clip": Hparam.CLIP_RANGE,
        "entropy_coef": Hparam.ENTROPY_WEIGHT,
        "gamma": Hparam.DISCOUNT,
        "standardise_rewards": Hparam.REWARD_NORMALIZATION,
    },
)

DRQ_V2 = Stack(
    name="DrQ-v2",
    formats=("drq-v2",),
    plain_returns=("episode_reward/train", "train/episode_reward", "episode_reward", "episode_reward/eval"),
    evaluation_returns=("episode_reward/eval", "eval/episode_reward"),
    quantities={
        "actor_ent/train": Quantity.ENTROPY,
        "critic_loss/train": Quantity.VALUE_LOSS,
        "critic_q1/train": Quantity.Q_VALUE,
    },
    hparams={"lr": Hparam.LEARNING_RATE, "discount": Hparam.DISCOUNT, "critic_target_tau": Hparam.TARGET_RATE},
)

TORCH_AC = Stack(
    name="torch-ac",
    signs=(("rreturn_mean", "num_frames_mean"),),
    step_unit=StepUnit.ENV_STEP,
    plain_returns=("return_mean", "rreturn_mean"),  # the latter is of the reshaped reward
    quantities={"entropy": Quantity.ENTROPY, "value_loss": Quantity.VALUE_LOSS},
    hparams={
        "lr": Hparam.LEARNING_RATE,
        "clip_eps": Hparam.CLIP_RANGE,
        "entropy_coef": Hparam.ENTROPY_WEIGHT,
        "value_loss_coef": Hparam.VALUE_WEIGHT,
        "discount": Hparam.DISCOUNT,
    },
)

VERL = Stack(
    name="verl",
    signs=("critic/score/mean", "data/critic/score/mean"),  # its file logger nests all under `data`
    step_unit=StepUnit.ITERATION,
    returns=("critic/score/mean", "data/critic/score/mean"),
    quantities={
        "*actor/entropy": Quantity.ENTROPY,
        "*actor/ppo_kl": Quantity.KL,
        "*critic/vf_loss": Quantity.VALUE_LOSS,
        "*critic/vf_explained_var": Quantity.EXPLAINED_VARIANCE,
        "*actor/lr": Quantity.LEARNING_RATE,
    },
    hparams={
        "actor.optim.lr": Hparam.LEARNING_RATE,
        "critic.optim.lr": Hparam.CRITIC_LEARNING_RATE,
        "actor.clip_ratio": Hparam.CLIP_RANGE,
        "actor.entropy_coeff": Hparam.ENTROPY_WEIGHT,
    },
)

# Event files and most trackers have `train/` before the names in `trainer_state.json`.
TRL = Stack(
    name="TRL",
    signs=(("train/reward", "train/reward_std", "train/epoch"), ("reward", "reward_std", "epoch")),
    formats=("huggingface",),
    counting=Counting(planned_keys={"max_steps": StepUnit.ITERATION}),
    plain_returns=("train/reward", "reward", "train/objective/scores", "objective/scores"),
    evaluation_returns=("eval/reward", "eval_reward"),
    quantities={
        prefix + key: quantity
        for prefix in ("train/", "")
        for key, quantity in {
            "entropy": Quantity.ENTROPY,
            "policy/entropy_avg": Quantity.ENTROPY,
            "kl": Quantity.REFERENCE_KL,
            "objective/kl": Quantity.REFERENCE_KL,
            "policy/approxkl_avg": Quantity.KL,
            "loss/value_avg": Quantity.VALUE_LOSS,
            "learning_rate": Quantity.LEARNING_RATE,
        }.items()
    },
    reward_terms=(
        Family("train/rewards/*/mean"),
        Family("rewards/*/mean"),
        # Before TRL 0.17. Preference trainers log the excluded ones, which are no terms.
        *(
            Family(pattern, excluded=("*/chosen", "*/rejected", "*/accuracies", "*/margins"))
            for pattern in ("train/rewards/*", "rewards/*")
        ),
    ),
    hparams={"learning_rate": Hparam.LEARNING_RATE, "entropy_coef": Hparam.ENTROPY_WEIGHT},
)

FACTORY = Stack(
    name="Factory monitor",
    formats=("factory",),
    plain_returns=("step_reward",),  # its monitor sums each column over the episode
)

ANY_RUN = Stack(
    name="Any run",
    counting=Counting(
        planned_keys=dict.fromkeys(
            ("total_timesteps", "n_timesteps", "*total_frames", "t_max", "num_train_frames"), StepUnit.ENV_STEP
        )
    ),
    reward_terms=(
        Family("Episode_Reward/*", ValueScale.PER_SECOND),  # Isaac Lab and mjlab
        Family("Episode/rew_*", ValueScale.PER_SECOND),  # Genesis and legged_gym
    ),
    terminations=(Family("Episode_Termination/*"),),
)
"""What environments and scripts name, whichever stack logs it. It applies after the run's own stacks."""

STACKS = (
    ROLLSCOPE,
    SB3,
    SB3_DQN,
    CLEANRL,
    RLLIB,
    SPINNING_UP,
    DREAMER,
    BASELINES,
    MONITOR,
    RSL_RL_6,
    RSL_RL,
    SKRL,
    RL_GAMES,
    BRAX,
    SAMPLE_FACTORY,
    ML_AGENTS,
    BENCHMARL,
    D3RLPY,
    PYMARL,
    DRQ_V2,
    TORCH_AC,
    VERL,
    TRL,
    FACTORY,
)
