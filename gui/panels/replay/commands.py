"""The keys of a video editor."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from ....core.episodes.playback import Playhead
from ...shell.commands import Command, Menu, Need

JUMP_FRAMES = 10


def replay_command(
    needs: Sequence[Need],
    section: str,
    name: str,
    title: str,
    run: Callable[[], object],
    *keys: str,
    icon: str = "",
) -> Command:
    return Command(f"replay.{name}", title, run, Menu.REPLAY, keys, icon, needs, section=section)


def playhead_commands(playhead: Playhead, needs: Sequence[Need]) -> Iterator[Command]:
    """All but the one that plays, which may have to ask for a replay first."""

    def stop() -> None:
        playhead.pause()
        playhead.set_speed(min(playhead.speed, 1.0))

    command = partial(replay_command, needs, "play")
    yield command("reverse", "Play backwards, then faster", lambda: playhead.shuttle(-1), "J")
    yield command("stop", "Pause", stop, "K")
    yield command("shuttle", "Play forwards, then faster", lambda: playhead.shuttle(1), "L")
    yield command("slower", "Slower", lambda: playhead.change_speed(-1), "[")
    yield command("faster", "Faster", lambda: playhead.change_speed(1), "]")

    command = partial(replay_command, needs, "step")
    yield command("back", "Previous frame", lambda: playhead.step(-1), "Left", ",", icon="frame-back")
    yield command("forward", "Next frame", lambda: playhead.step(1), "Right", ".", icon="frame-forward")
    yield command("leap_back", f"Back {JUMP_FRAMES} frames", lambda: playhead.step(-JUMP_FRAMES), "Shift+Left")
    yield command("leap_forward", f"Forward {JUMP_FRAMES} frames", lambda: playhead.step(JUMP_FRAMES), "Shift+Right")
    yield command("first", "First frame", lambda: playhead.seek(0), "Home", icon="first")
    yield command("last", "Last frame", lambda: playhead.seek(playhead.count - 1), "End", icon="last")

    command = partial(replay_command, needs, "loop")
    yield command("mark_start", "Start the range here", playhead.mark_start, "I")
    yield command("mark_end", "End the range here", playhead.mark_end, "O")
    has_range = Need(lambda: playhead.marked, "Mark a range with I and O first")
    yield replay_command([*needs, has_range], "loop", "unmark", "Clear the range", playhead.unmark, "X")
    yield Command(
        "replay.loop",
        "Loop",
        lambda: playhead.set_looping(not playhead.looping),
        Menu.REPLAY,
        ("R",),
        "loop",
        needs,
        lambda: playhead.looping,
        section="loop",
    )
