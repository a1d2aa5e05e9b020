"""The painted curves, kept for the repaints that hovering causes. However many there are, no frame waits long."""

import time
from collections.abc import Sequence

from PySide6.QtGui import QImage

from ...shell.theme import small_font
from .column_bars import ColumnBarPainter, TransposedImage
from .lines import LinePainter, Trace, strokes
from .projection import Projection

PAINT_BUDGETS_S = 0.015, 0.045
"""For a small plot, of which many share a frame, and for a large one."""
PAINT_BUDGET_S_A_PIXEL = 1e-7
THRONG = 300
"""With more curves, the first frame only begins, since all plots may share it. Smooth edges would not show."""
THRONG_BUDGETS_S = 0.002, 0.025
"""For its first frame, and for the others, which it has to itself."""


class _Picture:
    def __init__(self, traces: Sequence[Trace], projection: Projection, ratio: float) -> None:
        self.traces, self.projection, self.ratio = traces, projection, ratio
        self._transposed: TransposedImage | None = TransposedImage(projection.area, ratio)
        """Until the picture is finished."""
        self.image = QImage()
        self._strokes = strokes(traces)

    @property
    def finished(self) -> bool:
        return self._transposed is None

    def paint_on(self) -> None:
        if not (transposed := self._transposed):
            return
        area, (least_s, most_s) = self.projection.area, PAINT_BUDGETS_S
        budget_s = min(max(area.width() * area.height() * PAINT_BUDGET_S_A_PIXEL, least_s), most_s)
        is_throng = len(self.traces) > THRONG
        deadline = time.monotonic() + (THRONG_BUDGETS_S[not self.image.isNull()] if is_throng else budget_s)
        with transposed.painter() as painter:
            painter.setFont(small_font(painter.font()))
            shading = ColumnBarPainter(transposed, painter, self.projection.pixel_y)
            lines = LinePainter(painter, self.projection, shading=shading, smooth_edges=not is_throng)
            is_cut_off = False
            for stroke in self._strokes:
                stroke(lines)
                if is_cut_off := time.monotonic() > deadline:
                    break
            shading.flush()
        self.image = transposed.upright()
        self._transposed = transposed if is_cut_off else None


class Canvas:
    def __init__(self) -> None:
        self.unfinished = False
        self._shown: _Picture | None = None
        self._draft: _Picture | None = None

    def image(self, traces: Sequence[Trace], projection: Projection, ratio: float) -> QImage:
        """Paints on for a moment. Until it is done, it gives the last whole picture if that fits, else the draft."""

        def fits(picture: _Picture) -> bool:
            return (picture.projection, picture.ratio) == (projection, ratio)

        draft = self._draft
        if draft and draft.traces is not traces and draft.traces == traces:
            draft.traces = traces
        # New points wait for the draft in hand, or a crowded live plot would never be finished.
        if not (draft and fits(draft) and (draft.traces is traces or not draft.finished)):
            draft = self._draft = _Picture(traces, projection, ratio)
        draft.paint_on()
        if draft.finished or not (self._shown and fits(self._shown)):
            self._shown = draft
        self.unfinished = not (draft.finished and draft.traces is traces)
        return self._shown.image
