"""For each of our parsers: how a case is made, and what must hold of it. A call gives a word for the outcome."""

import io
import json
import math
import zipfile
from collections import defaultdict
from itertools import compress
from pathlib import Path

import numpy as np

from rollscope.core.analysis.expressions.conditions import Condition
from rollscope.core.analysis.expressions.formulas import Formula
from rollscope.core.analysis.expressions.syntax import ExpressionError
from rollscope.core.analysis.hparams.table import HparamTableBuilder
from rollscope.core.base.errors import InputError, UnreadableError
from rollscope.core.episodes.table import Episodes
from rollscope.core.formats.checkpoints.opening import open_weights
from rollscope.core.formats.fileio.protobuf import DecodeError
from rollscope.core.formats.tensorboard.records import FRAME_BYTES, HEADER, framed
from rollscope.core.formats.tensorboard.schema import messages
from rollscope.core.formats.tensorboard.summaries import scalar_of
from rollscope.core.formats.video import opening  # noqa: F401 (so that no case pays for the import)
from rollscope.core.formats.wandb.schema import messages as wandb_messages
from rollscope.core.index_search.expressions import notation
from rollscope.core.ingest.loading import load
from rollscope.core.runs import Restart, Run, Series, StepUnit
from support import wandb_logs
from support.events import EVENT_FILE, scalar_record
from support.fuzz_episodes import Datasets, Texts
from support.fuzz_folders import Arrays, D3rlpy, Sacred, Scope
from support.fuzz_listing import Listings
from support.fuzz_trackers import Trackio, Trainer
from support.live import age
from support.mutating import changed_message, changed_pickle, changed_text, instructions, scrambled
from support.points import write_files

WITNESS = "witness/of/the/rest"
"""The tag of the sound records that stand between the changed ones."""


def opened(folder, name, data):
    """The runs in a file whose writer has gone. Each problem names it, or the folder if that has no run."""
    write_files(folder, {name: data})
    age(folder)
    runs = load(folder, cache=False)
    at_fault = {folder / name} if runs else {folder / name, folder}
    assert all(problem.file in at_fault and problem.message for problem in runs.problems), runs.problems
    HparamTableBuilder().build(runs)
    for run in runs:
        assert all(len(each.steps) == len(each.values) == len(each.wall_times) > 0 for each in run.series.values())
        for histogram in (each for tag in run.histograms for each in run.histograms[tag]):
            assert len(histogram.edges) == len(histogram.counts) + 1
            assert np.isfinite([*histogram.edges, *histogram.counts]).all()
    return runs


def values_in(runs):
    return {tag: list(map(repr, series.values.tolist())) for run in runs for tag, series in run.series.items()}


class Log:
    """Changed records between sound ones, under checksums that hold. Then the file is cut, or its bytes are changed."""

    def __call__(self, chance, folder):
        records, changes = [self.witness(0)], chance.choice([[1, 1, 2, 4], [0, 0, 0, 0, 1]])
        for number in range(1, 9):
            changed = sound = chance.choice(self.seeds)
            for _ in range(chance.choice(changes)):
                changed = changed_message(chance, changed[:100_000])
            records += [*chance.sample([changed, sound, changed], chance.randint(1, 3)), self.witness(number)]
        data, witnessed = self.file_of(records), [repr(float(number)) for number in range(9)]
        runs = opened(folder, self.name, data)
        whole = values_in(runs)
        assert whole.get(WITNESS) == witnessed, (whole.get(WITNESS), runs.problems)
        self.check_points(records, runs)

        for tag, values in values_in(opened(folder, self.name, data[: chance.randrange(len(data))])).items():
            assert values == whole.get(tag, [])[: len(values)], (tag, values, whole.get(tag))

        for _ in range(chance.randint(1, 4)):
            data = scrambled(chance, data)
        damaged = opened(folder, self.name, data)
        left = values_in(damaged).get(WITNESS, [])
        assert set(left) <= set(witnessed)
        assert damaged.problems or left == witnessed[: len(left)], left
        return "a problem" if runs.problems else "read"

    def check_points(self, records, runs):
        pass


