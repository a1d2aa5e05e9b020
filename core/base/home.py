"""Rollscope's own folders. `ROLLSCOPE_HOME` replaces the platform's."""

import os
from pathlib import Path

from platformdirs import PlatformDirs

_PLATFORM = PlatformDirs("rollscope", appauthor=False)


def _own(name: str, platform_default: Path) -> Path:
    home = os.environ.get("ROLLSCOPE_HOME")
    return Path(home).expanduser().resolve() / name if home else platform_default.resolve()


def settings_folder() -> Path:
    return _own("settings", _PLATFORM.user_config_path)


def cache_folder() -> Path:
    return _own("cache", _PLATFORM.user_cache_path)


def unpacked_folder() -> Path:
    """Where archives are unpacked. It is hidden, so that opening a folder above it does not show their runs again."""
    return cache_folder() / ".unpacked"


def data_folder(kind: str) -> Path:
    """Where Rollscope keeps what it makes for the user, such as "runs"."""
    return _own(kind, _PLATFORM.user_data_path / kind)
