"""Makes the pages in docs/reference from the docstrings, the parsers and the command table. `make docs` writes them."""

from pathlib import Path

FOLDER = Path(__file__).parents[3] / "docs/reference"
