"""The figures that the user has set up, from the open runs or from a saved view."""

import time
from collections.abc import Sequence

from msgspec import Struct, ValidationError, field

from ...analysis.curves.preparing import Bands
from ...analysis.figures.plots import FigureRuns, SavedFigure
from ...base.errors import InputError, UnreadableError
from ...base.saved_state import from_json_values
from ...remote.address import address_of, shown_path
from ...remote.size_limit import read_record
from ...runs import Run
from ...runs.distinct_names import with_distinct_names
from ..annotations import AnnotationStore
from ..grouping import GroupingState
from ..open_runs import SharedState
from ..views import SavedView
from ..workspace import Workspace

POLL_S = 0.02


class _CurvesSection(Struct):
    figures: dict[str, SavedFigure] = {}


class _CompareSection(Struct):
    grouping: GroupingState = field(default_factory=GroupingState)


class _FigureSections(SharedState, kw_only=True):
    """What figures need of a view."""

    curves: _CurvesSection = field(default_factory=_CurvesSection, name="panel.curves")
    compare: _CompareSection = field(default_factory=_CompareSection, name="panel.compare")


def shown_runs(workspace: Workspace, palette: Sequence[str] = ()) -> FigureRuns:
    runs, grouping, names = workspace.shown, workspace.grouping, workspace.names
    return FigureRuns(
        runs,
        {run.id: run.name for run in with_distinct_names(map(workspace.as_read, workspace.runs.values()))},
        {run.id: names.of(run) for run in runs},
        dict(workspace.colours.in_use),
        {group.name: names.of_group(group.name) for group in grouping.groups},
        Bands(grouping.groups, grouping.name_of, grouping.centre, grouping.band, None),
        grouping.on,
        palette,
    )


def figures_in(view: SavedView) -> dict[str, SavedFigure]:
    """Those of curve plots, by name."""
    return {name: figure for name, figure in _sections(view, ()).curves.figures.items() if figure.plots}


def open_view(view: SavedView, workspace: Workspace) -> None:
    """Reads its folders, and shows and groups their runs as it says. It refuses to go on without one of them."""
    for folder in view.folders:
        if (address := address_of(folder)) and not read_record(address):
            raise InputError(f"{view.file} names the remote folder {address}. Open that once, to allow connecting")
        if not (address or folder.exists()):
            raise InputError(f"{view.file}: {folder} is not there. Move a view together with its logs")
    workspace.open(view.folders)
    _wait_for(workspace)
    runs = list(map(workspace.as_read, workspace.runs.values()))
    if lost := [path for (path, _), run in zip(view.runs, view.find(runs), strict=True) if not run]:
        raise InputError(f"{view.file}: its run {shown_path(lost[0])} was not found. Open the view and save it again")
    sections = _sections(view, runs)
    workspace.take_annotations(AnnotationStore().sync())
    workspace.restore_shared(sections)
    workspace.grouping.restore(sections.compare.grouping)
    _wait_for(workspace)


def _sections(view: SavedView, runs: Sequence[Run]) -> _FigureSections:
    try:
        return from_json_values(view.sections(runs), _FigureSections)
    except ValidationError as error:
        raise UnreadableError(f"{view.file}: the view is damaged ({error})") from None


def _wait_for(workspace: Workspace) -> None:
    while workspace.busy:
        time.sleep(POLL_S)
        workspace.catch_up()
    workspace.catch_up()
