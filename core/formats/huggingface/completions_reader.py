"""The prompts and answers that TRL saves with `log_completions`: a table for each step, and no curves."""

import re
from collections.abc import Hashable, Iterator, Sequence

from ...runs import StepUnit, Text
from ..internal import InternalUpdate, InternalWholeReader
from ..reader import Belonging, File, Folder, RunKey
from ..tables.run_assignment import runs_as_tables
from .launches import training_at, trainings_in

TAG = "completions"
_NAME = re.compile(r"completions_([0-9]{1,18})\.parquet")


class Completions(InternalWholeReader):
    format = "huggingface"
    generality = -5
    cacheable = False

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        return folder.path.name == TAG and _NAME.fullmatch(name) is not None

    @classmethod
    def source_of(cls, name: str, folder: Folder) -> Hashable:
        return folder.path

    def read_whole(self, files: Sequence[File]) -> Iterator[InternalUpdate]:
        above = files[0].folder.parent
        trainings = trainings_in(above.path) if above else []
        as_tables = runs_as_tables(files)
        for step, file in sorted(((int(_NAME.findall(it.path.name)[0]), it) for it in files), key=lambda it: it[0]):
            home = (above or file.folder).path
            if trainings:
                home = training_at(trainings, file.stamp.modified_ns / 1e9)[0].folder
            text = Text(TAG, step, "", StepUnit.ITERATION, file.path)
            yield InternalUpdate(RunKey(home, belonging=Belonging.LOOSE), texts=[text], parts=as_tables)
