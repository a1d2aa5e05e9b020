"""List each run's episodes: those of its training, and its recorded ones."""

import argparse
import re
import sys
import textwrap
import warnings
from dataclasses import asdict

from ..base.numbers import counted, number_text
from ..replay.episode_list import ListedEpisode
from ..replay.python_api import episodes
from .reading import read_logs
from .terminal import add_plugin_argument, log_path, print_json

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
"""A terminal would obey them."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", type=log_path, metavar="PATH", help="a folder or file of logs")
    parser.add_argument(
        "--superseded", action="store_true", help="also list, after the others, those that a resume went back over"
    )
    parser.add_argument(
        "--search", metavar="PATTERN", help="only the text episodes whose answer matches this regular expression"
    )
    parser.add_argument("--text", action="store_true", help="also print the turns of text episodes")
    add_plugin_argument(parser)
    parser.add_argument("--json", action="store_true", help="print the episodes as JSON")


def run(arguments: argparse.Namespace) -> None:
    runs = read_logs(arguments.paths, arguments.plugins, None)
    with warnings.catch_warnings(record=True, action="always", category=UserWarning) as warned:
        lists = [(each.name, episodes(each, superseded=arguments.superseded)) for each in runs]
    listed = [
        (name, list(every) if arguments.search is None else every.search(arguments.search)) for name, every in lists
    ]
    problems = (episode.problem for _, found in listed for episode in found if episode.problem)
    for problem in dict.fromkeys([*(str(each.message) for each in warned), *problems]):
        print(f"Warning: {problem}", file=sys.stderr)
    if arguments.json:
        print_json({"episodes": [_entry(name, episode, arguments.text) for name, found in listed for episode in found]})
        return
    for name, found in listed:
        print(f"{name}: {counted(len(found), 'episode')}")
        if found:
            print(_line("index", "tag", "step", "length", "return", "playable"))
        for episode in found:
            numbers = (f"{each:,}" if each is not None else "-" for each in (episode.step, episode.length))
            episode_return = "-" if episode.episode_return is None else number_text(episode.episode_return)
            state = ("yes" if episode.playable else "no") + ", superseded" * episode.superseded
            state += f", marked {episode.mark}" * bool(episode.mark)
            print(_line(str(episode.index), episode.tag or "-", *numbers, episode_return, state))
            for turn in episode.turns if arguments.text else ():
                print(textwrap.indent(_CONTROLS.sub("\ufffd", f"{turn.role}: {turn.text}"), " " * 10))
    if not listed:
        print("No runs were found.")


def _line(*cells: str) -> str:
    return "{:>8}  {:<10} {:>12} {:>8} {:>12}  {}".format(*cells)


def _entry(run_name: str, episode: ListedEpisode, with_text: bool) -> dict[str, object]:
    rare = {
        "superseded": episode.superseded or None,
        "number": episode.number,
        "mark": episode.mark,
        "problem": episode.problem or None,
        "turns": (list(map(asdict, episode.turns)) or None) if with_text else None,
    }
    return {
        "run": run_name,
        "index": episode.index,
        "tag": episode.tag,
        "step": episode.step,
        "length": episode.length,
        "return": episode.episode_return,
        "playable": episode.playable,
    } | {key: value for key, value in rare.items() if value is not None}