class Events(Log):
    name = EVENT_FILE

    def __init__(self, seeds):
        (file,) = (seeds / "events").iterdir()
        data, self.seeds = file.read_bytes(), []
        while data:
            length, _ = HEADER.unpack_from(data)
            event = messages.Event.FromString(data[HEADER.size :][:length])
            event.wall_time = 1.7e9
            self.seeds.append(event.SerializeToString())
            data = data[length + FRAME_BYTES :]

    def witness(self, number):
        return scalar_record(WITNESS, number, number)[HEADER.size : -4]

    def file_of(self, records):
        return b"".join(map(framed, records))

    def check_points(self, records, runs):
        """What is decoded in bulk equals what protobuf makes of each record."""
        expected = defaultdict(list)
        for record in records:
            try:
                event = messages.Event.FromString(record)
            except DecodeError:
                assert runs.problems
                continue
            for value in event.summary.value:
                if (number := scalar_of(value)) is not None:
                    expected[value.tag].append((event.step, repr(number)))
        (run,) = runs
        found = {
            tag: list(zip(run.series[tag].steps.tolist(), each, strict=True)) for tag, each in values_in(runs).items()
        }
        assert found == expected, [
            (tag, found.get(tag), expected.get(tag)) for tag in found | expected if found.get(tag) != expected.get(tag)
        ]


class Wandb(Log):
    name = "run-abc.wandb"

    def __init__(self, seeds):
        self.seeds = [file.read_bytes() for file in sorted((seeds / "wandb").iterdir())]

    def witness(self, number):
        item = wandb_messages.Item(key=WITNESS, value_json=json.dumps(number).encode()).SerializeToString()
        history = wandb_messages.History(items=[item], step={"num": number}).SerializeToString()
        return wandb_messages.Records(histories=[history]).SerializeToString()

    def file_of(self, records):
        return wandb_logs.framed(records)[0]


class Pickles:
    """Within a zip, the checksum is made anew."""

    def __init__(self, seeds):
        self.seeds = []
        for file in sorted((seeds / "pickles").iterdir()):
            members = {}
            if zipfile.is_zipfile(file):
                with zipfile.ZipFile(file) as archive:
                    members = {name: archive.read(name) for name in archive.namelist()}
            pickled = members.pop(f"{file.stem}/data.pkl", None) or file.read_bytes()
            self.seeds.append((file, instructions(pickled), members))
        self.spares = [part for _, parts, _ in self.seeds for part in parts]

    def __call__(self, chance, folder):
        file, parts, members = chance.choice(self.seeds)
        for _ in range(chance.choice([1, 1, 1, 2, 3])):
            parts = changed_pickle(chance, parts, self.spares)
        data = b"".join(parts)
        if members:
            with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
                for name, member in ({f"{file.stem}/data.pkl": data} | members).items():
                    archive.writestr(zipfile.ZipInfo(name), member)
            data = scrambled(chance, stream.getvalue()) if chance.random() < 0.2 else stream.getvalue()
        runs = opened(folder, file.name, data)
        if file.suffix == ".pick":
            return "a problem" if runs.problems else "read"
        try:
            for tensor in open_weights(folder / file.name).tensors.values():
                assert tensor.load().shape == tensor.shape
        except UnreadableError as error:
            assert str(error).startswith(f"{folder / file.name}: "), error  # noqa: PT017
            return "a problem"
        return "read"


class Typed:
    """A mistake points into the text."""

    def __init__(self, seeds):
        pass

    def __call__(self, chance, folder):
        text = changed_text(chance, self.examples)
        try:
            self.check(text)
        except (ExpressionError, notation.MistakeError) as mistake:
            assert 0 <= mistake.start <= mistake.end <= len(text), text  # noqa: PT017
            return "a problem"
        except InputError:
            return "a problem"
        return "read"


