"""Runs the manual's examples.

A page runs from top to bottom in one fresh process, in an empty folder. Its `python` blocks form one script, except
that a block which begins with a file name in a comment is saved as that file. Of its `sh` blocks, the lines that call
one of Rollscope's commands are run.
"""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[2] / "docs"
PAGES = [
    "extending",
    "log-from-your-own-code",
    "reference/factory",
    "your-own-environment",
    "your-own-model",
    "your-own-trainable",
]

BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
FILE_NAME = re.compile(r"# (\w+\.py)\n")
COMMAND = re.compile(r"rollscope [a-z]+(-[a-z]+)? ")
"""`rollscope PATH` opens the window, and has nothing after the path."""


def steps_of(page):
    for language, code in BLOCK.findall(page):
        if language == "sh":
            for line in code.replace("\\\n", " ").splitlines():
                words = shlex.split(line, comments=True) if line.startswith("rollscope ") else []
                if COMMAND.match(" ".join(words)):
                    command = [sys.executable, str(DOCS.parent / "main.py"), *words[1:]]
                    yield f"__import__('subprocess').run({command!r}, check=True)"
        elif named := FILE_NAME.match(code):
            yield f"__import__('pathlib').Path({named[1]!r}).write_text({code!r}, 'utf-8')"
            yield "__import__('importlib').invalidate_caches()"
        else:
            yield code


def run_page(page, folder):
    steps = list(steps_of(page))
    assert steps, "the page has nothing to run"
    (folder / "example.py").write_text("\n".join(steps), "utf-8")
    return subprocess.run([sys.executable, "example.py"], cwd=folder, capture_output=True, text=True, check=False)


@pytest.mark.slow
@pytest.mark.parametrize("name", PAGES)
def test_the_page_runs(name, tmp_path):
    result = run_page((DOCS / f"{name}.md").read_text("utf-8"), tmp_path)
    assert result.returncode == 0, result.stderr


def test_a_failing_command_fails_its_page(tmp_path):
    page = "```python\n# mine.py\nprint('saved')\n```\n```python\nimport mine\n```\n```sh\nrollscope inspect no\n```"
    result = run_page(page, tmp_path)
    assert (result.returncode, result.stdout) == (1, "saved\n")
