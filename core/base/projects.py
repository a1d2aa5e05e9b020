"""What the user has told Rollscope about a project. It is kept with their settings, never in a log folder."""

import re
from pathlib import Path

from .home import settings_folder
from .settings import Settings

_MARKERS = ".git", "pyproject.toml"
_LOG_FOLDER = re.compile(r"runs|logs?|outputs|results|ray_results", re.IGNORECASE)


def project_folder(path: Path) -> Path:
    """The nearest repository or package around a run or a file in it, or else what holds its folder of logs."""
    path = path.resolve()
    folders = [each for each in (path, *path.parents) if each.is_dir() and each not in (Path.home(), Path(each.root))]
    marked = (folder for folder in folders if any((folder / name).exists() for name in _MARKERS))
    above_logs = (folder.parent for folder in folders if _LOG_FOLDER.fullmatch(folder.name))
    return next(marked, None) or next(above_logs, path.parent)


def recall(path: Path, key: str) -> str | None:
    """For the project that `path` lies in."""
    section = _settings().load().get(str(project_folder(path)))
    value = section.get(key) if isinstance(section, dict) else None
    return value if isinstance(value, str) else None


def remember(path: Path, key: str, value: str | None) -> None:
    """For the project that `path` lies in. None forgets."""
    settings, project = _settings(), str(project_folder(path))
    section = settings.load().get(project)
    settings.save({project: (section if isinstance(section, dict) else {}) | {key: value}})


def _settings() -> Settings:
    return Settings(settings_folder() / "projects.json")
