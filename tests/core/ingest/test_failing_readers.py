"""A reader that fails to tell whether a file is its own."""

import errno

from rollscope.core.runs import Problem
from support.live import Live, age
from support.tiny_format import PointsReader, points, write


def reader_that_raises(errors):
    class Failing(PointsReader):
        @classmethod
        def claims(cls, name, folder):
            if name in errors:
                raise errors[name]
            return super().claims(name, folder)

    return Failing


def test_it_is_a_problem_that_names_the_file_and_costs_no_other(tmp_path):
    bad = write(tmp_path / "a/bad.points", points([1]))
    write(tmp_path / "b/good.points", points([1]))
    live = Live(tmp_path, readers=[reader_that_raises({"bad.points": TypeError("too many arguments")})])
    assert live.run().name == "b"
    message = "TypeError: too many arguments; it could not be checked for the points format"
    assert live.library.problems == (Problem(bad, message),)
    bad.unlink()
    live.library.refresh()
    assert live.library.problems == ()


def test_an_old_file_is_read_once_a_passing_error_is_over(tmp_path):
    write(tmp_path / "a/log.points", points([1]))
    age(tmp_path)
    errors = {"log.points": OSError(errno.ESTALE, "Stale file handle")}
    live = Live(tmp_path, readers=[reader_that_raises(errors)])
    assert not live.runs()
    assert live.library.problems[0].message.startswith("Stale file handle; ")
    errors.clear()
    assert live.run().series["loss"].steps.tolist() == [1]
    assert live.library.problems == ()


def test_a_file_that_was_just_removed_is_no_problem(tmp_path):
    write(tmp_path / "b/other.points", points([1]))
    write(tmp_path / "a/log.points", points([1]))
    assert Live(tmp_path, readers=[reader_that_raises({"log.points": FileNotFoundError()})]).library.problems == ()
