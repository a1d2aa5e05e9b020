"""A robot that cleans a factory floor, on which dirt keeps appearing. Importing this registers it with gymnasium."""

from ...base.imports import when_imported

EPISODE_STEPS = 100

_OBSERVATION_OF = {
    "Rollscope/Factory-v0": "vector",
    "Rollscope/FactoryImage-v0": "image",
    "Rollscope/FactoryDict-v0": "dict",
}
MULTI_ROBOT_ID = "Rollscope/MultiRobotFactory-v0"


def register_envs() -> None:
    """Lets `gymnasium.make` find Rollscope's own environments."""
    import gymnasium as gym

    for env_id, observation in _OBSERVATION_OF.items():
        if env_id not in gym.registry:
            gym.register(
                env_id, f"{__name__}.env:Factory", max_episode_steps=EPISODE_STEPS, kwargs={"observation": observation}
            )
    if MULTI_ROBOT_ID not in gym.registry:
        gym.register(MULTI_ROBOT_ID, f"{__name__}.robots:make_team", max_episode_steps=EPISODE_STEPS)


when_imported("gymnasium", register_envs)
