import json
import os
import random
import shutil
import sqlite3
import threading
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

import rollscope as rs
from rollscope.core.base.errors import InputError
from rollscope.core.base.progress import Progress
from rollscope.core.commands import run_command
from rollscope.core.formats.sqlite.database import Database
from rollscope.core.remote import clock, ssh_files
from rollscope.core.remote.address import parse_address
from rollscope.core.remote.mirror import Mirror
from rollscope.core.workspace.annotations import AnnotationStore, annotation_of
from rollscope.core.workspace.open_runs import OpenRuns
from support.clips import write_clip
from support.events import scalar_record

EVENTS = "events.out.tfevents.1700000000.node"
FIXTURES = Path(__file__).parents[2] / "fixtures"

# GNU's tools, made to take only what BusyBox's or BSD's do.
NO_PRINTF = 'case "$*" in *-printf*) echo "find: -printf: unknown primary" >&2; exit 1; esac; exec $real "$@"'
BSD_STAT = """link=; [ "$1" = -L ] && link=-L && shift
[ "$1 $2" = '-f //%Sp %z %Fm %Fc %i %N' ] || exit 1; shift 2; exec $real $link -c '//%A %s %.9Y %.9Z %i %n' "$@" """
HOSTS = {
    "gnu": {},
    "bsd": {"find": NO_PRINTF, "stat": BSD_STAT},
    "bare": {"find": NO_PRINTF, "tar": "exit 127"},
}


def mirror_of(text):
    mirror = Mirror(parse_address(text))
    mirror.connection.connect(Progress())
    mirror.sync(Progress())
    return mirror


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder): (path.read_bytes(), int(path.stat().st_mtime)) for path in files}


def write(file, data, mode="wb"):
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open(mode) as opened:
        opened.write(data)


def noise(size, seed=0):
    return random.Random(seed).randbytes(size)


@pytest.mark.slow
def test_the_stacks_folders_give_the_same_runs_as_on_disk(ssh_host, capsys):
    def report(path, root):
        run_command("inspect", [path, "--json"])
        report = json.loads(capsys.readouterr().out.replace(str(root), "ROOT"))
        return report | {"runs": [run | {"id": None} for run in report["runs"]]}

    on_disk = report(str(FIXTURES), FIXTURES)
    assert len(on_disk["runs"]) > 10
    assert report(f"box:{FIXTURES}", parse_address(f"box:{FIXTURES}").local) == on_disk


def test_a_note_is_found_whether_the_folder_is_named_from_home_or_from_the_root(ssh_host):
    write(ssh_host.home / "runs/a" / EVENTS, scalar_record("loss", 1, 1.0))
    (short,), (long,) = rs.load("box:runs"), rs.load(f"box:{ssh_host.home}/runs/a")
    store = AnnotationStore()
    store.edit([short.id], lambda it: replace(it, note="seen"), {short.id: short.aliases})
    assert annotation_of(store.sync(), long.id, long.aliases).note == "seen"
    ssh_host.cut()
    assert rs.load(f"box:{ssh_host.home}/runs/a")[0].aliases == (short.id,)


def test_a_folder_is_not_called_empty_while_it_is_first_fetched(ssh_host):
    write(ssh_host.home / "runs/a" / EVENTS, scalar_record("loss", 1, 1.0))
    ssh_host.add_tool("head", 'sleep 0.3; exec $real "$@"')
    ssh_host.add_tool("tail", 'sleep 0.3; exec $real "$@"')
    workspace, problems, deadline = OpenRuns(), [], time.monotonic() + 60
    try:
        workspace.open([parse_address("box:runs").local])
        while not workspace.runs and time.monotonic() < deadline:
            time.sleep(0.02)
            workspace.catch_up()
            problems += workspace.problems
        assert (len(workspace.runs), problems) == (1, [])
    finally:
        workspace.stop()


