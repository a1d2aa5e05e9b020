import os

import pytest

from rollscope.core.ingest.library import Library
from support.live import footprint
from support.tiny_format import READERS, PointsReader, following, points, steps_of, write


def names(library):
    library.refresh()
    return sorted(run.name for run in library.runs.values())


def test_a_home_folder_shows_each_run_once_and_is_left_as_it_was(tmp_path):
    home, outside = tmp_path / "home", tmp_path / "scratch"
    for folder in ("work/run", ".git/objects", "env/lib", "conda/lib", "web/node_modules/a", "__MACOSX/run"):
        write(home / folder / "x.points", points([1]))
    write(home / "env/pyvenv.cfg", "")
    (home / "conda/conda-meta").mkdir()
    write(outside / "far/x.points", points([1]))
    links = {
        "work/latest": home / "work/run",
        "work/run/again.points": home / "work/run/x.points",
        "work/run/up": home,
        "work/top": tmp_path,
        "itself": home / "itself",
        "dangling.points": home / "nowhere",
        "scratch": outside,
        "scratch/far/back": outside,
    }
    for name, target in links.items():
        (home / name).symlink_to(target)
    os.mkfifo(home / "work/pipe.points")
    before = footprint(tmp_path)

    live = following(home)
    assert {run.name: steps_of(run) for run in live.runs()} == {"scratch/far": [1], "work/run": [1]}
    assert not live.library.problems
    assert footprint(tmp_path) == before


def test_the_search_pauses_within_a_crowded_folder_and_can_be_cancelled(tmp_path):
    offered = []

    class Counting(PointsReader):
        @classmethod
        def claims(cls, name, folder):
            offered.append(name)
            return super().claims(name, folder)

    for number in range(3000):
        (tmp_path / f"{number}.jpg").touch()
    write(tmp_path / "run/x.points", points([1]))
    library = Library(readers=[Counting])
    library.open(tmp_path)
    while not offered:
        library.work(0.001)
    assert len(offered) < 3000
    assert library.loading.searching

    library.cancel()
    assert names(library) == []
    assert len(offered) < 3000
    assert (library.loading, library.cancelled_roots) == (None, {tmp_path})

    library.open(tmp_path)
    assert names(library) == ["run"]


def test_cancelling_keeps_what_was_read_and_spares_loaded_folders(tmp_path):
    small = write(tmp_path / "small/x.points", points([1]))
    write(tmp_path / "large/x.points", points(range(200_000)))
    library = following(small.parent).library
    library.open(tmp_path / "large")
    while len(library.runs) < 2:
        library.work(0.001)
        library.collect()
    assert 0 < library.loading.read_bytes < library.loading.found_bytes
    library.cancel()
    write(small, points([2]), "a")
    library.refresh()
    counts = {run.name: len(run.series["loss"]) for run in library.runs.values()}
    assert counts["small"] == 2
    assert 0 < counts["large"] < 200_000


@pytest.mark.parametrize("inner", ["a", "a/x.points"])
@pytest.mark.parametrize("inner_first", [False, True])
@pytest.mark.parametrize("close_inner", [False, True])
def test_nested_opened_paths_share_their_runs(tmp_path, inner, inner_first, close_inner):
    for name in "ab":
        write(tmp_path / name / "x.points", points([1]))
    library = Library(readers=READERS)
    for root in [tmp_path, tmp_path / inner][:: -1 if inner_first else 1]:
        library.open(root)
        library.refresh()
    assert names(library) == ["a", "b"]
    library.close(tmp_path / inner if close_inner else tmp_path)
    write(tmp_path / "a/x.points", points([2]), "a")
    assert names(library) == (["a", "b"] if close_inner else ["a"])
    (run,) = (run for run in library.runs.values() if run.name == "a")
    assert steps_of(run) == [1, 2]
    assert run.root == (tmp_path if close_inner else tmp_path / inner)


def test_an_opened_file_brings_no_neighbours(tmp_path):
    log = write(tmp_path / "x.points", points([1]))
    write(tmp_path / "y.points", points([2]))
    write(tmp_path / "below/x.points", points([3]))
    assert steps_of(following(log).run()) == [1]


def test_a_reader_that_fails_to_recognise_a_file_does_not_end_the_search(tmp_path):
    class Fragile(PointsReader):
        @classmethod
        def claims(cls, name, folder):
            return int(name) < 0

    write(tmp_path / "a/x.points", points([1]))
    library = Library(readers=[Fragile, PointsReader])
    library.open(tmp_path)
    assert names(library) == ["a"]
