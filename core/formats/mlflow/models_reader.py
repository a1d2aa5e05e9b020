"""MLflow 3 keeps a logged model apart from its run, in `<experiment>/models/<model id>/`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ...base.errors import UnreadableError
from ..checkpoints.files import SUFFIXES
from ..checkpoints.opening import checkpoint_of
from ..checkpoints.weights import Weights
from ..configs.parsing import read_config
from ..fileio.damage import errors_naming
from ..internal import FileLabel, Ignorer, InternalUpdate, InternalWholeReader
from ..loose_files import LooseFolderReader, add_saved_file
from ..reader import Belonging, File, Folder, RunKey
from .folders import META, MODEL_ID, RUN_ID, model_above

MODEL_FILE = "MLmodel"


class LoggedModel(LooseFolderReader):
    """A checkpoint of the run that logged it. One whose weights cannot be read, such as Keras's, is still listed."""

    format = "mlflow"
    generality = -11

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        artifacts = _artifacts_above(folder)
        return bool(artifacts and MODEL_FILE in artifacts.files and (name == MODEL_FILE or name.endswith(SUFFIXES)))

    @classmethod
    def checkpoint_around(cls, folder: Folder) -> Folder | None:
        return model_above(folder)

    @classmethod
    def run_of(cls, file: File) -> RunKey:
        return RunKey(cls.checkpoint_folder(file.folder).path, belonging=Belonging.LOOSE)

    def fill(self, update: InternalUpdate, files: Sequence[File]) -> None:
        model = update.run.path
        artifacts = model / "artifacts"
        with errors_naming(artifacts / MODEL_FILE):
            run_id = str(read_config(artifacts / MODEL_FILE).get("run_id"))
        # A folder of the run's name finds it in either store. It need not exist.
        if RUN_ID.fullmatch(run_id) and _is_store_open(files[0].folder):
            update.run = RunKey(model.parent.parent / run_id, belonging=Belonging.LOOSE)
        for file in files:
            if file.path.name != MODEL_FILE:
                add_saved_file(update, [file])
        update.hparams = {}
        update.checkpoints = [replace(each, step=None, step_unit=None) for each in update.checkpoints]
        update.checkpoints = update.checkpoints or [checkpoint_of(Weights(artifacts, {}))]


class ModelOutput(InternalWholeReader):
    """In the file store, `<run>/outputs/<model id>/meta.yaml` has the step at which a model was logged."""

    format = "mlflow"
    generality = -11

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        return name == META and folder.path.parent.name == "outputs" and bool(MODEL_ID.fullmatch(folder.path.name))

    def read_whole(self, files: Sequence[File]) -> Iterator[InternalUpdate]:
        (file,) = files
        match read_config(file.path):
            case {"step": int(step)} if abs(step) < 1 << 62:
                run = RunKey(file.folder.path, belonging=Belonging.BESIDE)
                yield InternalUpdate(run, folder_labels={file.folder.path.name: FileLabel(step, None)})
            case _:
                raise UnreadableError("it gives no step")


class ModelBookkeeping(Ignorer):
    """A model's environment and examples, and the copies that it keeps of its run's metrics."""

    format = "mlflow"
    generality = -10

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        return not folder.opened_file and model_above(folder) is not None and not name.endswith(SUFFIXES)


def _artifacts_above(folder: Folder) -> Folder | None:
    if not (model := model_above(folder)):
        return None
    return next(
        (above for above in folder.ancestry() if above.parent is model and above.path.name == "artifacts"), None
    )


def _is_store_open(folder: Folder) -> bool:
    model = model_above(folder)
    return bool(model and model.parent and model.parent.parent)
