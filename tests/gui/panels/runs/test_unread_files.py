import shutil

import pytest
from PySide6.QtWidgets import QLabel, QPlainTextEdit, QPushButton

from support.points import write_files
from support.simple_logs import write_run


@pytest.mark.slow
def test_a_dropped_archive_shows_its_runs_and_what_was_not_read(open_window, tmp_path):
    write_run(tmp_path / "logs/seed1", {"loss": [1, 2]})
    write_files(tmp_path / "logs", {"seed1/<b>train.py": "", "old.xls": ""})
    driver = open_window()
    driver.drop(shutil.make_archive(tmp_path / "sent", "zip", tmp_path, "logs"))
    assert [trace.label for trace in driver.plot("loss").traces] == ["seed1"]

    button = driver.panel("runs").details.widget().findChild(QPushButton)
    assert button.text() == "1 file not read…"
    driver.click(button)
    assert driver.dialog().findChild(QPlainTextEdit).toPlainText().splitlines()[1:] == ["    <b>train.py"]
    driver.dialog().reject()
    driver.command("runs.unread")
    text = driver.dialog().findChild(QPlainTextEdit).toPlainText()
    assert text.startswith("Save a spreadsheet as .xlsx")
    assert "    old.xls\n" in text
    driver.dialog().reject()


@pytest.mark.slow
def test_a_folder_without_runs_says_why_where_the_curves_would_be(open_window, tmp_path):
    write_files(tmp_path / "project", {".aim/meta/CURRENT": ""})
    curves = open_window(tmp_path / "project").panel("curves")
    assert any("Aim's store" in label.text() for label in curves.findChildren(QLabel) if label.isVisible())
