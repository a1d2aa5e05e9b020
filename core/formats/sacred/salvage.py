"""The points of a damaged curve in `metrics.json`, where Sacred writes each list's items on lines of their own."""

import json
import re
from typing import Any

_LIST = re.compile(r'\n    "(steps|timestamps|values)": \[\n      (.*?)(\n    \]|\Z)', re.DOTALL)
_BETWEEN_ITEMS = re.compile(r",\n      (?=\S)")


def salvaged_curve(text: str) -> dict[str, list[Any]] | None:
    """None where steps and values can no longer be paired. A damaged item becomes None."""
    lists, is_cut = {}, False
    for name, items, ending in _LIST.findall(text):
        is_cut = not ending
        # The last item before a cut may have lost digits.
        lists[name] = list(map(_item, _BETWEEN_ITEMS.split(items)[: -1 if is_cut else None]))
    steps, values = lists.get("steps", []), lists.get("values", [])
    if not values or len(values) > len(steps) or (len(values) < len(steps) and not is_cut):
        return None
    return {name: items[: len(values)] for name, items in lists.items() if len(items) == len(steps) or items is values}


def _item(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None
