"""Moving the training cursor from the keyboard, and aligning marks that the run cannot place."""

import math
from collections.abc import Iterator
from functools import partial

from ....core.analysis.curves.axes import UNIT_NAMES
from ....core.base.errors import InputError
from ....core.episodes.kinds import Playable
from ....core.ingest.placing.factors import unplaced
from ....core.runs import Checkpoint
from ....core.workspace.cursor import MarkKind
from ...shell.commands import Command, Menu, MenuTarget, Need
from ...shell.context import Shell
from ...shell.needs import current_run
from ...widgets.dialogs import TextPrompt, show_dialog

_NOUNS: dict[MarkKind, str] = {"videos": "episode", "checkpoints": "checkpoint"}


def cursor_commands(shell: Shell) -> Iterator[Command]:
    workspace = shell.workspace

    def has(kind: MarkKind) -> list[Need]:
        some = Need(lambda: getattr(workspace.current, kind), f"Choose a run that has {_NOUNS[kind]}s")
        return [current_run(workspace), some]

    shown = Need(lambda: (run := workspace.current) and workspace.episodes.mark(run), "Choose a run that has episodes")
    for (kind, noun), modifiers in zip(_NOUNS.items(), ("Alt", "Alt+Shift"), strict=True):
        for word, direction, side in ("previous", -1, "left"), ("next", 1, "right"):
            yield Command(
                f"cursor.{word}_{noun}",
                f"{word.title()} {noun}",
                partial(_step, shell, kind, direction),
                Menu.CURVES,
                (f"{modifiers}+{side.title()}",),
                side,
                [current_run(workspace), shown] if kind == "videos" else has(kind),
            )
    yield Command(
        "cursor.latest",
        "Keep the cursor at the latest step",
        lambda: workspace.cursor.move(None),
        Menu.CURVES,
        ("Alt+End",),
        "last",
    )
    for kind, noun in _NOUNS.items():
        yield Command(
            f"align.{kind}",
            f"Align {noun}s…",
            partial(_ask_for_factor, shell, kind),
            Menu.RUNS,
            needs=has(kind),
            subjects=(MenuTarget.RUN,),
        )


def _step(shell: Shell, kind: MarkKind, direction: int) -> None:
    workspace, cursor = shell.workspace, shell.workspace.cursor
    if (run := workspace.current) is None:
        return
    item: Playable | Checkpoint | None = None
    if kind == "videos":
        item = workspace.episodes.neighbour(run, direction)
    elif mark := cursor.checkpoint(run):
        item = run.checkpoints[min(max(run.checkpoints.index(mark.item) + direction, 0), len(run.checkpoints) - 1)]
    if item:
        workspace.selection.make_current(run.id)
        cursor.choose(run, item)
    else:
        shell.notify(f"There is no {'later' if direction > 0 else 'earlier'} {_NOUNS[kind]}")


def _ask_for_factor(shell: Shell, kind: MarkKind) -> None:
    run, cursor = shell.workspace.current, shell.workspace.cursor
    if run is None:
        return
    # A run that evidence places is only overruled when it is asked for by itself.
    runs = cursor.in_need_of_factor(dict.fromkeys([run, *shell.workspace.compared]), kind)
    runs = runs if run in runs else [run]
    items = [item for each in runs for item in unplaced(getattr(each, kind)) or getattr(each, kind)]
    steps = [item.step for item in items if item.step is not None]
    whose = run.name if len(runs) == 1 else f"the {len(runs):,} selected runs that have unaligned ones"
    numbered = f" They are numbered from {min(steps):,} to {max(steps):,}." if steps else ""
    prompt = (
        f"How many {UNIT_NAMES[cursor.unit_for(run)]} on the curves is one step in the numbers of the "
        f"{_NOUNS[kind]}s of {whose}?{numbered}\n\n"
        "Give 1 if they count the same. Leave it empty to take the answer back."
    )

    def take(text: str) -> None:
        try:
            factor = float(text) if text else None
        except ValueError:
            factor = math.nan
        if factor is not None and not 0 < factor < math.inf:
            raise InputError(f"Give a number above 0, not {text}")
        for each in runs:
            cursor.set_factor(each, kind, factor)

    known = cursor.factor(run, kind)
    show_dialog(TextPrompt(shell.window, f"Align {_NOUNS[kind]}s", prompt, f"{known or 1:.12g}", take))
