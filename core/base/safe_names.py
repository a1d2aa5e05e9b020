"""File names made from users' text."""

import re
import unicodedata

LONGEST_NAME_BYTES = 150

_UNSAFE_IN_NAMES = re.compile(r'[<>:"/\\|?*\x00-\x1f\x7f\ud800-\udfff]+')
_DEVICE_NAME = re.compile(r"(con|prn|aux|nul|com[0-9]|lpt[0-9]) *(\.|$)", re.IGNORECASE)


def safe_file_name(text: str) -> str:
    """One visible file name that every system takes, as close to the text as it can be. Add the suffix after."""
    name = _UNSAFE_IN_NAMES.sub("_", unicodedata.normalize("NFC", text)).lstrip(" .-")
    name = name.encode()[:LONGEST_NAME_BYTES].decode(errors="ignore").rstrip(" .")
    return f"_{name}" if _DEVICE_NAME.match(name) else name or "untitled"
