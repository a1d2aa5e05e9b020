"""Archives open as the folders that they were made of."""

import io
import os
import shutil
import tarfile
import zipfile

import numpy as np
import pytest
import torch

from rollscope import load
from rollscope.core.base.errors import InputError
from rollscope.core.base.home import cache_folder, unpacked_folder
from rollscope.core.base.progress import CancelledError, Progress
from rollscope.core.formats.archives import reader, store, unpacking
from rollscope.core.formats.checkpoints.files import read_file
from rollscope.core.formats.video.opening import open_video
from rollscope.core.ingest.library import Library
from rollscope.core.recording.run_lock import RunLock
from support.live import Live, age, footprint
from support.points import points, write_files

CSV = "step,reward\n1,5\n2,6\n"
POINTS = {"reward": [(1, 5), (2, 6)]}


def write_zip(path, members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, contents in members.items():
            archive.writestr(name, contents)
    return path


def write_tar(path, members, mode="w:gz"):
    """A member is its contents, or the type and target of a link."""
    with tarfile.open(path, mode) as archive:
        for name, contents in members.items():
            info = tarfile.TarInfo(name)
            if isinstance(contents, tuple):
                (info.type, info.linkname), contents = contents, ""
            info.size = len(contents)
            archive.addfile(info, io.BytesIO(contents.encode()))
    return path


def stored():
    return sorted(path.name for path in unpacked_folder().rglob("*") if path.is_file() and path.name[0] != ".")


@pytest.mark.parametrize("kind", ["zip", "gztar", "tar"])
def test_an_archive_opens_as_its_folder_does(tmp_path, kind):
    logs = tmp_path / "project/logs"
    write_files(
        logs, {"a/progress.csv": CSV, "a/config.json": '{"lr": 1}', "a/videos/notes.md": "", "b/c/log.csv": CSV}
    )
    torch.save({"weight": torch.ones(3)}, logs / "a/model_10.pt")
    torch.save(torch.full((2, 3, 8, 8), 7, dtype=torch.uint8), logs / "a/videos/clip.pt")
    os.utime(logs / "a/model_10.pt", (1_700_000_000,) * 2)
    archive = shutil.make_archive(tmp_path / "project/sent", kind, logs.parent, "logs")
    before = footprint(logs.parent)

    def shown(runs):
        return [(run.name, points(run), run.hparams, len(run.videos), len(run.checkpoints)) for run in runs]

    runs = load(archive)
    assert (shown(runs), runs.problems, str(runs[0].root)) == (shown(load(logs)), [], str(archive))
    assert list(read_file(runs[0].checkpoints[0].file, Progress()).tensors) == ["weight"]
    assert runs[0].checkpoints[0].saved_at == 1_700_000_000
    with open_video(runs[0].videos[0]) as clip:
        assert (np.asarray(clip[1]) == 7).all()
    assert footprint(logs.parent) == before


def test_ids_outlast_the_cache_and_a_new_version_of_the_archive(tmp_path):
    live = Live(write_zip(tmp_path / "logs.zip", {"a/log.csv": CSV, "b/log.csv": CSV}))
    ids = [run.id for run in live.runs()]
    shutil.rmtree(cache_folder())
    assert [run.id for run in live.runs()] == ids
    write_zip(tmp_path / "logs.zip", {"a/log.csv": CSV + "3,7\n", "b/log.csv": CSV, "c/log.csv": CSV})
    runs = live.runs()
    assert ([run.id for run in runs[:2]], len(runs), len(runs[0].series["reward"])) == (ids, 3, 3)
    live.library.close(live.root)
    assert len(live.library.collect().removed) == 3


def test_an_archive_is_unpacked_once_while_its_copy_is_whole(tmp_path):
    archive = write_zip(tmp_path / "logs.zip", {"log.csv": CSV, "config.json": "{}"})
    copy = load(archive)[0].path / "log.csv"
    stat = copy.stat()
    assert (load(archive)[0].name, copy.stat().st_ctime_ns) == ("logs", stat.st_ctime_ns)
    copy.unlink()
    assert points(load(archive)[0]) == POINTS


def test_archives_directly_in_an_opened_folder_are_unpacked_but_for_copies(tmp_path, monkeypatch):
    write_files(tmp_path, {"plain/log.csv": CSV})
    for name in "one.zip", "plain.zip", "plain/code.zip":
        write_zip(
            tmp_path / name, {"a/log.csv": CSV, "inner.zip": write_zip(io.BytesIO(), {"log.csv": CSV}).getvalue()}
        )
    runs = load(tmp_path)
    assert [run.name for run in runs] == ["one.zip/a", "plain"]
    assert {path.name for path in [*runs.unread_files, *runs[1].unread_files]} == {"inner.zip", "plain.zip", "code.zip"}
    monkeypatch.setattr(reader, "LARGEST_UNASKED_BYTES", 10)
    assert (len(load(tmp_path)), len(load(tmp_path / "one.zip"))) == (1, 1)


def test_a_saved_model_is_no_archive(tmp_path):
    for name in "torch.zip", "torch.tar", "torch.pth.tar":
        torch.save({"weight": torch.ones(3)}, tmp_path / name)
    policy = (tmp_path / "torch.zip").read_bytes()
    write_zip(tmp_path / "ppo.zip", {"data": '{"policy_class": {}}', "policy.pth": policy})
    for file in sorted(tmp_path.glob("*.*")):
        assert [checkpoint.file for run in load(file) for checkpoint in run.checkpoints] == [file]
    assert not unpacked_folder().exists()


def test_members_stay_where_they_are_unpacked(tmp_path):
    write_files(tmp_path, {"private/log.csv": CSV})
    members = {
        "../../up/log.csv": CSV,
        f"{tmp_path}/whole/log.csv": CSV,
        "C:\\windows\\log.csv": CSV,
        "link": (tarfile.SYMTYPE, str(tmp_path / "private")),
        "link/written.txt": "x",
        "latest": (tarfile.SYMTYPE, "up"),
        "hard/log.csv": (tarfile.LNKTYPE, str(tmp_path / "private/log.csv")),
        "twin/log.csv": (tarfile.LNKTYPE, "../../up/log.csv"),
        "pipe.csv": (tarfile.FIFOTYPE, ""),
    }
    archive, before = write_tar(tmp_path / "logs.tgz", members), footprint(tmp_path / "private")
    runs = load(archive)
    assert sorted(run.path.name for run in runs if points(run) == POINTS) == ["twin", "up", "whole", "windows"]
    assert all(run.path.is_relative_to(unpacked_folder()) for run in runs)
    assert not any(path.is_symlink() for path in unpacked_folder().rglob("*"))
    assert (footprint(tmp_path / "private"), (tmp_path / "whole").exists()) == (before, False)
    assert [problem.message.split()[0] for problem in runs.problems] == ["link", "hard/log.csv"]


def test_damage_in_a_zip_costs_one_file(tmp_path):
    archive = write_zip(tmp_path / "logs.zip", {"a/log.csv": CSV.replace("6", "9"), "b/log.csv": CSV})
    archive.write_bytes(archive.read_bytes().replace(b"2,9", b"2,8"))
    for runs in load(archive), load(archive):
        assert [run.name for run in runs] == ["b"]
        assert [(each.file, each.message.split(" (")[0]) for each in runs.problems] == [
            (archive, "a/log.csv cannot be unpacked")
        ]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda data: data[:2048], "it ends early"),
        (lambda data: data[:2100], "it ends early"),
        (lambda data: data.replace(b"c/log", b"x/log"), "it is damaged"),
    ],
)
def test_a_tar_is_read_up_to_its_damage(tmp_path, spoil, cause):
    archive = write_tar(tmp_path / "logs.tar", {f"{name}/log.csv": CSV for name in "abc"}, "w")
    archive.write_bytes(spoil(archive.read_bytes()))
    runs = load(archive)
    assert ([run.name for run in runs], runs.problems[0].message.startswith(cause)) == (["a", "b"], True)


