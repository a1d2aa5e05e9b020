"""Readers from outside Rollscope, given as files."""

import inspect
import json
import os
import re
import subprocess
import sys
import textwrap
import time

import pytest

import rollscope as rs
from rollscope.core.base.plugins import load_plugin
from rollscope.core.commands import run_command
from rollscope.core.formats.plugins import code_version
from rollscope.core.formats.plugins.adapter import ReaderAdapter
from rollscope.core.formats.registry import available_readers
from rollscope.core.ingest import cache
from support.lab import LAB_READER, lab_run
from support.live import Live, age
from support.tiny_format import write

READER = """\
import numpy as np
import rollscope as rs
class Mine(rs.WholeReader):
    format = "mine"
    @classmethod
    def claims(cls, name, folder):
        return name == "log.mine"
    def read_whole(self, files):
        run = rs.RunKey(files[0].folder.path)
        {}
"""
ONE_POINT = "yield rs.Update(run, [rs.Series.of('x', [1], [{}])])"


@pytest.fixture
def logs(tmp_path):
    write(tmp_path / "logs/mine/log.mine", "1")
    write(tmp_path / "logs/table/progress.csv", "step,loss\n1,2\n2,3\n")
    age(tmp_path / "logs")
    return tmp_path / "logs"


def plugin(tmp_path, body, source=READER):
    return write(tmp_path / "code/mine.py", source.format(body))


def curves(runs):
    return {(run.name, tag): series.values.tolist() for run in runs for tag, series in run.series.items()}


def test_a_growing_and_rewritten_file_is_followed_once_its_plugin_is_loaded(tmp_path):
    log = lab_run(tmp_path / "run", [1, 2])
    age(tmp_path)
    live = Live(tmp_path)
    assert live.runs() == []
    load_plugin(LAB_READER)
    assert (live.run().formats, live.run().hparams) == (("lab",), {"env_id": "CartPole-v1"})
    write(log, "nonsense\n3000 episode/return 3\n4000 episode/ret", "a")
    assert curves(live.runs()) == {("run", "episode/return"): [1, 2, 3]}
    assert ["nonsense" in problem.message for problem in live.run().problems] == [True]
    lab_run(tmp_path / "run", [7])
    assert curves(live.runs()) == {("run", "episode/return"): [7]}


def test_an_edited_plugin_replaces_what_it_read(tmp_path, logs):
    load_plugin(plugin(tmp_path, ONE_POINT.format(1)))
    live = Live(logs / "mine")
    load_plugin(plugin(tmp_path, ONE_POINT.format(2)))
    assert curves(live.runs()) == {("mine", "x"): [2]}


def test_a_plugin_is_offered_a_file_before_the_general_readers(tmp_path, logs):
    file = plugin(tmp_path, ONE_POINT.format(5), READER.replace("log.mine", "progress.csv"))
    assert curves(rs.load(logs, plugins=file)) == {("table", "x"): [5]}


