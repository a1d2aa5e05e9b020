"""Finding fonts for text in any script. matplotlib's own covers only a few, and it draws the rest as boxes."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.ft2font import FT2Font


@dataclass(frozen=True)
class FontChoice:
    fallbacks: tuple[str, ...]
    """The families to try after matplotlib's own."""
    missing: frozenset[str]
    """The characters that no installed font has."""


@lru_cache(maxsize=64)
def choose_fonts(characters: frozenset[str]) -> FontChoice:
    """Registers the fonts that it chooses with matplotlib."""
    from matplotlib.font_manager import fontManager, ttfFontProperty

    missing, fallbacks = {character for character in characters if not character.isspace()}, []
    for number, font in enumerate(_fonts()):
        if found := {character for character in missing if font.get_char_index(ord(character))}:
            missing -= found
            if number:
                fontManager.addfont(os.fsdecode(font.fname))
                fallbacks.append(ttfFontProperty(font).name)
        if not missing:
            break
    return FontChoice(tuple(fallbacks), frozenset(missing))


def _fonts() -> Iterator["FT2Font"]:
    """matplotlib's own, then the system's. Its list of those is not used, since that misses any installed later."""
    from matplotlib.font_manager import findfont, findSystemFonts
    from matplotlib.ft2font import FT2Font

    yield FT2Font(findfont("DejaVu Sans"))
    for path in sorted(findSystemFonts(), key=_preference):
        try:
            font = FT2Font(path)
        except (OSError, RuntimeError):  # such as a font of colour bitmaps
            continue
        # A "last resort" font has a box for every character.
        if font.scalable and "lastresort" not in font.family_name.lower().replace(" ", ""):
            yield font


def _preference(path: str) -> tuple[bool, bool, str]:
    name = Path(path).stem.lower()
    return any(style in name for style in ("bold", "italic", "light", "thin", "mono")), "sans" not in name, path
