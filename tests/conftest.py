import os
import threading

import pytest
from hypothesis import settings

# Set before any test imports these libraries: each would otherwise contact outside addresses or open devices.
os.environ.update(
    AWS_EC2_METADATA_DISABLED="true",
    DO_NOT_TRACK="1",
    MLFLOW_DISABLE_TELEMETRY="true",
    NO_GCE_CHECK="true",
    RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",
    RAY_USAGE_STATS_ENABLED="0",
    ROLLSCOPE_RECORD_CODE="0",  # or every run would hold the uncommitted changes of this checkout
    ROLLSCOPE_SSH="false",  # so that no test reaches a host by a path with a colon
    SDL_AUDIODRIVER="dummy",
    SDL_VIDEODRIVER="dummy",
    WANDB_ERROR_REPORTING="false",
    WANDB_MODE="offline",
)
os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--long", action="store_true", help="run the reliability tests at full length, as make soak does")


def pytest_collection_modifyitems(config, items):
    # Files with a test that needs its own time limit go first, so that no core is left waiting for one at the end.
    slow_files = {item.path for item in items if item.get_closest_marker("timeout")}
    items.sort(key=lambda item: item.path not in slow_files)
    if config.getoption("--long"):
        for item in items:
            item.add_marker(pytest.mark.timeout(2 * 3600))


@pytest.fixture(scope="session")
def long(request):
    return request.config.getoption("--long")


@pytest.fixture(autouse=True)
def rollscope_home(tmp_path_factory, monkeypatch):
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("ROLLSCOPE_HOME", str(home))
    return home


@pytest.fixture
def ssh_host(tmp_path_factory, monkeypatch):
    """Every host name leads to it."""
    from rollscope.core.remote.connections import close_connections
    from support.ssh_host import MISSING, SSHD, SshHost

    if not SSHD:
        pytest.skip(MISSING)
    host = SshHost(tmp_path_factory.mktemp("host"))
    monkeypatch.setenv("ROLLSCOPE_SSH", host.command)
    yield host
    close_connections()
    host.close()


def pytest_terminal_summary(terminalreporter):
    from support import browser, ssh_host

    for missing in ssh_host.MISSING, browser.MISSING:
        if any(missing in str(report.longrepr) for report in terminalreporter.stats.get("skipped", ())):
            terminalreporter.write_line(f"Skipped: {missing}", yellow=True)


@pytest.fixture(autouse=True)
def no_alerts_for_the_developer(monkeypatch):
    for name in "DBUS_SESSION_BUS_ADDRESS", "ROLLSCOPE_WEBHOOK":
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(autouse=True)
def no_leaked_threads():
    """Our threads are all named "rollscope-…"; the peers' own pools are not ours to judge."""
    before = set(threading.enumerate())
    yield
    leaked = [thread for thread in set(threading.enumerate()) - before if thread.name.startswith("rollscope")]
    assert not leaked, f"threads left running: {leaked}"


@pytest.fixture(autouse=True)
def plugins_forgotten(monkeypatch):
    """A loaded plugin holds for the whole process, and would have a say in what later tests read."""
    from rollscope.core.base import plugins

    monkeypatch.setattr(plugins, "_loaded", dict(plugins._loaded))
