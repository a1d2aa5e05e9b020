"""Writes Markdown that a code host shows as it is meant."""

import re


def document(title, *blocks):
    notice = "<!-- Written by `make docs`. Change the source, not this file. -->\n<!-- fmt:off -->"
    return "\n\n".join(filter(None, [f"# {title}", notice, *blocks])) + "\n"


def table(headings, rows):
    """Nothing where there are no rows."""
    lines = ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in [headings, *rows]]
    return "\n".join([lines[0], "|---" * len(headings) + "|", *lines[1:]]) if lines[1:] else ""


def code(text):
    return f"`{text}`" if text else ""


def escaped(text):
    """Outside backticks, signs that Markdown would take for markup stay signs."""
    return re.sub(r"`[^`]*`|([*<\[])", lambda found: "\\" + found[1] if found[1] else found[0], text)


def anchor(heading):
    """As GitHub makes it."""
    return re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")


def link(heading, text=None):
    return f"[{text or heading}](#{anchor(heading)})"
