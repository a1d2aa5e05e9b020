import pytest

from rollscope.core.episodes.playback import Playhead


def playhead_of(durations):
    playhead = Playhead()
    playhead.load(durations)
    return playhead


def frames_after(playhead, *waits):
    return [playhead.advance(seconds) or playhead.frame for seconds in waits]


def test_each_frame_is_shown_for_its_own_duration_in_both_directions():
    playhead = playhead_of([1, 4, 1, 2])
    playhead.play()
    assert frames_after(playhead, *[1] * 9) == [1, 1, 1, 1, 2, 3, 3, 3, 3]
    assert not playhead.playing
    playhead.play(-1)
    assert frames_after(playhead, *[1] * 9) == [3, 2, 1, 1, 1, 1, 0, 0, 0]
    assert not playhead.playing


def test_speed_scales_time_and_a_late_tick_skips_frames():
    playhead = playhead_of([1] * 100)
    playhead.set_speed(4)
    playhead.play()
    assert playhead.seconds_to_next_frame == 0.25
    assert frames_after(playhead, 0.25, 10) == [1, 41]


@pytest.mark.parametrize(("heading", "expected"), [(1, [4, 5, 3, 4]), (-1, [4, 3, 5, 4])])
def test_a_loop_includes_both_its_ends(heading, expected):
    playhead = playhead_of([1] * 10)
    playhead.mark(5, 3)
    playhead.play(heading)
    assert frames_after(playhead, 1.5, 1, 1, 1) == expected


def test_a_mark_past_the_other_end_opens_that_end():
    playhead = playhead_of([1] * 10)
    playhead.mark(2, 4)
    playhead.seek(7)
    playhead.mark_start()
    assert playhead.span == range(7, 10)
    playhead.seek(1)
    playhead.mark_end()
    assert playhead.span == range(2)


def test_playing_from_the_end_begins_again_and_seeking_stays_inside():
    playhead = playhead_of([1] * 5)
    playhead.seek(99)
    assert playhead.frame == 4
    playhead.toggle()
    assert (playhead.frame, playhead.playing) == (0, True)
    playhead.step(-3)
    assert (playhead.frame, playhead.playing) == (0, False)


def test_shuttling_speeds_up_one_way_and_starts_slowly_the_other():
    playhead = playhead_of([1] * 5)
    for _ in range(3):
        playhead.shuttle(1)
    assert playhead.speed == 4
    playhead.shuttle(-1)
    assert (playhead.speed, playhead.heading) == (1, -1)


def test_a_quiet_advance_is_told_only_to_the_picture_unless_it_ends_the_clip():
    playhead, told = playhead_of([0.1] * 3), []
    playhead.play()
    playhead.changed.connect(lambda: told.append(("changed", playhead.frame)))
    playhead.stepped.connect(lambda: told.append(("stepped", playhead.frame)))
    playhead.advance(0.15, quietly=True)
    playhead.advance(1, quietly=True)
    assert told == [("stepped", 1), ("changed", 2)]


def test_the_upcoming_frames_are_those_that_playing_reaches():
    playhead = playhead_of([1] * 9)
    playhead.mark(2, 5)
    playhead.seek(4)
    assert playhead.upcoming(3) == []
    playhead.play()
    assert playhead.upcoming(8) == [5, 2, 3]
    assert frames_after(playhead, 1, 1.5) == [5, 2]
    playhead.set_looping(False)
    assert playhead.upcoming(8) == [3, 4, 5, 6, 7, 8]
    playhead.set_speed(2)
    assert playhead.upcoming(8) == []
