"""Printed bytes as the lines that a terminal would be left showing."""

import re

_ESCAPE = re.compile(rb"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]*[0-~])")
_CONTROLS = bytes(code for code in (*range(0x20), 0x7F) if code not in b"\t\n\r")
_OTHER_LINE_ENDS = "\u2028\u2029\ufdd0\ufdd1"
"""A text widget would break the line at these."""


def shown_text(data: bytes) -> str:
    """Without colours, and with only the last state of each progress bar. Every line feed stays."""
    text = _without_codes(data).decode("utf-8-sig", "replace").replace("\r\n", "\n")
    for character in _OTHER_LINE_ENDS:
        text = text.replace(character, "\ufffd")
    return "\n".join(map(_last_state, text.split("\n"))) if "\r" in text else text


def may_show(data: bytes, lowered: str) -> bool:
    """Rules out most of a log many times quicker than looking in its `shown_text`."""
    return not lowered.isascii() or lowered.encode() in _without_codes(data).lower()


def _without_codes(data: bytes) -> bytes:
    return _ESCAPE.sub(b"", data).translate(None, _CONTROLS)


def _last_state(line: str) -> str:
    return line.rstrip("\r").rpartition("\r")[2]