def test_a_plugin_in_an_opened_folder_is_not_run(tmp_path, logs):
    write(logs / "mine/mine.py", READER.format(ONE_POINT.format(1)))
    assert list(curves(rs.load(logs))) == [("table", "loss")]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("yield 1 / 0", "failed in line 10: ZeroDivisionError"),
        ("raise SystemExit(3)", "SystemExit: 3"),
        ("yield open(run.path / 'other')", "other: No such file"),
        ("raise rs.IncompleteError('it ends early')", "it ends early"),
        ("return None", "not iterable"),
        ("yield {'loss': 1}", "must be an Update or a Clear, not {'loss': 1}"),
        ("yield rs.Update(run.path)", "run must be a RunKey"),
        ("yield rs.Update(rs.RunKey('here'))", "must be absolute, not here"),
        ("yield rs.Update(rs.RunKey(run.path, 3))", "id must be text"),
        ("yield rs.Update(run, rs.Series.of('x', [1], [1]))", "series must be a list"),
        ("yield rs.Update(run, [[1, 2]])", "must be a Series"),
        ("yield rs.Update(run, [rs.Series.of(3, [1], [1])])", "a tag must be text"),
        ("yield rs.Update(run, [rs.Series.of('x', [1, 2], [1])])", "x has 2 steps, 1 values"),
        ("yield rs.Update(run, [rs.Series.of('x', [1], [[1, 2]])])", "flat lists of numbers"),
        ("yield rs.Update(run, [rs.Series.of('x', [np.nan], [1])])", "not finite"),
        ("yield rs.Update(run, [rs.Series('x', [1], ['a'], [0])])", "flat lists of numbers"),
        ("yield rs.Update(run, status='done')", "status must be one of running"),
        ("yield rs.Update(run, name=7)", "name must be text"),
        ("yield rs.Update(run, hparams=[1])", "hparams must be a dict"),
        ("yield rs.Update(run, problems=['bad'])", "must be a Problem"),
        ("yield rs.Update(run, checkpoints=[rs.Checkpoint(run.path, 'last', None, 1, 1, 0)])", "step must be a whole"),
    ],
)
def test_a_reader_that_raises_or_yields_nonsense_is_a_named_problem(tmp_path, logs, body, cause):
    runs = rs.load(logs, plugins=[file := plugin(tmp_path, body)])
    (problem,) = runs.problems
    assert problem.file == logs / "mine/log.mine"
    assert f"the plugin {file} failed" in problem.message
    assert cause in problem.message
    assert curves(runs) == {("table", "loss"): [2, 3]}


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("import numpy as np", "import no_such_module", "failed in line 1: ModuleNotFoundError"),
        ("def claims", "def claim", "Mine does not define claims"),
        ('format = "mine"', "pass", "needs the name of its format"),
        ('"mine"', '"rollscope"', "which is built in"),
        ('name == "log.mine"', "name.nothing", "failed in line 7: AttributeError"),
        ('format = "mine"', "format = 'mine'; source_of = lambda *_: []", "unhashable"),
        ('format = "mine"', "format = 'mine'; __init__ = lambda self, more: None", "more"),
    ],
)
def test_a_plugin_that_cannot_be_used_is_named_and_the_rest_works(tmp_path, logs, capsys, old, new, cause):
    lab_run(logs / "lab", [1])
    file, out = plugin(tmp_path, ONE_POINT.format(1), READER.replace(old, new)), tmp_path / "out.csv"
    assert run_command("export", list(map(str, [logs, "--plugin", file, "--plugin", LAB_READER, "--out", out]))) == 0
    printed = capsys.readouterr()
    assert "Wrote 3 points" in printed.out
    assert f"the plugin {file} failed" in printed.err
    assert cause in printed.err


def test_what_a_reader_gives_is_copied_as_plain_data(tmp_path, logs):
    body = """\
        hparams = {"net": {"sizes": (1, 2), "lr": np.float32(0.5)}, "out": run.path}
        saved = rs.Checkpoint(files[0].path, np.int64(4), "env_step", None, 1, 0)
        yield rs.Update(run, hparams=hparams, status="finished", checkpoints=[saved])
        steps, values = np.zeros(1, int), np.zeros(1)
        for steps[0], values[0] in (1, 10), (2, 20):
            yield rs.Update(run, [rs.Series.of("x", steps, values)])"""
    source = READER.replace("WholeReader", "Reader").replace("read_whole", "read")
    (run,) = rs.load(logs / "mine", plugins=plugin(tmp_path, body.strip(), source))
    assert run.hparams == {"net.sizes": [1, 2], "net.lr": 0.5, "out": str(logs / "mine")}
    assert run.status is rs.Status.FINISHED
    assert run.checkpoints[0].step_unit is rs.StepUnit.ENV_STEP
    assert run.series["x"].values.tolist() == [10, 20]


def test_compare_takes_plugins(tmp_path, capsys, caplog):
    for seed in range(2):
        lab_run(tmp_path / f"seed{seed}", [1, 2 + seed])
    assert run_command("compare", [str(tmp_path), "--plugin", str(LAB_READER), "--last", "1"]) == 0
    assert "2.5" in capsys.readouterr().out
    assert rs.compare(tmp_path, last=1, plugins=tmp_path / "lost.py").scores()["final"].tolist() == [2, 3]
    assert "lost.py does not exist" in caplog.text


