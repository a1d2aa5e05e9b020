import json

import numpy as np
import pytest
from PySide6.QtWidgets import QDialogButtonBox, QMessageBox

from rollscope.core.formats.video.writing import write_video
from rollscope.core.remote.address import parse_address, store_folder
from rollscope.core.remote.fetching import unfetched
from rollscope.gui.widgets.dialogs import TextPrompt
from rollscope.gui.window.remote import SshQuestionDialog
from support.simple_logs import write_run

pytestmark = pytest.mark.slow


def answer(app, text=""):
    app.wait_until(lambda: any(each.isVisible() for each in app.window.findChildren(SshQuestionDialog)))
    dialog = app.dialog(SshQuestionDialog)
    asked = dialog.text.text()
    dialog.field.setText(text)
    dialog.buttons.button(QDialogButtonBox.StandardButton.Ok).click()
    return asked


def test_open_remote_signs_in_fetches_what_is_played_and_says_when_it_is_offline(open_window, ssh_host):
    ssh_host.configure(passphrases=("secret",))
    ssh_host.known_hosts.write_text("")
    write_run(folder := ssh_host.home / "runs/a", {"return": [1.0, 2.0]})
    for number in range(3):
        frames = np.random.default_rng(number).integers(0, 255, (6, 128, 128, 3), np.uint8)
        write_video(folder / f"clip-episode-{number}.mp4", frames)
    app = open_window()
    app.command("file.open_remote")
    prompt = app.dialog(TextPrompt)
    prompt.field.setText("runs")
    prompt.accept()
    assert "cluster:runs" in prompt.error.text()
    prompt.field.setText("box:runs")
    prompt.accept()
    assert "fingerprint is SHA256:" in answer(app)
    assert "passphrase" in answer(app, "secret")
    app.settle()
    app.panel("episodes")
    app.panel("replay")
    assert len(unfetched([app.run_named("a").path])) == 2
    app.command("folders.fetch")
    assert not unfetched([app.run_named("a").path])

    ssh_host.cut()
    app.wait_until(app.window.remote.isVisible)
    assert "box:runs is offline" in app.window.remote.notice.label.text()
    assert "This is how it was" in app.window.remote.notice.label.text()
    assert len(app.workspace.runs) == 1
    ssh_host.is_up = True
    app.window.remote.notice.button.click()
    answer(app, "secret")
    app.settle()
    assert not app.window.remote.isVisible()


def test_a_view_holds_the_address_and_connects_to_a_new_one_only_when_told(open_window, ssh_host, tmp_path):
    write_run(ssh_host.home / "runs/a", {"return": [1.0, 2.0]})
    root = parse_address("box:runs").local
    app = open_window(root)
    run_id = app.run_named("a").id
    app.window.views.save(view := tmp_path / "view.rollscope")
    app.settle()
    assert json.loads(view.read_text())["folders"] == ["@remote:box:runs"]
    assert str(store_folder()) not in view.read_text()
    app.command("folders.close_all")
    assert app.window.welcome.recent.item(0).text() == "box:runs"
    app.drop(view)
    assert list(app.workspace.runs) == [run_id]

    app.command("folders.close_all")
    view.write_text(view.read_text().replace("box:", "other:"))
    before = ssh_host.connections
    app.drop(view)
    box = app.dialog(QMessageBox)
    assert "other:runs" in box.text()
    assert ssh_host.connections == before
    next(button for button in box.buttons() if button.text() == "Connect").click()
    app.settle()
    assert app.workspace.roots == (parse_address("other:runs").local,)