@pytest.mark.parametrize("tools", HOSTS)
def test_the_mirror_stays_right_whatever_happens_to_the_files(ssh_host, tools):
    for name, script in HOSTS[tools].items():
        ssh_host.add_tool(name, script)
    root = ssh_host.home / "-my 'runs' $(echo x)"
    names = ["a b.csv", "-n.csv", "q\"'`x`;.csv", "new\nline.csv", "back\\tslash.csv", os.fsdecode(b"\xff\xc3\xa9.csv")]
    for number, name in enumerate([*names, EVENTS, "deep/er/x.log", "empty.txt"]):
        write(root / name, noise([300, 200_000][number % 2] * (name != "empty.txt"), number))
    mirror, small, large = mirror_of(f"box:{root.name}"), root / names[0], root / names[1]

    def in_the_middle(file, keep_time=False):
        before = file.stat()
        with file.open("r+b") as opened:
            opened.seek(before.st_size // 2)
            opened.write(os.urandom(8))
        if keep_time:
            os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))

    changes = [
        lambda: None,
        lambda: [write(file, b"more", "ab") for file in (small, large, root / EVENTS)],
        lambda: [in_the_middle(file) for file in (small, large, root / EVENTS)],
        lambda: [in_the_middle(file, keep_time=True) for file in (small, large)],
        lambda: [(in_the_middle(file), write(file, b"more", "ab")) for file in (small, large)],
        lambda: [write(file, noise(300_000, 9)) for file in (small, large, root / EVENTS)],
        lambda: [os.truncate(file, size) for file, size in ((small, 0), (large, 100_001), (root / EVENTS, 50))],
        lambda: ((root / "deep").rename(root / "moved"), large.replace(small)),
        lambda: (shutil.rmtree(root / "moved"), write(root / "moved", b"a file now")),
        lambda: (small.unlink(), write(small / "inside.csv", b"a folder now")),
    ]
    for number, change in enumerate(changes):
        change()
        expected = contents(root)
        mirror.sync(Progress())
        assert contents(mirror.address.local) == expected == contents(root), number
        assert not mirror.problems


@pytest.mark.parametrize("name", [EVENTS, "progress.csv"])
def test_only_new_bytes_travel_also_after_a_restart(ssh_host, name):
    write(file := ssh_host.home / "runs" / name, noise(2_000_000))
    local = mirror_of("box:runs").address.local / name
    inode, before = local.stat().st_ino, ssh_host.bytes_down
    write(file, noise(1000, 1), "ab")
    mirror_of("box:runs")
    assert ssh_host.bytes_down - before < 10_000
    assert local.read_bytes() == file.read_bytes()
    assert (local.stat().st_ino, local.stat().st_mtime_ns) == (inode, file.stat().st_mtime_ns)


def test_an_idle_poll_does_not_ask_file_by_file(ssh_host, monkeypatch):
    for number in range(100):
        write(ssh_host.home / f"runs/{number}/{EVENTS}", scalar_record("loss", 1, 0.5))
    mirror, calls = mirror_of("box:runs"), []
    shell = mirror.connection.transport._shell
    monkeypatch.setattr(shell, "_send", lambda script, send=shell._send: (calls.append(script), send(script)))
    mirror.sync(Progress())
    assert len(calls) <= 2  # now and then, the folders beside it are looked for


def test_between_listings_the_logs_that_are_being_written_are_followed(ssh_host):
    write(log := ssh_host.home / "runs/a" / EVENTS, b"first")
    mirror = mirror_of("box:runs")
    write(log, b" second", "ab")
    mirror.sync_active(Progress())
    assert contents(mirror.address.local) == contents(ssh_host.home / "runs")


def test_links_count_as_they_do_on_disk(ssh_host):
    runs = ssh_host.home / "runs"
    for folder in runs / "a", ssh_host.home / "elsewhere/b", ssh_host.home / "elsewhere/c":
        write(folder / EVENTS, scalar_record("loss", 1, 0.5))
    links = {"latest": "a", "b": "../elsewhere/b", "up": "..", "broken": "nowhere", "loop": "loop"}
    links |= {f"c/{EVENTS}": f"../../elsewhere/c/{EVENTS}", f"twin/{EVENTS}": f"../a/{EVENTS}"}
    for name, target in links.items():
        (runs / name).parent.mkdir(exist_ok=True)
        (runs / name).symlink_to(target)
    for _ in range(2):
        remote = rs.load("box:runs")
        assert [run.name for run in remote] == [run.name for run in rs.load(runs)] == ["a", "b", "c"]
        assert not remote.problems


@pytest.mark.parametrize("opened", ["project/runs", "project/runs/a"])
def test_videos_beside_the_folder_join_their_run_also_offline(ssh_host, opened):
    project = ssh_host.home / "project"
    write(project / "runs/a" / EVENTS, scalar_record("loss", 1, 0.5))
    write(project / "models/unrelated/notes.txt", b"x")
    for folder in "a", "a-eval":
        (project / "videos" / folder).mkdir(parents=True)
        write_clip(project / "videos" / folder / "rl-video-episode-0.mp4", 3)
    assert len(rs.load(f"box:{opened}")[0].videos) == len(rs.load(ssh_host.home / opened)[0].videos) == 2
    assert not parse_address("box:project/models").local.exists()
    ssh_host.cut()
    clock._listed_at.clear()
    assert len(rs.load(f"box:{opened}")[0].videos) == 2