def test_the_example_in_the_docstring_reads(tmp_path):
    example = textwrap.dedent(inspect.getdoc(rs.Reader).partition("::\n")[2].partition("\nGive its file")[0])
    write(tmp_path / "run/returns.txt", "10 1.5\n20 2.5\n")
    runs = rs.load(tmp_path / "run", plugins=write(tmp_path / "taught.py", f"import numpy, rollscope\n{example}"))
    assert curves(runs) == {("run", "episode/return"): [1.5, 2.5]}


@pytest.mark.slow
def test_the_cache_notices_a_changed_reader_or_a_module_that_it_imports_late(tmp_path, logs):
    write(logs / "mine/log.mine", "1" * cache.SMALLEST_SOURCE_BYTES)
    age(logs)
    body = "import factor; print('read', end=' '); " + ONE_POINT

    def printed():
        script = "import sys, rollscope as rs; print(rs.load(sys.argv[1], plugins=sys.argv[2])[0].series['x'].values)"
        command = [sys.executable, "-B", "-c", script, logs / "mine", tmp_path / "code/mine.py"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout.strip()

    write(tmp_path / "code/factor.py", "FACTOR = 1")
    file = plugin(tmp_path, body.format("2 * factor.FACTOR"))
    assert (printed(), printed()) == ("read [2.]", "[2.]")
    before = file.stat()
    os.utime(plugin(tmp_path, body.format("3 * factor.FACTOR")), ns=(before.st_atime_ns, before.st_mtime_ns))
    assert printed() == "read [3.]"
    write(tmp_path / "code/factor.py", "FACTOR = 2")
    assert printed() == "read [6.]"


@pytest.mark.parametrize(("started_in_s", "cacheable"), [(60, True), (-60, False)])
def test_code_that_changed_since_the_start_is_not_cached(tmp_path, monkeypatch, started_in_s, cacheable):
    """This process may still hold an older version of a module that the plugin imports."""
    monkeypatch.setattr(code_version, "_STARTED_NS", time.time_ns() + started_in_s * 10**9)
    load_plugin(plugin(tmp_path, ONE_POINT.format(1)))
    assert [each.cacheable for each in available_readers().classes if issubclass(each, ReaderAdapter)] == [cacheable]


@pytest.mark.parametrize(
    "name",
    ["Reader", "WholeReader", "Update", "Clear", "RunKey", "File", "Folder", "Tail", "Series", "load", "compare"],
)
def test_every_parameter_is_documented(name):
    public = getattr(rs, name)
    methods = [getattr(public, each) for each in vars(public) if each[0] != "_"]
    for function in public, *filter(inspect.isroutine, methods):
        wanted = set(inspect.signature(function).parameters) - {"self"}
        assert set(re.findall(r":param (\w+):", inspect.getdoc(function))) == wanted, function


def test_what_a_reader_prints_stays_out_of_the_json(tmp_path, logs, capsys):
    file = plugin(tmp_path, "print('debug'); " + ONE_POINT.format(1))
    run_command("inspect", [str(logs), "--json", "--plugin", str(file)])
    out, err = capsys.readouterr()
    assert (len(json.loads(out)["runs"]), err) == (2, "debug\n")


def test_a_reader_lists_a_file_or_a_folder_as_a_checkpoint(tmp_path, logs):
    for name in "a.lin", "b/1.lin", "b/2.lin":
        write(logs / "mine" / name, "123")
    body = "yield rs.Update(run, checkpoints=[rs.Checkpoint.of(run.path / n, len(n)) for n in ('b', 'a.lin')])"
    (run,) = rs.load(logs / "mine", plugins=plugin(tmp_path, body))
    assert {(each.file.name, each.step, each.size_bytes) for each in run.checkpoints} == {("b", 1, 6), ("a.lin", 5, 3)}
