"""OpenGL for MuJoCo, also where there is no display or no GPU."""

import os
import subprocess
import sys
import threading
from contextlib import suppress
from functools import cache
from importlib import import_module
from typing import Any

from ..base.errors import InputError

_HEADLESS_BACKENDS = "egl", "osmesa"
_TRIAL = "import mujoco; context = mujoco.GLContext(1, 1); context.make_current(); context.free()"
_TRIAL_TIMEOUT_S = 60
_GL_RENDERER = 0x1F01
_SOFTWARE_RENDERERS = b"llvmpipe", b"softpipe"


def choose_backend() -> None:
    """Before MuJoCo first draws. The user's `MUJOCO_GL` stands."""
    is_left_to_us = sys.platform == "linux" and not any(map(os.environ.get, ("MUJOCO_GL", "DISPLAY")))
    if is_left_to_us and (backend := _headless_backend()):
        os.environ["MUJOCO_GL"] = backend


def check_thread() -> None:
    """Before MuJoCo first draws. It opens a hidden window, for which macOS aborts any thread but the main one."""
    if sys.platform == "darwin" and threading.current_thread() is not threading.main_thread():
        raise InputError('on macOS, MuJoCo draws only in a main thread: use the executor "process"')


@cache
def _headless_backend() -> str | None:
    """Each is tried in a process of its own, since a process can load only one, and a failure may abort it."""
    for backend in _HEADLESS_BACKENDS:
        with suppress(subprocess.SubprocessError):
            command, variables = [sys.executable, "-P", "-c", _TRIAL], os.environ | {"MUJOCO_GL": backend}
            subprocess.run(command, env=variables, capture_output=True, check=True, timeout=_TRIAL_TIMEOUT_S)
            return backend
    return None


def simplify_without_gpu(viewer: Any) -> bool:
    """Whether it has switched off shadows, reflections and antialiasing, which cost a processor ten times the rest.

    :param viewer: Gymnasium's, just after it has drawn.
    """
    try:
        name = import_module("OpenGL.GL").glGetString(_GL_RENDERER) or b""
    except Exception:  # PyOpenGL may not find the context that GLFW made
        return False
    if not any(each in name for each in _SOFTWARE_RENDERERS):
        return False
    mujoco = sys.modules["mujoco"]
    viewer.model.vis.quality.offsamples = 0
    viewer.con.free()
    viewer.con = mujoco.MjrContext(viewer.model, mujoco.mjtFontScale.mjFONTSCALE_150)
    mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, viewer.con)
    for effect in mujoco.mjtRndFlag.mjRND_SHADOW, mujoco.mjtRndFlag.mjRND_REFLECTION:
        viewer.scn.flags[effect] = False
    return True
