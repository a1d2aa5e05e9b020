import pytest

from support.simple_logs import write_run

TRACEBACK = 'Traceback (most recent call last):\n  File "a.py", line 1\nValueError: <b>no luck</b>'


def top_line(page):
    return page.view.text.firstVisibleBlock().text()


@pytest.mark.slow
def test_a_long_log_is_searched_whole_and_followed(open_window, tmp_path):
    run = write_run(tmp_path / "run", {"return": [1, 2]})
    lines = [f"line {number}" for number in range(20_000)]
    lines[7] = lines[12_345] = "\x1b[31m<b>NaN</b>\x1b[0m"
    (run / "train.log").write_text("\n".join(lines) + "\n")
    driver = open_window(run)
    driver.command("run.console")
    page = driver.panel("media").console
    assert page.view.text.toPlainText().endswith("line 19999")
    assert page.view.text.blockCount() <= 1500
    assert not page.traceback.isVisible()

    driver.type(page.search, "nan")
    assert page.matches.text() == "Found in 2 lines"
    for line in 12_345, 7, 12_345:
        assert top_line(page) == f"line {page.view.top}"
        assert line - 60 < page.view.top <= line
        assert [mark.cursor.selectedText() for mark in page.view.text.extraSelections()] == ["NaN"]
        driver.press("Return")

    top = top_line(page)
    with (run / "train.log").open("a") as log:
        log.write(f"nan again\n{TRACEBACK}\n")
    driver.wait_until(lambda: page.matches.text() == "Found in 3 lines")
    assert top_line(page) == top
    assert page.traceback.isVisible()
    assert page.traceback.toPlainText() == TRACEBACK
    driver.click(page.follow)
    assert page.view.text.toPlainText().endswith(TRACEBACK)
    page.view.text.setFocus()
    driver.press("Home")
    assert (top_line(page), page.follow.isChecked()) == ("line 0", False)


@pytest.mark.slow
def test_each_run_has_its_own_log_or_is_told_of_none(open_window, tmp_path):
    for name in "a", "b":
        write_run(tmp_path / name, {"return": [1, 2]})
    (tmp_path / "slurm-1234.out").write_text(f"Logging to {tmp_path / 'b'}\n")
    driver = open_window(tmp_path)
    driver.command("run.console")
    page = driver.panel("media").console
    driver.workspace.selection.make_current(driver.run_named("b").id)
    driver.settle()
    assert "but it mentions" in page.caption.text()
    driver.workspace.selection.make_current(driver.run_named("a").id)
    driver.settle()
    assert not page.view.isVisible()
    assert page.placeholder.label.text().startswith("No console output was found for a.")
