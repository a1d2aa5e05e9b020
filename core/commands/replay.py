"""Write one of a run's episodes as a video. A training episode is played again, and checked against the original."""

import argparse
import sys
from contextlib import closing
from pathlib import Path

from ..base.errors import InputError
from ..base.numbers import counted, number_text
from ..episodes.episode import open_episode
from ..formats.video.writing import export_frames
from ..replay.episode_list import source_of
from ..replay.origin import EnvOrigin
from ..replay.python_api import episodes
from ..replay.repeating import Repetition
from ..runs import Video
from ..training.jobs.trust import Consent
from .reading import read_logs
from .terminal import log_path, print_json, progress_bar
from .training import add_code_arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", type=log_path, metavar="RUN", help="the folder of one run")
    parser.add_argument(
        "--episode", type=int, required=True, metavar="INDEX", help="its index, as rollscope episodes lists it"
    )
    parser.add_argument("--out", type=Path, required=True, metavar="FILE.mp4", help="the video to write; mp4 or GIF")
    add_code_arguments(parser, trust=True)
    parser.add_argument("--json", action="store_true", help="print the return and length as JSON")


def run(arguments: argparse.Namespace) -> None:
    out = arguments.out.expanduser().resolve()
    if out.suffix.lower() not in (".mp4", ".gif") or out.is_dir():
        raise InputError(f"--out must name a file that ends in .mp4 or .gif, not {arguments.out}")
    runs = read_logs([arguments.run], arguments.plugins, out)
    lists = [found for each in runs if (found := episodes(each, superseded=True))]
    if len(lists) != 1:
        several = f"{len(lists)} runs with episodes: give the folder of one"
        raise InputError(f"{arguments.run} holds {several if lists else 'no episodes'}")
    if not 0 <= arguments.episode < len(lists[0]):
        raise InputError(f"there is no episode {arguments.episode}: the run has 0 to {len(lists[0]) - 1}")
    listed = lists[0][arguments.episode]
    with progress_bar("Playing", " episodes") as progress:
        if isinstance(source := source_of(listed), Video):
            with closing(open_episode(source)) as episode:
                if source.dataset_format and episode.signals_problem:
                    print(f"Warning: {episode.signals_problem}", file=sys.stderr)
                export_frames(episode.frames, range(len(episode.frames)), out, progress)
                episode_return, length = listed.episode_return, len(episode.frames) - 1
        else:
            origin = EnvOrigin.of(source.file, Consent(tuple(arguments.plugins), arguments.trust))
            played = Repetition(source, origin, out, portable=True).run(progress)
            episode_return, length = played.episode_return, played.length
            for warning in played.warnings:
                print(f"Warning: {warning}", file=sys.stderr)
    if arguments.json:
        print_json({"return": episode_return, "length": length})
    else:
        earned = "" if episode_return is None else f"return {number_text(episode_return)} in "
        print(f"Episode {listed.index}: {earned}{counted(length, 'step')}, written to {out}")
