import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from ctypes.util import find_library
from types import SimpleNamespace

import pytest

from rollscope.core.base.errors import InputError
from rollscope.core.envs import opengl
from rollscope.core.envs.making import make_env

DRAW = """
from rollscope.core.envs.making import make_env
env = make_env("InvertedPendulum-v5", {"width": 64, "height": 64}, render=True)
env.reset(seed=0)
first = env.render()
assert first.std() > 5 and (first == env.render()).all()
env.close()
"""


@pytest.mark.slow
@pytest.mark.skipif(not (find_library("EGL_mesa") or find_library("OSMesa")), reason="no OpenGL without a display")
def test_mujoco_draws_without_a_display(tmp_path):
    variables = {name: value for name, value in os.environ.items() if "DISPLAY" not in name and name != "MUJOCO_GL"}
    done = subprocess.run([sys.executable, "-c", DRAW], env=variables, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_on_macos_a_worker_thread_is_refused_before_mujoco_opens_a_window(monkeypatch):
    with make_env("InvertedPendulum-v5", render=True) as env, ThreadPoolExecutor(1) as worker:
        env.reset(seed=0)
        monkeypatch.setattr(opengl, "sys", SimpleNamespace(platform="darwin"))
        with pytest.raises(InputError, match='executor "process"'):
            worker.submit(env.render).result()
        assert env.unwrapped.mujoco_renderer.viewer is None
