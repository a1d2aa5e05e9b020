"""What the readers of loose videos and checkpoints share. A `.pt` file may be either, so its contents decide."""

from abc import abstractmethod
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace

from ..base.errors import IncompleteError, UnreadableError, cause_of
from ..remote.kinds import FileKind, kind_of
from ..remote.placeholders import NotFetchedError
from ..runs import Checkpoint, Problem
from .checkpoints.files import read_file, seems_checkpoint
from .checkpoints.model_state import LONE_TENSOR
from .checkpoints.opening import checkpoint_of
from .checkpoints.weights import Weights
from .file_names import checkpoint_step, home_of, is_under_videos, video_name
from .internal import InternalUpdate, InternalWholeReader
from .reader import Belonging, Change, File, Folder, RunKey
from .video.arrays import channel_axis
from .video.opening import survey_video

SIGNALS_SUFFIX = ".npz"


class LooseReader(InternalWholeReader):
    """For files that are written in place, and belong to whichever run is nearest."""

    priority = -10
    generality = 10
    written_once = True

    @abstractmethod
    def fill(self, update: InternalUpdate, files: Sequence[File]) -> None: ...

    def fill_by_name(self, update: InternalUpdate, file: File) -> None:
        """For a file on another machine, whose ends do not say what is in it."""
        if is_under_videos(file.folder):
            add_video(update, [file])
        elif kind_of(file.path.as_posix()) is FileKind.MEDIA:
            update.checkpoints.append(Checkpoint.of(file.path, *checkpoint_step(file.path.stem)))

    @classmethod
    def run_of(cls, file: File) -> RunKey:
        return RunKey(home_of(file.folder), belonging=Belonging.LOOSE)

    def read(self, files: Sequence[File]) -> Iterator[Change]:
        """Files that were read whole are not read again when they settle."""
        if [stamp[:2] for stamp in self._stamps] != [(file.path, file.stamp) for file in files] or self.watching:
            yield from super().read(files)

    def read_whole(self, files: Sequence[File]) -> Iterator[InternalUpdate]:
        main = min(files, key=lambda file: file.path.suffix in (SIGNALS_SUFFIX, ".json"))
        update = InternalUpdate(self.run_of(main))
        try:
            self.fill(update, [main, *(file for file in files if file is not main)])
        except NotFetchedError:
            self.fill_by_name(update, main)
        except UnreadableError as error:
            # Half a file can look damaged in any way.
            if not all(file.settled for file in files):
                raise IncompleteError(str(error)) from error
            at_fault = next((file for file in files if str(error).startswith(f"{file.path}: ")), main).path
            update.problems.append(Problem(at_fault, f"{cause_of(error, at_fault)}; nothing was read from it"))
        if update.videos or update.checkpoints or update.problems:
            yield update


class LooseFolderReader(LooseReader):
    """For checkpoints that are folders. All the files in one go to one instance."""

    cacheable = False

    @classmethod
    @abstractmethod
    def checkpoint_around(cls, folder: Folder) -> Folder | None:
        """The checkpoint that this folder is, or lies in."""

    def fill_by_name(self, update: InternalUpdate, file: File) -> None:
        folder = self.checkpoint_folder(file.folder).path
        update.checkpoints.append(Checkpoint.of(folder, checkpoint_step(folder.name)[0]))

    @classmethod
    def checkpoint_folder(cls, folder: Folder) -> Folder:
        return cls.checkpoint_around(folder) or folder

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        return cls.checkpoint_around(folder) is not None

    @classmethod
    def source_of(cls, name: str, folder: Folder) -> Hashable:
        return cls.checkpoint_folder(folder).path

    @classmethod
    def run_of(cls, file: File) -> RunKey:
        checkpoint = cls.checkpoint_folder(file.folder)
        return RunKey((checkpoint.parent or checkpoint).path, belonging=Belonging.LOOSE)


def add_video(update: InternalUpdate, files: Sequence[File], raw_layout: str | None = None) -> None:
    clip = files[0]
    video, cut_short = survey_video(clip.path, None, raw_layout)
    if cut_short:
        if not clip.settled:
            raise IncompleteError("the video is being written")
        update.problems.append(Problem(clip.path, f"the video ends early; its first {video.frames} frames were read"))
    signals = next((file.path for file in files if file.path.suffix == SIGNALS_SUFFIX), None)
    update.videos.append(replace(video, **video_name(clip.path, clip.folder)._asdict(), signals_file=signals))


def add_saved_file(update: InternalUpdate, files: Sequence[File]) -> None:
    """A checkpoint, a tensor of frames, or something that is none of our business."""
    file = files[0]
    if not seems_checkpoint(file.path):
        return
    weights = read_file(file.path, file.progress)
    update.problems += weights.problems
    if list(weights.tensors) == [LONE_TENSOR]:
        if _is_clip(weights, file):
            add_video(update, files)
    elif weights.tensors:
        # In `model.ckpt-1000`, the number is part of the suffix.
        name = file.path.stem if file.path.suffix[1:].isalpha() else file.path.name
        named_step = checkpoint_step(name) if weights.step is None else (None, None)
        update.checkpoints.append(checkpoint_of(weights, *named_step))
        update.hparams |= weights.hparams
        update.training_start = weights.training_start


def _is_clip(weights: Weights, file: File) -> bool:
    """Four axes of floats are more often a batch of data, unless they lie among videos."""
    tensor = weights.tensors[LONE_TENSOR]
    is_likely = len(tensor.shape) == 5 or tensor.dtype == "uint8" or is_under_videos(file.folder)
    return is_likely and channel_axis(tensor.shape) is not None
