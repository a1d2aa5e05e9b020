"""What one source has said about one run."""

from dataclasses import fields

from ..formats.reader import RunKey, Update
from ..runs import SeriesBuffer

_BESIDE_SERIES = [field.name for field in fields(Update) if field.name not in ("run", "series")]


class Part:
    def __init__(self, key: RunKey) -> None:
        self.buffers: dict[str, SeriesBuffer] = {}
        self.said = Update(key)
        """Everything but the series, summed over the updates so far."""

    def apply(self, update: Update) -> None:
        for series in filter(len, update.series):
            if series.tag in self.buffers:
                self.buffers[series.tag].extend(series)
            else:
                self.buffers[series.tag] = SeriesBuffer(series)
        for name in _BESIDE_SERIES:
            news = getattr(update, name)
            if isinstance(news, list):
                getattr(self.said, name).extend(news)
            elif isinstance(news, dict):
                getattr(self.said, name).update(news)
            elif news is not None:
                setattr(self.said, name, news)
