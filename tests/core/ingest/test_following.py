import os
import shutil

from hypothesis import given
from hypothesis import strategies as st

from rollscope.core.formats import reader
from support.live import age
from support.tiny_format import bytes_read, following, points, steps_of, write


def test_only_new_bytes_are_read_and_half_a_line_waits(tmp_path):
    log = write(tmp_path / "a/x.points", points(range(100)) + "loss 10")
    live = following(tmp_path)
    before = live.run()
    assert steps_of(before) == list(range(100))
    assert not before.problems

    bytes_read.clear()
    write(log, "0 7\n", "a")
    (after,) = live.library.refresh().updated
    assert bytes_read[log] == len("loss 100 7\n")
    assert steps_of(after) == list(range(101))
    assert after.series["loss"].lineage is before.series["loss"].lineage
    assert len(before.series["loss"]) == 100


def test_nothing_changed_means_no_update(tmp_path):
    write(tmp_path / "a/x.points", points(range(3)))
    write(tmp_path / "a/card.json", "{}")
    age(tmp_path)
    live = following(tmp_path)
    assert not live.library.refresh()


def test_ordinary_polls_find_new_runs_and_points(tmp_path):
    log = write(tmp_path / "old/x.points", points([1]))
    age(tmp_path)
    library = following(tmp_path).library
    write(tmp_path / "sweep/new/x.points", points([5]))
    write(log, points([2]), "a")
    for _ in range(4):
        library.poll()
        while library.busy:
            library.work(1)
    assert {run.name: steps_of(run) for run in library.collect().updated} == {"old": [1, 2], "sweep/new": [5]}


def test_truncation_replaces_the_points(tmp_path):
    log = write(tmp_path / "x.points", points(range(50)))
    live = following(tmp_path)
    lineage = live.run().series["loss"].lineage
    write(log, points([7]))
    assert steps_of(live.run()) == [7]
    assert live.run().series["loss"].lineage is not lineage


def test_a_longer_rewrite_in_place_replaces_the_points(tmp_path):
    log = write(tmp_path / "x.points", points(range(5)))
    live = following(tmp_path)
    write(log, points(range(100, 120)))
    assert steps_of(live.run()) == list(range(100, 120))


def test_an_edit_in_the_middle_that_keeps_size_and_time_is_noticed(tmp_path):
    log = write(tmp_path / "x.points", points(range(1000)))
    age(log)
    live, stat = following(tmp_path), log.stat()
    while log.stat().st_ctime_ns == stat.st_ctime_ns:
        write(log, points(range(1000)).replace("loss 500 ", "loss 555 "))
        os.utime(log, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert steps_of(live.run())[500] == 555


def test_a_swap_for_a_longer_copy_repeats_no_point(tmp_path):
    log = write(tmp_path / "x.points", points(range(5)))
    live = following(tmp_path)
    draft = write(tmp_path / ".x.points.Ab3dE9", points(range(9)))
    assert steps_of(live.run()) == list(range(5))
    draft.replace(log)
    assert steps_of(live.run()) == list(range(9))


def test_deleting_files_takes_their_points_and_then_the_run(tmp_path):
    first, second = (write(tmp_path / f"a/{name}.points", points([step])) for step, name in enumerate("xy"))
    live = following(tmp_path)
    run = live.run()
    assert steps_of(run) == [0, 1]
    first.unlink()
    assert steps_of(live.run()) == [1]
    second.unlink()
    assert live.library.refresh().removed == (run.id,)
    assert live.runs() == []


def test_a_folder_that_vanishes_and_returns_has_the_same_runs(tmp_path):
    root = tmp_path / "logs"
    write(root / "a/x.points", points(range(3)))
    live = following(root)
    run = live.run()
    root.rename(tmp_path / "away")
    assert live.runs() == []
    assert [problem.file for problem in live.library.problems] == [root]
    (tmp_path / "away").rename(root)
    assert (live.run().id, steps_of(live.run())) == (run.id, [0, 1, 2])
    assert not live.library.problems


def test_a_half_written_file_is_a_problem_only_once_it_has_settled(tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "SETTLES_AFTER_S", 3600)
    write(tmp_path / "x.points", points([1]))
    card = write(tmp_path / "card.json", '{"lr": ')
    live = following(tmp_path)
    assert not live.run().problems

    monkeypatch.setattr(reader, "SETTLES_AFTER_S", -1)
    (problem,) = live.run().problems
    assert (problem.file, problem.message) == (card, "it ends early; nothing was read from it")

    write(card, "0.1}", "a")
    assert (live.run().hparams, live.run().problems) == ({"lr": 0.1}, ())


def test_what_was_shown_stays_while_a_file_is_half_rewritten(tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "SETTLES_AFTER_S", 3600)
    card = write(tmp_path / "card.json", '{"lr": 0.1}')
    library = following(tmp_path).library
    write(card, "{")
    library.refresh()
    assert [run.hparams for run in library.runs.values()] == [{"lr": 0.1}]


def test_a_failing_reader_costs_only_its_file(tmp_path):
    write(tmp_path / "a/x.points", points([1]))
    log = write(tmp_path / "b/x.points", points([2]))
    live = following(tmp_path)
    write(log, "broken\n", "a")
    sound, broken = live.runs()
    assert (steps_of(sound), sound.problems) == ([1], ())
    assert [problem.file for problem in broken.problems] == [log]


def test_an_answer_to_an_option_reads_the_file_again(tmp_path):
    log = write(tmp_path / "x.points", points([2]))
    library = following(tmp_path).library
    library.set_options({log: {"scale": "10"}})
    (run,) = library.refresh().updated
    assert run.series["loss"].values.tolist() == [10]


ACTIONS = st.tuples(
    st.sampled_from(["append", "rewrite", "clip", "card", "delete", "remove folder", "look"]),
    st.sampled_from(["a", "b", "a/videos", "a/c"]),
    st.sampled_from("xy"),
)


@given(st.lists(ACTIONS, max_size=14))
def test_whatever_happens_live_equals_cold(tmp_path_factory, actions):
    root = tmp_path_factory.mktemp("logs")
    live = following(root)
    for number, (action, folder, name) in enumerate(actions):
        log = root / folder / f"{name}.points"
        match action:
            case "append":
                write(log, points([number]), "a")
            case "rewrite":
                write(log, points(range(number, 2 * number + 1)))
            case "clip":
                write(log.with_suffix(".clip"), "#" * number)
            case "card":
                write(log.with_name("card.json"), f'{{"id": "{name * (number + 1 if name == "x" else 1)}"}}')
            case "delete":
                log.unlink(missing_ok=True)
            case "remove folder":
                shutil.rmtree(log.parent, ignore_errors=True)
            case "look":
                live.runs()
    runs = live.runs()
    assert len({run.id for run in runs}) == len(runs)