def test_a_file_that_its_folder_left_on_the_host_is_fetched_when_opened_by_itself(ssh_host):
    write(ssh_host.home / "runs/model.bin", data := noise(200_000))
    mirror_of("box:runs")
    assert mirror_of("box:runs/model.bin").address.local.read_bytes() == data
    assert (mirror_of("box:runs").address.local / "model.bin").read_bytes() == data


def test_names_in_a_listing_cannot_lead_out_of_the_mirror(ssh_host, rollscope_home):
    write(ssh_host.home / "runs/a" / EVENTS, scalar_record("loss", 1, 0.5))
    write(ssh_host.home / "beside.csv", b"x")
    odd = ["./runs/../beside.csv", "./runs/a/../../beside.csv", "./beside.csv", f"{ssh_host.home}/beside.csv"]
    records = [f"//drwx 0 1 1 1 {name}" for name in ("./runs/..", "./runs/a/..")]
    records += [f"//-rw- 1 1 1 1 {name}" for name in odd]
    ssh_host.add_tool("find", '$real "$@"; printf "%s\\n" ' + " ".join(f"'{record}'" for record in records))
    runs = rs.load("box:runs")
    assert len(runs) == 1
    assert not list(rollscope_home.rglob("beside.csv"))
    assert "no file here can have that name" in runs.problems[0].message


def test_a_listing_that_is_cut_short_deletes_nothing(ssh_host):
    write(ssh_host.home / "runs/a.csv", b"x")
    ssh_host.add_tool("find", f'[ -e {ssh_host.home}/killed ] && exit 137; exec $real "$@"')
    mirror = mirror_of("box:runs")
    write(ssh_host.home / "killed", b"")
    with pytest.raises(InputError, match="did not finish listing"):
        mirror.sync(Progress())
    assert (mirror.address.local / "a.csv").exists()


def test_a_missing_folder_is_named_in_one_line(ssh_host, capsys):
    with pytest.raises(SystemExit, match="2"):
        run_command("inspect", ["box:nowhere"])
    assert capsys.readouterr().err.endswith("no such file or folder: box:nowhere\n")


@pytest.mark.parametrize("mode", ["wal", "delete"])
@pytest.mark.parametrize("opened", ["runs", "runs/log.db"])
def test_a_database_is_sound_at_every_sync_while_it_is_written(ssh_host, mode, opened):
    (ssh_host.home / "runs").mkdir()
    writer = sqlite3.connect(ssh_host.home / "runs/log.db", isolation_level=None, check_same_thread=False)
    writer.executescript(f"PRAGMA journal_mode={mode}; PRAGMA wal_autocheckpoint=40; PRAGMA synchronous=0;")
    writer.executescript("CREATE TABLE points (value); CREATE INDEX by_value ON points (value)")
    stop, written = threading.Event(), []

    def keep_writing():
        while not stop.wait(0.003) and len(written) < 3000:
            written.append(writer.execute("INSERT INTO points VALUES (randomblob(300))"))

    def mirrored_rows():
        mirror.sync(Progress())
        database = Database(parse_address("box:runs/log.db").local)
        with closing(database.connect()) as copy:
            assert copy.execute("PRAGMA quick_check").fetchone() == ("ok",)
            return copy.execute("SELECT count(*) FROM points").fetchone()[0]

    mirror = mirror_of(f"box:{opened}")
    thread = threading.Thread(target=keep_writing)
    thread.start()
    try:
        for _ in range(4):
            mirrored_rows()
            time.sleep(0.02)
    finally:
        stop.set()
        thread.join()
    assert mirrored_rows() == len(written) > 0
    writer.close()
    assert mirrored_rows() == len(written)
    assert [path.name for path in parse_address("box:runs").local.iterdir()] == ["log.db"]


@pytest.mark.parametrize("seconds", [10**30, -(10**30)])
def test_a_time_beyond_what_files_can_have_is_taken_as_far_as_it_goes(tmp_path, seconds):
    ((_, entry),) = ssh_files._records(b"//drwx 0 %d 1 7 a\n" % seconds)
    os.utime(tmp_path, ns=(entry.modified_ns, entry.modified_ns))
    assert entry.modified_ns * seconds > 0
