"""verl keeps an experiment's checkpoints, rollouts and config apart from its event files. These readers join them."""

import re
from collections.abc import Hashable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from ...runs import StepUnit, Text
from ..checkpoints.folders import pretrained_files
from ..checkpoints.opening import checkpoint_of, open_weights
from ..checkpoints.weights import Weights
from ..configs.parsing import HYDRA_FOLDER
from ..configs.reader import read_hparams
from ..internal import InternalUpdate, InternalWholeReader
from ..loose_files import LooseFolderReader
from ..reader import Belonging, File, Folder, RunKey
from ..tables.run_assignment import runs_as_tables

EVENTS = "tensorboard_log"
"""It holds `<project>/<experiment>/`, and lies where the training was started."""
ACTOR = "actor"
_CHECKPOINT = re.compile(r"global_step_([0-9]{1,18})")
_ROLLOUTS = re.compile(r"([0-9]{1,18})\.jsonl")
_ROLLOUTS_BEGIN = b'{"input": '
_DEEPEST_FILE = 4
_CONFIG_HEAD_BYTES = 64 << 10


class VerlCheckpoint(LooseFolderReader):
    """The actor's weights. Shards from several GPUs are listed, and not put together."""

    format = "verl"
    generality = -5

    @classmethod
    def checkpoint_around(cls, folder: Folder) -> Folder | None:
        near = islice(folder.ancestry(), _DEEPEST_FILE)
        return next(
            (above for above in near if ACTOR in above.subfolders and _CHECKPOINT.fullmatch(above.path.name)), None
        )

    @classmethod
    def run_of(cls, file: File) -> RunKey:
        checkpoint = cls.checkpoint_folder(file.folder)
        return _experiment_of(checkpoint.parent or checkpoint, by_name_only=True)

    def fill(self, update: InternalUpdate, files: Sequence[File]) -> None:
        checkpoint = self.checkpoint_folder(files[0].folder).path
        actor = checkpoint / ACTOR
        exported, whole = actor / "huggingface", actor / "model_world_size_1_rank_0.pt"
        path = exported if pretrained_files(exported) else whole if whole.is_file() else None
        weights = open_weights(path, files[0].progress) if path else Weights(actor, {})
        step = int(_CHECKPOINT.findall(checkpoint.name)[0])
        update.checkpoints.append(checkpoint_of(weights, step, StepUnit.ITERATION))


class VerlRollouts(InternalWholeReader):
    """`<step>.jsonl`, with a line for each prompt and answer. They are episodes, and no curves."""

    format = "verl"
    generality = -5
    cacheable = False

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        if not _ROLLOUTS.fullmatch(name):
            return False
        with (folder.path / name).open("rb") as file:
            head = file.read(len(_ROLLOUTS_BEGIN))
        # A file that is still empty would otherwise stay a table.
        return head == _ROLLOUTS_BEGIN or (not head and _workdir_above(folder) is not None)

    @classmethod
    def source_of(cls, name: str, folder: Folder) -> Hashable:
        return folder.path

    def read_whole(self, files: Sequence[File]) -> Iterator[InternalUpdate]:
        folder = files[0].folder
        run = _experiment_of(folder, by_name_only=False)
        # Training's and validation's differ in the folder that the user named for them.
        names = (run.path.name, run.path.parent.name) if run.path != folder.path else ()
        tag = next((part for part in reversed(folder.path.parts) if part not in names), folder.path.name)
        texts = [Text(tag, int(file.path.stem), "", StepUnit.ITERATION, file.path) for file in files]
        yield InternalUpdate(run, texts=sorted(texts, key=lambda text: text.step or 0), parts=runs_as_tables(files))


class VerlConfig(InternalWholeReader):
    """Hydra's copy, in `outputs/<date>/<time>/`. It names its experiment."""

    format = "verl"
    generality = -5

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        if name != "config.yaml" or folder.path.name != HYDRA_FOLDER or not _workdir_above(folder):
            return False
        with (folder.path / name).open("rb") as file:
            return b"actor_rollout_ref:" in file.read(_CONFIG_HEAD_BYTES)

    def read_whole(self, files: Sequence[File]) -> Iterator[InternalUpdate]:
        (file,) = files
        hparams, workdir = read_hparams(file.path), _workdir_above(file.folder) or file.folder.path
        names = (str(hparams.get(f"trainer.{kind}_name")) for kind in ("project", "experiment"))
        yield InternalUpdate(RunKey(workdir.joinpath(EVENTS, *names)).about, hparams=hparams)


def _workdir_above(folder: Folder) -> Path | None:
    return next((above.path for above in folder.ancestry() if EVENTS in above.subfolders), None)


def _experiment_of(folder: Folder, by_name_only: bool) -> RunKey:
    """The event folder whose experiment a folder's path names; or, if that will do, the only one there is."""
    home = folder.path
    if workdir := _workdir_above(folder):
        experiments = sorted((workdir / EVENTS).glob("*/*/"))
        names = folder.path.relative_to(workdir).parts
        named = [each for each in experiments if each.name in names]
        in_project = [each for each in named if each.parent.name in names]
        choices = (in_project, named) if by_name_only else (in_project, named, experiments)
        home = next((each[0] for each in choices if len(each) == 1), home)
    return RunKey(home, belonging=Belonging.LOOSE)
