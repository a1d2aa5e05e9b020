import pytest

import rollscope as rs
from rollscope.core.episodes.bookmarks import set_bookmark
from rollscope.core.recording.run_folder import RunWriter
from rollscope.gui.panels.episodes.search import SHARE_TAG, TextQuery
from support.clips import numbered_frames
from support.episodes import numbered_signals
from support.texts import log_hacking

pytestmark = pytest.mark.slow


@pytest.fixture
def driver(open_window, tmp_path):
    with rs.get_logger("tensorboard", tmp_path / "logs", "run") as logger:
        log_hacking(logger)
    return open_window(tmp_path / "logs")


def shown(driver):
    episode = driver.window.panels["replay"].text.shown.conversation.episode
    return episode.step, episode.episode_return


def test_a_click_on_the_curve_opens_that_steps_text_group_and_prompt(driver):
    replay, playhead = driver.window.panels["replay"], driver.workspace.playhead
    graph = driver.plot("reward")
    driver.click(graph, driver.point_on(graph, 1, 0.55))
    assert shown(driver) == (1, 0.5)
    assert "<b>It</b> works" in replay.text.card.turns.toPlainText()
    assert (playhead.frame, playhead.count) == (1, 4)
    driver.command("replay.forward")
    assert playhead.frame == 2

    set_bookmark(driver.workspace.current.id, replay.text.shown.conversation.episode, 3, "here")
    driver.command("cursor.next_episode")
    assert (shown(driver), replay.mark_commands.notes) == ((1, 1), {})
    driver.command("cursor.previous_episode")
    assert replay.mark_commands.notes == {3: "here"}

    driver.command("text.group")
    columns = driver.window.panels["side_by_side"].texts
    assert [each.conversation.episode.episode_return for each in columns.columns] == [0.5, 0.25, 0]
    driver.command("text.follow")
    assert [each.title for each in columns.columns] == ["Step 1", "Step 2", "Step 3", "Step 4"]
    for _ in range(2):
        driver.command("side_by_side.add")
        driver.command("text.later")
    assert shown(driver) == (3, 2)
    assert [each.title for each in columns.columns] == ["run · step 1", "run · step 2"]


def test_a_search_filters_the_table_and_its_curve_leads_to_a_match(driver):
    panel = driver.panel("episodes")
    assert panel.caption.text() == "20 episodes; no spread in 5 of 8 groups; at least 4 cut off · run"
    for pattern, caption in ("exit(", "This is no regular expression"), ("exit", "6 of 20 episodes"):
        panel.search.field.setText(pattern)
        panel.search.apply()
        driver.settle()
        assert panel.caption.text().startswith(caption)
    graph = driver.plot(SHARE_TAG, "episodes")
    driver.click(graph, driver.point_on(graph, 2, 0.2))
    assert shown(driver) == (2, 2)
    assert "Matches the search" in [mark.text for mark in driver.workspace.frame_marks.marks]


def test_the_replay_goes_between_texts_an_environments_text_and_pictures(open_window, tmp_path):
    with rs.get_logger("csv", tmp_path / "logs", "words") as logger:
        log_hacking(logger, [1])
    screens = numbered_signals(2)
    screens.details["texts"] = [[("screen", f"\x1b[41mboard {frame}")] for frame in range(3)]
    for name, signals in ("board", screens), ("pictures", numbered_signals(2)):
        writer = RunWriter.create(tmp_path / "logs" / name)
        writer.log_video("eval", numbered_frames(3), 1, 30, signals)
        writer.close()
    driver = open_window(tmp_path / "logs")
    replay, ids = driver.window.panels["replay"], {run.name: run.id for run in driver.workspace.runs.values()}
    for name, last in ("words", 3), ("pictures", 2), ("words", 3), ("board", 2):
        driver.workspace.selection.make_current(ids[name])
        driver.settle()
        driver.command("replay.last")
        views = replay.screen_view, replay.text.card, replay.text.group
        assert [view.isVisible() for view in views] == [name == "pictures", name != "pictures", name == "words"]
        assert driver.workspace.playhead.frame == last
    assert replay.text.card.turns.toPlainText().split() == ["screen", "board", "2"]


def test_the_search_is_saved_with_the_view(driver, tmp_path):
    panel = driver.panel("episodes")
    panel.search.restore(TextQuery("hard", "prompts"))
    driver.command("views.save")
    driver.answer_file_dialog(tmp_path / "hacks")
    panel.search.restore(TextQuery())
    driver.drop(next(tmp_path.glob("hacks.*")))
    driver.wait_until(lambda: panel.caption.text().startswith("12 of 20 episodes"))
    assert (panel.search.field.text(), panel.search.within.value) == ("hard", "prompts")