@pytest.mark.parametrize("write", [write_zip, write_tar])
def test_an_archive_that_is_still_arriving_is_no_problem_yet(tmp_path, write):
    archive = write(tmp_path / "logs.zip", {"a/log.csv": CSV})
    whole = archive.read_bytes()
    archive.write_bytes(whole[:50])
    live = Live(archive)
    assert (live.runs(), live.library.problems) == ([], ())
    age(archive)
    assert (live.runs(), [problem.file for problem in live.library.problems]) == ([], [archive])
    archive.write_bytes(whole)
    assert (points(live.run()), live.library.problems) == (POINTS, ())


@pytest.mark.parametrize("write", [write_zip, write_tar])
@pytest.mark.parametrize("limit", ["LARGEST_UNPACKED_BYTES", "MOST_MEMBERS"])
def test_an_archive_beyond_a_limit_is_refused_and_leaves_nothing(tmp_path, monkeypatch, write, limit):
    monkeypatch.setattr(unpacking, limit, 1)
    runs = load(write(tmp_path / "logs.zip", {"a/log.csv": CSV, "b/log.csv": CSV}))
    assert (list(runs), stored()) == ([], [])
    assert "more than the limit" in runs.problems[0].message


def test_the_archives_used_longest_ago_leave_the_cache_unless_they_are_open(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "LARGEST_STORE_BYTES", 2 * len(CSV))
    archives = {name: write_zip(tmp_path / f"{name}.zip", {f"{name}.csv": CSV}) for name in "abc"}
    still_open = Live(archives["a"])
    load(archives["b"])
    load(archives["c"])
    assert (stored(), points(still_open.run())) == (["a.csv", "c.csv"], POINTS)


def test_unpacking_shows_progress_and_can_be_cancelled(tmp_path, monkeypatch):
    monkeypatch.setattr(unpacking, "_CHUNK_BYTES", 16)
    archive = write_zip(tmp_path / "logs.zip", {"filler": bytes(4 << 20), "log.csv": CSV})
    library = Library()
    library.open(archive)
    while not (library.loading.unpacking and library.loading.read_bytes):
        library.work(0.001)
    assert library.loading.read_bytes < library.loading.found_bytes == archive.stat().st_size
    library.cancel()
    assert (library.busy, library.collect().updated, library.problems, stored()) == (False, (), (), [])

    progress = Progress(lambda done, _: done and progress.cancel())
    with pytest.raises(CancelledError):
        load(archive, progress=progress)
    assert stored() == []


def test_nothing_is_trained_into_the_cache(tmp_path):
    (run,) = load(write_zip(tmp_path / "logs.zip", {"log.csv": CSV}))
    with pytest.raises(InputError, match="lies in an archive"):
        RunLock(run.path)
