"""Logged Markdown as Qt's rich text. It names no picture, file or address, so there is nothing that Qt could load."""

from typing import Any

from PySide6.QtGui import QTextDocument

from ...shell.theme import Colours


def rich_text(markdown: str, most_characters: int) -> str:
    """Raw HTML stays text. So do pictures and links, which show where they point. A line break is kept."""
    from markdown_it import MarkdownIt

    parser: Any = MarkdownIt("js-default", {"html": False, "breaks": True})
    parser.disable(["image", "link", "autolink", "reference"])
    rest = len(markdown) - most_characters
    return str(parser.render(markdown[:most_characters])).rstrip() + f"<p>… and {rest:,} more characters</p>" * (
        rest > 0
    )


def fill_document(document: QTextDocument, html: str, colours: Colours) -> None:
    document.setDefaultStyleSheet(
        "table { border-collapse: collapse; } pre { white-space: pre-wrap; } p { margin: 4px 0; }"
        f"td, th {{ border: 1px solid {colours.border}; padding: 2px 6px; }} blockquote {{ color: {colours.muted}; }}"
    )
    document.setHtml(html)
