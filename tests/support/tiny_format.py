"""A few small readers, with which the library is tested apart from any real format."""

import json
from collections import Counter

from rollscope.core.base.errors import IncompleteError, UnreadableError
from rollscope.core.formats.fileio.tail import Tail
from rollscope.core.formats.internal import FileLabel, InternalReader, InternalUpdate, InternalWholeReader
from rollscope.core.formats.reader import Belonging, Clear, RunKey
from rollscope.core.runs import Series, StepUnit, Video
from support.live import Live

bytes_read = Counter()


class PointsReader(InternalReader):
    """`*.points` has lines of `tag step value`."""

    format = "points"

    def __init__(self, options):
        super().__init__(options)
        self._tail = None

    @classmethod
    def claims(cls, name, folder):
        return name.endswith(".points")

    def read(self, files):
        (file,) = files
        self._tail = self._tail or Tail(file.path)
        if self._tail.rewound(file.stamp):
            yield Clear()
        for block in self._tail.lines(file.stamp, size=1 << 16):
            bytes_read[file.path] += len(block)
            if b"broken" in block:
                raise UnreadableError("a broken line")
            rows = [line.split() for line in block.decode().splitlines()]
            scale = float(self.options.get("scale", 1))
            series = [
                Series.of(
                    tag,
                    [int(row[1]) for row in rows if row[0] == tag],
                    [float(row[2]) * scale for row in rows if row[0] == tag],
                )
                for tag in sorted({row[0] for row in rows})
            ]
            yield InternalUpdate(RunKey(file.folder.path), series=series)


class CardReader(InternalWholeReader):
    """`card.json` gives a run its id and hparams, and may give its clips their steps."""

    format = "card"
    priority = 1

    @classmethod
    def claims(cls, name, folder):
        return name == "card.json"

    def read_whole(self, files):
        folder = files[0].folder.path
        try:
            card = json.loads(files[0].path.read_text())
        except ValueError as error:
            raise IncompleteError("it ends early") from error
        labels = {folder / name: FileLabel(step, StepUnit.ENV_STEP) for name, step in card.pop("clips", {}).items()}
        key = RunKey(folder).about if card.pop("only_about", False) else RunKey(folder)
        yield InternalUpdate(key, run_id=card.pop("id", None), hparams=card, labels=labels)


class ClipReader(InternalWholeReader):
    format = "clip"

    @classmethod
    def claims(cls, name, folder):
        return name.endswith(".clip")

    def read_whole(self, files):
        video = Video(files[0].path, None, None, None, frames=files[0].stamp.size, height=1, width=1)
        yield InternalUpdate(RunKey(files[0].folder.path, belonging=Belonging.LOOSE), videos=[video])


READERS = (PointsReader, CardReader, ClipReader)


def following(root, **arguments):
    return Live(root, readers=READERS, **arguments)


def points(steps, tag="loss"):
    return "".join(f"{tag} {step} {step / 2}\n" for step in steps)


def write(path, text, mode="w"):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open(mode) as file:
        file.write(text)
    return path


def steps_of(run, tag="loss"):
    return run.series[tag].steps.tolist()
