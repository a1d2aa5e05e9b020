"""List each run's episodes: those of its training, and its recorded ones."""

import argparse

from ..base.numbers import counted, number_text
from ..replay.python_api import ListedEpisode, episodes
from .reading import read_logs
from .terminal import add_plugin_argument, log_path, print_json


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", type=log_path, metavar="PATH", help="a folder or file of logs")
    parser.add_argument(
        "--superseded", action="store_true", help="also list, after the others, those that a resume went back over"
    )
    add_plugin_argument(parser)
    parser.add_argument("--json", action="store_true", help="print the episodes as JSON")


def run(arguments: argparse.Namespace) -> None:
    runs = read_logs(arguments.paths, arguments.plugins, None)
    listed = [(each.name, episodes(each, superseded=arguments.superseded)) for each in runs]
    if arguments.json:
        print_json({"episodes": [_entry(name, episode) for name, found in listed for episode in found]})
        return
    for name, found in listed:
        print(f"{name}: {counted(len(found), 'episode')}")
        if found:
            print(_line("index", "tag", "step", "length", "return", "playable"))
        for episode in found:
            numbers = (f"{each:,}" if each is not None else "-" for each in (episode.step, episode.length))
            episode_return = "-" if episode.episode_return is None else number_text(episode.episode_return)
            state = ("yes" if episode.playable else "no") + ", superseded" * episode.superseded
            print(_line(str(episode.index), episode.tag or "-", *numbers, episode_return, state))
    if not listed:
        print("No runs were found.")


def _line(*cells: str) -> str:
    return "{:>8}  {:<10} {:>12} {:>8} {:>12}  {}".format(*cells)


def _entry(run_name: str, episode: ListedEpisode) -> dict[str, object]:
    return {
        "run": run_name,
        "index": episode.index,
        "tag": episode.tag,
        "step": episode.step,
        "length": episode.length,
        "return": episode.episode_return,
        "playable": episode.playable,
    } | ({"superseded": True} if episode.superseded else {})
