import gc

import pytest
from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QApplication

from support.window import Driver


@pytest.fixture(autouse=True)
def collect_on_the_gui_thread_only():
    gc.disable()
    yield
    gc.collect(1)
    gc.enable()


@pytest.fixture
def open_window(qtbot, qapp, caplog):
    """Opens the real window on some paths. An exception in a slot or in a job fails the test."""
    qapp.setStyle("Fusion")
    drivers = []

    def open_window(*paths):
        drivers.append(Driver(qtbot, paths))
        return drivers[-1]

    yield open_window
    for driver in drivers:
        driver.destroy()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    errors = [record for record in caplog.get_records("call") if record.name.startswith("rollscope.gui")]
    assert not [record.exc_text for record in errors if record.levelname == "ERROR"]
