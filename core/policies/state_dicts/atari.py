"""The preprocessing of CleanRL's Atari scripts."""

from gymnasium import wrappers

from ...base.errors import InputError
from ...base.extras import require_extra
from ...envs.making import Env

FRAMES = 4, 84, 84


def as_cleanrl_sees(env: Env) -> Env:
    """An environment that gives such frames already is left as it is."""
    if env.observation_space.shape == FRAMES:
        return env
    if not (hasattr(env.unwrapped, "ale") and len(env.observation_space.shape or ()) == 3):
        raise InputError(f"this model takes Atari frames, and the environment gives {env.observation_space.shape}")
    for module in "stable_baselines3", "cv2":
        require_extra(module, "atari", "Playing CleanRL's Atari models")
    from stable_baselines3.common import atari_wrappers as atari

    env = atari.EpisodicLifeEnv(atari.MaxAndSkipEnv(atari.NoopResetEnv(env, noop_max=30), skip=4))
    if "FIRE" in env.get_wrapper_attr("get_action_meanings")():
        env = atari.FireResetEnv(env)
    # It resizes before it drops the colours, unlike Stable-Baselines3's `AtariWrapper`.
    env = wrappers.GrayscaleObservation(wrappers.ResizeObservation(atari.ClipRewardEnv(env), FRAMES[1:]))
    return wrappers.FrameStackObservation(env, FRAMES[0])
