"""What the elements of observations and actions are called, where Gymnasium or the environment says."""

from collections.abc import Iterator
from enum import EnumType
from typing import Any

import gymnasium as gym
from gymnasium import wrappers

from ..making import Env, layers_of

_LEG = "hip angle", "hip speed", "knee angle", "knee speed", "on ground"
_WALKER = [*(f"leg {leg} {part}" for leg in (1, 2) for part in _LEG), *(f"lidar {ray}" for ray in range(10))]
_OBSERVATIONS = {
    "AcrobotEnv": "cos joint 1, sin joint 1, cos joint 2, sin joint 2, joint 1 velocity, joint 2 velocity",
    "BipedalWalker": ", ".join(["hull angle, hull angular velocity, x velocity, y velocity", *_WALKER]),
    "CartPoleEnv": "cart position, cart velocity, pole angle, pole angular velocity",
    "Continuous_MountainCarEnv": "position, velocity",
    "LunarLander": "x, y, x velocity, y velocity, angle, angular velocity, left leg on ground, right leg on ground",
    "MountainCarEnv": "position, velocity",
    "PendulumEnv": "cos angle, sin angle, angular velocity",
    "InvertedDoublePendulumEnv": "cart position, sin hinge 1, sin hinge 2, cos hinge 1, cos hinge 2, cart velocity, "
    "hinge 1 velocity, hinge 2 velocity",
    "ReacherEnv": "cos joint0, cos joint1, sin joint0, sin joint1, target x, target y, joint0 velocity, "
    "joint1 velocity, fingertip − target x, fingertip − target y",
}
"""By Gymnasium's class. They may name only the first elements."""
_CHOICES = {
    "AcrobotEnv": "torque −1, no torque, torque +1",
    "BlackjackEnv": "stick, hit",
    "CarRacing": "nothing, steer right, steer left, gas, brake",
    "CartPoleEnv": "push left, push right",
    "CliffWalkingEnv": "up, right, down, left",
    "FrozenLakeEnv": "left, down, right, up",
    "LunarLander": "nothing, left engine, main engine, right engine",
    "MountainCarEnv": "push left, coast, push right",
    "TaxiEnv": "south, north, east, west, pick up, drop off",
}
_CONTROLS = {
    "BipedalWalker": "leg 1 hip, leg 1 knee, leg 2 hip, leg 2 knee",
    "CarRacing": "steering, gas, brake",
    "Continuous_MountainCarEnv": "force",
    "LunarLander": "main engine, side engines",
    "PendulumEnv": "torque",
}
_MINATAR_CHOICES = "nothing", "left", "up", "right", "down", "fire"
_HIDDEN_POSITIONS = {
    "AntEnv": 2, "HalfCheetahEnv": 1, "HopperEnv": 1, "HumanoidEnv": 2, "HumanoidStandupEnv": 2,
    "InvertedPendulumEnv": 0, "SwimmerEnv": 2, "Walker2dEnv": 1,
}  # fmt: skip
"""MuJoCo's tasks that observe all positions but these first ones, and then all velocities."""
_ROOT_JOINTS = {"rootx": "x", "rootz": "z", "rooty": "torso"}
_FREE, _HINGE = 0, 3
"""MuJoCo's kinds of joint."""
_KEEPING_ORDER = wrappers.NormalizeObservation, wrappers.RescaleObservation, wrappers.ClipAction, wrappers.RescaleAction


def action_names(env: Env) -> tuple[str, ...]:
    """Of each choice of a Discrete space, or of each element of a Box."""
    bare: Any = env.unwrapped
    is_box = isinstance(env.action_space, gym.spaces.Box)
    if hasattr(bare, "get_action_meanings"):
        return () if is_box else tuple(map(str, bare.get_action_meanings()))
    if not _is_unchanged(env, gym.ActionWrapper, "action_space"):
        return ()
    if type(bare).__module__.startswith("minatar."):
        return tuple(_MINATAR_CHOICES[action] for action in bare.action_set)
    if hasattr(bare, "grid") and isinstance(getattr(bare, "actions", None), EnumType):  # MiniGrid
        return tuple(action.name for action in bare.actions)
    if _gymnasium_class(bare) and hasattr(bare, "mujoco_renderer"):
        return tuple(_joint_name(bare.model.joint(joint)) for joint in bare.model.actuator_trnid[:, 0])
    return _listed(_CONTROLS if is_box else _CHOICES, bare)


def observation_names(env: Env) -> tuple[str, ...]:
    """Of the first elements of a vector."""
    bare: Any = env.unwrapped
    if not _is_unchanged(env, gym.ObservationWrapper, "observation_space"):
        return ()
    if (hidden := _HIDDEN_POSITIONS.get(_gymnasium_class(bare))) is None:
        return _listed(_OBSERVATIONS, bare)
    joints = list(_joint_states(bare.model))
    positions, velocities = ([name for joint in joints for name in joint[side]] for side in (0, 1))
    hidden *= getattr(bare, "_exclude_current_positions_from_observation", True)
    return *positions[hidden:], *velocities


def _joint_states(model: Any) -> Iterator[tuple[list[str], list[str]]]:
    """For each joint, the names of its positions and of its velocities."""
    for joint in map(model.joint, range(model.njnt)):
        name = _joint_name(joint)
        if joint.type[0] == _FREE:
            velocities = [f"{axis} {kind}" for kind in ("velocity", "angular velocity") for axis in "xyz"]
            yield [*(f"{axis} position" for axis in "xyz"), *(f"orientation {part}" for part in "wxyz")], velocities
        else:
            yield [f"{name} {'angle' if joint.type[0] == _HINGE else 'position'}"], [f"{name} velocity"]


def _joint_name(joint: Any) -> str:
    return str(_ROOT_JOINTS.get(joint.name, joint.name.removesuffix("_joint")))


def _gymnasium_class(bare: Env) -> str:
    """Empty for any other, even a subclass, which may observe something else."""
    return type(bare).__name__ if type(bare).__module__.startswith("gymnasium.envs.") else ""


def _listed(table: dict[str, str], bare: Env) -> tuple[str, ...]:
    return tuple(filter(None, table.get(_gymnasium_class(bare), "").split(", ")))


def _is_unchanged(env: Env, changer: type, space: str) -> bool:
    """Whether no wrapper can have given the elements another meaning."""
    *layers, bare = layers_of(env)
    return getattr(env, space).shape == getattr(bare, space).shape and all(
        isinstance(layer, _KEEPING_ORDER) or not isinstance(layer, changer) for layer in layers
    )
