"""W&B's export of its runs table: a row for each run, in which config and summary are not told apart."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from ...runs import Series, Status, StepUnit
from ...runs.tags import return_rank
from ..configs.parsing import literal_or_text
from ..tables.numbers import read_cell
from ..wandb.rows import STEP
from ..wandb.timeline import ENV_STEP_TAGS
from .wandb_charts import numbered

NAME = "Name"
OWN_COLUMNS = frozenset(
    {NAME, "State", "Notes", "User", "Tags", "Created", "Updated", "End Time", "Runtime", "Sweep", "ID", "Group"}
    | {"Job Type", "Hostname", "Description", "Commit", "GitHub", "GPU Count", "GPU Type", "Agent"}
)
SUMMARY_PREFIX = "summary/"
_WORDS = {"true": True, "false": False, "null": None}
_STATUSES = {
    "finished": Status.FINISHED,
    "failed": Status.FAILED,
    "crashed": Status.INTERRUPTED,
    "killed": Status.STOPPED,
}
"""A run that was running at the export may have ended since."""


class RunRow(NamedTuple):
    name: str
    status: Status | None
    hparams: dict[str, Any]
    summary: list[Series]


def run_rows(rows: Sequence[Mapping[str, str]], charted: Collection[str], decimal: str) -> Iterator[RunRow]:
    """`charted` are the metrics that exported charts show."""
    uses: Counter[str] = Counter()
    for row in rows:
        cells = {key: text for key, text in row.items() if key and text not in ("", "-")}
        if not (name := cells.get(NAME)):
            continue
        uses[name] += 1
        texts = {key: text for key, text in cells.items() if key not in OWN_COLUMNS}
        logged = {key: read_cell(text, decimal) for key, text in texts.items() if key in charted or _is_result(key)}
        results = {key: value for key, value in logged.items() if isinstance(value, float)}
        # A setting such as `loss` may have a metric's name, but then holds a word.
        hparams = {key: _value(text, decimal) for key, text in texts.items() if key not in results and key[0] != "_"}
        hparams |= {"wandb.group": cells["Group"]} if "Group" in cells else {}
        status = _STATUSES.get(cells.get("State", "").lower())
        yield RunRow(numbered(name, uses[name]), status, hparams, list(_summary(results)))


def _value(text: str, decimal: str) -> Any:
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    value = literal_or_text(text)
    is_respelled = text == "NaN" or (decimal == "," and type(value) in (str, float) and text[-1].isdigit())
    return read_cell(text, decimal) if is_respelled else value


def _is_result(key: str) -> bool:
    """W&B joins a config's nested keys with dots, so a slash marks a metric."""
    is_metric = "/" in key or key.lower().endswith("loss") or return_rank(key) is not None
    return is_metric or key.startswith("_") or key in ENV_STEP_TAGS


def _summary(numbers: Mapping[str, float]) -> Iterator[Series]:
    """One point each, at the run's last step where the table has that."""
    axis = next((key for key in (*ENV_STEP_TAGS, STEP) if key in numbers and numbers[key].is_integer()), None)
    step, unit = numbers[axis] if axis else 0, StepUnit.ENV_STEP if axis in ENV_STEP_TAGS else StepUnit.INDEX
    for key, value in numbers.items():
        if key != axis and not key.startswith("_"):
            yield Series.of(SUMMARY_PREFIX + key, [step], [value], step_unit=unit)
