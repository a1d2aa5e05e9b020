"""Every relative link and anchor in the docs leads somewhere."""

from collections import Counter
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

from support.reference.markdown import anchor

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])


@cache
def tokens_of(page):
    return MarkdownIt().enable("table").parse(page.read_text("utf-8"))


@cache
def anchors_of(page):
    tokens = tokens_of(page)
    headings = [tokens[place + 1] for place, token in enumerate(tokens) if token.type == "heading_open"]
    uses = Counter(anchor("".join(part.content for part in heading.children)) for heading in headings)
    return {f"{name}-{number}" if number else name for name, count in uses.items() for number in range(count)}


def broken_links(page):
    parts = [part for token in tokens_of(page) for part in token.children or ()]
    for address in filter(None, (part.attrGet("href") or part.attrGet("src") for part in parts)):
        url = urlsplit(address)
        if url.scheme or url.netloc:
            continue
        target = page.parent / unquote(url.path) if url.path else page
        names_heading = url.fragment and target.suffix == ".md"
        if not target.exists() or (names_heading and unquote(url.fragment) not in anchors_of(target)):
            yield address


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_links_lead_somewhere(page):
    assert list(broken_links(page)) == []


def test_broken_links_are_found(tmp_path):
    (tmp_path / "other.md").write_text("# Use `rs.load`, twice\n# Use `rs.load`, twice\n```sh\n# comment\n```\n")
    (page := tmp_path / "page.md").write_text(
        "# Top\n[a](#top) [b](other.md#use-rsload-twice-1) `[c](code.md)` [d](https://example.org/#x)\n"
        "[e](#gone) ![f](gone.png) [g](other.md#comment)\n"
    )
    assert list(broken_links(page)) == ["#gone", "gone.png", "other.md#comment"]
