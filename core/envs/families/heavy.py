"""Which environments should not share a process with the window. Nothing here imports or makes one."""

import sys
from types import ModuleType

from .table import family_of

_HEAVY_PACKAGES = frozenset(
    {"OpenGL", "ale_py", "dm_control", "glfw", "moderngl", "mujoco", "panda3d", "pybullet", "pyglet", "vizdoom"}
)
"""OpenGL belongs to one thread, and a driver that fails takes its process along. An emulator holds the GIL."""


def is_heavy(env_id: str) -> bool:
    """By its family, or else by what the modules of its class import, if those are loaded."""
    if (family := family_of(env_id)) and (family.module in _HEAVY_PACKAGES or "CarRacing" in env_id):
        return True
    spec = getattr(sys.modules.get("gymnasium"), "registry", {}).get(env_id.rpartition(":")[2])
    maker = spec and spec.entry_point
    if isinstance(maker, str):
        module, _, name = maker.partition(":")
        maker = getattr(sys.modules.get(module), name, None)
        if _package(module) in _HEAVY_PACKAGES:
            return True
    modules = [sys.modules.get(getattr(each, "__module__", "")) for each in getattr(maker, "__mro__", [maker])]
    used = (value for module in modules if module for value in [module, *vars(module).values()])
    return any(isinstance(value, ModuleType) and _package(value.__name__) in _HEAVY_PACKAGES for value in used)


def _package(module: str) -> str:
    return module.partition(".")[0]
