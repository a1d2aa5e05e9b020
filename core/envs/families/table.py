"""Tells an environment's family by its id. It imports nothing, so it also knows those that are not installed."""

import re
from typing import NamedTuple


class EnvFamily(NamedTuple):
    title: str
    pattern: str
    """What its ids begin with."""
    extra: str = ""
    module: str = ""
    """What the extra installs."""
    registrar: str = ""
    """The module, or "module:function", that registers its ids where Gymnasium has not."""
    example: str = ""


FAMILIES = (
    EnvFamily("Rollscope", "Rollscope/"),
    EnvFamily("Classic control", r"(Acrobot|CartPole|MountainCar(Continuous)?|Pendulum)-v"),
    EnvFamily("Toy text", r"(Blackjack|CliffWalking(Slippery)?|FrozenLake(8x8)?|Taxi)-v"),
    EnvFamily(
        "MuJoCo",
        r"(Ant|HalfCheetah|Hopper|Humanoid(Standup)?|Inverted(Double)?Pendulum|Pusher|Reacher|Swimmer|Walker2d)-v",
        "mujoco",
        "mujoco",
        example="Hopper-v5",
    ),
    EnvFamily(
        "Box2D",
        r"(BipedalWalker(Hardcore)?|CarRacing|LunarLander(Continuous)?)-v",
        "box2d",
        "Box2D",
        example="LunarLander-v3",
    ),
    EnvFamily("Atari", r"ALE/|\w+NoFrameskip-v", "atari", "ale_py", "ale_py", "ALE/Pong-v5"),
    EnvFamily("MiniGrid", r"MiniGrid-|BabyAI-", "minigrid", "minigrid", "minigrid", "MiniGrid-DoorKey-5x5-v0"),
    EnvFamily("MinAtar", r"MinAtar/", "minatar", "minatar", "minatar.gym:register_envs", "MinAtar/Breakout-v1"),
)


def family_of(env_id: str) -> EnvFamily | None:
    """Also of an id that is mistyped in its case, or has its module before it."""
    name = env_id.rpartition(":")[2]
    return next((family for family in FAMILIES if re.match(family.pattern, name, re.IGNORECASE)), None)
