import shutil
import subprocess
import threading
from contextlib import suppress

import pytest

from rollscope.core.alerts.detection import AlertKind
from rollscope.core.workspace.alerts import AlertSettings
from support.clips import write_clip
from support.simple_logs import write_run
from support.troubled import SOUND

pytestmark = pytest.mark.slow
BUS = """<busconfig><listen>unix:dir={}</listen><policy context="default">
<allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy></busconfig>"""


@pytest.fixture
def notifications(tmp_path_factory, monkeypatch):
    """The titles and bodies that a notification service gets, on a session bus of its own."""
    if not shutil.which("dbus-daemon"):
        pytest.skip("there is no dbus-daemon")
    from jeepney import MessageType, message_bus, new_method_return
    from jeepney.io.blocking import open_dbus_connection

    config = tmp_path_factory.mktemp("bus") / "bus.conf"
    config.write_text(BUS.format(config.parent))
    command = "dbus-daemon", f"--config-file={config}", "--print-address"
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as daemon:
        monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", daemon.stdout.readline().strip())
        shown, bus = [], open_dbus_connection()
        bus.send_and_get_reply(message_bus.RequestName("org.freedesktop.Notifications"))

        def serve():
            with bus, suppress(OSError):
                while call := bus.receive():
                    if call.header.message_type is MessageType.method_call:
                        bus.send(new_method_return(call, *(("u", (1,)) if call.body else ("as", (["body-markup"],)))))
                        shown.extend([call.body[3:5]] if call.body else [])

        threading.Thread(target=serve, daemon=True).start()
        yield shown
        daemon.terminate()


def test_a_condition_from_the_dialog_reaches_the_desktop_as_text(open_window, notifications, tmp_path):
    log = tmp_path / "logs/<b>a/metrics.jsonl"
    log.parent.mkdir(parents=True)
    log.write_text('{"step": 1, "loss": 9}\n')
    driver = open_window(tmp_path / "logs")
    alerts = driver.workspace.alerts
    driver.command("alerts.choose")
    dialog = driver.dialog()
    dialog.conditions.setPlainText("last(los) < 5")
    dialog.accept()
    assert "Did you mean loss?" in dialog.message.text()
    dialog.conditions.setPlainText("last(loss) < 5")
    dialog.kinds[AlertKind.IDLE].setChecked(False)
    dialog.accept()
    assert alerts.settings == AlertSettings((AlertKind.IDLE,), ("last(loss) < 5",))
    driver.wait_until(lambda: not alerts.is_behind)

    with log.open("a") as file:
        file.write('{"step": 2, "loss": 1}\n')
    driver.wait_until(lambda: notifications)
    assert notifications == [("<b>a meets a condition", "last(loss) &lt; 5")]
    driver.command("alerts.choose")
    assert driver.dialog().recent.item(0).text().endswith("<b>a meets a condition: last(loss) < 5")


def test_a_report_has_the_shown_runs_and_what_was_ticked(open_window, tmp_path):
    write_clip(write_run(tmp_path / "logs/filmed", SOUND) / "clip.mp4", 4)
    write_run(tmp_path / "logs/unticked", SOUND)
    driver = open_window(tmp_path / "logs")
    driver.workspace.selection.show([driver.run_named("unticked").id], False)
    driver.command("report.export")
    dialog = driver.dialog()
    dialog.title.setText("First try")
    dialog.plots.tick_all(False)
    driver.click(dialog.export_button)
    driver.answer_file_dialog(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert [part in page for part in ("<h1>First try", 'class="clip"', "<canvas", "unticked")] == [1, 1, 0, 0]