HPARAMS = {"lr": 3e-4, "algo": "ppo", "model.hidden": [8, [8]], "huge": 10**400, "odd": math.nan, "off": None}
CURVES = [
    Series.of("eval/return", [0, 10, 20], [1, math.nan, 1e308], step_unit=StepUnit.ENV_STEP),
    Series.of("loss", [5, 5, 2**62, 7], [math.inf, -1e308, 0, 2], restarts=[Restart(7, 3)]),
    Series.of("one", [-3], [math.nan], step_unit=StepUnit.ITERATION),
]
RUNS = [
    Run("a", "a", Path("a"), Path(), hparams=HPARAMS, series={series.tag: series for series in CURVES}),
    Run("b", "b", Path("b"), Path(), hparams=dict(zip(HPARAMS, [*HPARAMS.values()][::-1], strict=True))),
]


class Filters(Typed):
    examples = (
        'lr < 1e-3 and algo == "ppo" or not has(odd)',
        "0 <= last(eval/return) * huge < max(lr, -2) ** 2",
        "algo not in ['dqn', off, (1, 2)] && 8 in model.hidden",
        "'best' in run.tags | run.name != `lr` & !run.note",
        "tail(loss) / sqrt(mean(one)) >= log(odd) - abs(huge)",
    )

    def check(self, text):
        condition = Condition.parsed(text)
        verdicts = [condition.holds(run, ("best",)) for run in RUNS]
        if len(text) < 100 and text.count("(") < 10:
            opposite = Condition.parsed(f"not ({text})")
            assert not any(opposite.holds(run, ("best",)) for run in compress(RUNS, verdicts)), text
        condition.check_names(RUNS)


class Formulas(Typed):
    examples = (
        "eval/return / loss + step * lr",
        "min(loss, 2) ** -exp(`eval/return`) - highest(loss)",
        "log10(one) * huge / lowest(one) + odd ^ 0.5",
    )

    def check(self, text):
        formula = Formula.parsed(text)
        for run in RUNS:
            if series := formula.series(run, "derived"):
                assert series.steps.shape == series.values.shape == series.wall_times.shape, text
        formula.check_names(RUNS)


class BandExpressions(Typed):
    examples = ("( c2 - red ) / ( c2 + c0 ) sq", "sqrt(nir) * c1^2 − √c0 ÷ c1² =", "c0 sqrt × sq (c1 ** 2)")
    names = ("red", "c1", "nir")

    def check(self, text):
        tree = notation.parse(text, self.names)
        assert notation.as_numpy(tree) and notation.as_latex(tree, self.names)  # noqa: PT018
        for written in notation.as_text(tree, self.names), notation.as_readable(tree, self.names):
            if len(written) < notation.MOST_TYPED_TOKENS:
                try:
                    assert notation.parse(written, self.names) == tree, (text, written)
                except InputError as error:
                    raise AssertionError((text, written)) from error


class EpisodeFilters(Typed):
    examples = ("return < 50 length >= 1,000.5 terminated", "cut off recorded dirt != 2e3 step=0")
    episodes = Episodes(
        {name: np.array([0, 1, math.nan, math.inf]) for name in ("step", "return", "length", "ended")},
        {"dirt": np.arange(4.0), "dirt piles": np.zeros(4)},
    )

    def check(self, text):
        assert set(self.episodes.matching(f"step >= 1 {text}")) <= {1, 3} or text.lstrip()[:1] in "<>=!", text


TARGETS = {
    "events": Events,
    "wandb": Wandb,
    "pickles": Pickles,
    "sacred": Sacred,
    "d3rlpy": D3rlpy,
    "scope": Scope,
    "arrays": Arrays,
    "trainer": Trainer,
    "trackio": Trackio,
    "datasets": Datasets,
    "texts": Texts,
    "listings": Listings,
    "filters": Filters,
    "formulas": Formulas,
    "bands": BandExpressions,
    "episodes": EpisodeFilters,
}
