"""`rollout.json`: the episodes in a rollout's folder, and where they came from. It is written last."""

from dataclasses import dataclass, field
from pathlib import Path

from ...runs import StepUnit, Video
from .documents import read_document

ROLLOUT_FILE = "rollout.json"
EPISODE_PREFIX = "episode-"
INEXACT = "inexact"


@dataclass(frozen=True, kw_only=True)
class PlayedEpisode:
    file: str
    signals_file: str
    seed: int
    episode_return: float
    frames: int
    height: int
    width: int
    fps: float


@dataclass(frozen=True, kw_only=True)
class RolloutRecord:
    checkpoint: str
    run_id: str | None = None
    """None where the run was not known: the rollout then belongs to any run that has the checkpoint."""
    step: int | None = None
    step_unit: StepUnit | None = None
    tag: str
    warnings: list[str] = field(default_factory=list)
    inexact: bool = False
    """Whether the policy played otherwise than it was trained. The warnings say how."""
    episodes: list[PlayedEpisode]

    def videos(self, folder: Path) -> list[Video]:
        return [
            Video(
                folder / Path(episode.file).name,
                f"{INEXACT} {self.tag}" if self.inexact else self.tag,
                self.step,
                self.step_unit,
                episode.frames,
                episode.height,
                episode.width,
                episode.fps,
                signals_file=folder / Path(episode.signals_file).name,
                episode_return=episode.episode_return,
            )
            for episode in self.episodes
        ]


def is_inexact(video: Video) -> bool:
    return (video.tag or "").startswith(f"{INEXACT} ")


def read_rollout_file(folder: Path) -> RolloutRecord:
    return read_document(folder / ROLLOUT_FILE, RolloutRecord)
