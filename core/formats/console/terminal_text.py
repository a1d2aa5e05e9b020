"""Printed bytes as the lines that a terminal would be left showing."""

import re

_ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]*[0-~])")
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\x85\u2028\u2029\ufeff\ufdd0\ufdd1]")
_PLAIN_BYTES = bytes(range(0x20, 0x7F)) + b"\t\n"


def shown_text(data: bytes) -> str:
    """Without colours, and with only the last state of each progress bar. Every line feed stays."""
    text = data.decode(errors="replace")
    if not data.translate(None, _PLAIN_BYTES):  # many times quicker than the patterns
        return text
    text = _CONTROL.sub("", _ESCAPE.sub("", text)).replace("\r\n", "\n")
    return "\n".join(map(_last_state, text.split("\n"))) if "\r" in text else text


def _last_state(line: str) -> str:
    return line.rstrip("\r").rpartition("\r")[2]
