"""Tables that change while they are open. `Live` compares each state with a cold open."""

import pickle

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rollscope.core.formats.reader import File, Folder, Stamp
from rollscope.core.formats.registry import available_readers
from rollscope.core.ingest.loading import load
from support.events import EVENT_FILE, scalar_record
from support.live import Live, age
from support.points import append, points

STEPS = range(10, 460, 10)
TABLES = {
    "progress.csv": "step,note,x\r\n" + "".join(f'{step},"a,\nb",{step}.5\r\n' for step in STEPS),
    "metrics.csv": "\ufeffRun 3;\nstep;x\n" + "".join(f"{step};{step},5\n" for step in STEPS),
    "metrics.jsonl": "".join(f'{{"step": {step}, "x": {step}.5}}\n' for step in STEPS),
    "scalars/x.csv": "".join(f"{step},{step}.5\n" for step in STEPS),
}
POINTS = [(step, step + 0.5) for step in STEPS]


def new_file(factory, name):
    root = factory.mktemp("table")
    (root / name).parent.mkdir(exist_ok=True)
    return root, root / name


@settings(max_examples=30)
@given(name=st.sampled_from(list(TABLES)), shares=st.lists(st.floats(0, 1), max_size=3))
def test_cut_at_any_byte_a_growing_table_gives_a_prefix(tmp_path_factory, name, shares):
    root, file = new_file(tmp_path_factory, name)
    data, live = TABLES[name].encode(), Live(root)
    cuts = sorted(int(share**2 * len(data)) for share in shares)
    for start, end in zip([0, *cuts], [*cuts, len(data)], strict=True):
        append(file, data[start:end])
        run = live.run()
        read = points(run).get("x", [])
        assert (read, run.problems) == (POINTS[: len(read)], ())
    assert read == POINTS


@given(name=st.sampled_from(list(TABLES)), share=st.floats(0.1, 0.99), junk=st.binary(min_size=1, max_size=4))
def test_any_damage_costs_at_most_the_rows_that_it_touches(tmp_path_factory, name, share, junk):
    root, file = new_file(tmp_path_factory, name)
    data = TABLES[name].encode()
    place = int(share * len(data))
    file.write_bytes(data[:place] + junk + data[place + len(junk) :])
    (run,) = load(root, cache=False)
    assert len(set(POINTS) - set(points(run)["x"])) <= 2


def test_a_last_line_without_an_end_counts_once_settled_and_whole(tmp_path):
    file = tmp_path / "progress.csv"
    file.write_text("step,a,b\n1,1,1\n2,2")
    age(tmp_path)
    live = Live(tmp_path)
    assert (points(live.run())["a"], live.run().problems) == ([(1, 1)], ())
    append(file, ",2")
    assert points(live.run())["b"] == [(1, 1)]
    age(tmp_path)
    assert points(live.run())["b"] == [(1, 1), (2, 2)]
    append(file, "5\n")
    assert points(live.run())["b"] == [(1, 1), (2, 25)]


@pytest.mark.parametrize("name", TABLES)
def test_growth_adds_to_what_was_read(tmp_path_factory, name):
    root, file = new_file(tmp_path_factory, name)
    append(file, TABLES[name][:-3])
    live = Live(root)
    before = live.run().series["x"]
    append(file, TABLES[name][-3:])
    after = live.run().series["x"]
    assert (after.lineage, len(after)) == (before.lineage, len(before) + 1)


@pytest.mark.parametrize("name", [*TABLES, "monitor.csv", EVENT_FILE])
def test_a_reader_can_be_cached_with_its_results(tmp_path_factory, name):
    _, path = new_file(tmp_path_factory, name)
    append(path, (TABLES | {"monitor.csv": "r,l,t\n1,2,3\n", EVENT_FILE: scalar_record("x", 1, 2)})[name])
    folder = Folder(path.parent, None, frozenset([path.name]))
    reader = next(reader for reader in available_readers().classes if reader.claims(path.name, folder))({})
    files = [File(path, folder, Stamp.of(path.stat()), settled=True)]

    def count_points(reader):
        return sum(len(series) for change in reader.read(files) for series in getattr(change, "series", []))

    assert count_points(reader) > 0
    assert count_points(pickle.loads(pickle.dumps(reader))) == 0


def test_truncated_swapped_and_deleted(tmp_path):
    file = tmp_path / "progress.csv"
    file.write_text("step,a\n1,1\nbroken\n2,2\n")
    live = Live(tmp_path)
    assert live.run().problems
    file.write_text("step,a\n5,5\n")
    assert (points(live.run()), live.run().problems) == ({"a": [(5, 5)]}, ())
    (tmp_path / ".copy").write_text("step,a\n5,6\n6,7\n")
    (tmp_path / ".copy").replace(file)
    assert points(live.run()) == {"a": [(5, 6), (6, 7)]}
    file.unlink()
    assert live.runs() == []


def test_a_better_step_column_that_comes_later_is_taken(tmp_path):
    file = tmp_path / "log.jsonl"
    append(file, '{"epoch": 0, "a": 1}\n')
    live = Live(tmp_path)
    assert points(live.run())["a"] == [(0, 1)]
    append(file, '{"epoch": 1, "env_step": 50, "a": 2}\n{"epoch": 2, "env_step": 90, "a": 3}\n')
    assert points(live.run())["a"] == [(0, 1), (50, 2), (90, 3)]


def test_a_half_written_parquet_file_is_a_problem_only_once_settled(tmp_path):
    file = tmp_path / "metrics.parquet"
    whole = pd.DataFrame({"step": [1, 2], "a": [3.0, 4.0]}).to_parquet()
    file.write_bytes(whole[:-20])
    live = Live(tmp_path)
    assert live.runs() == []
    age(tmp_path)
    assert "not a whole Parquet file" in live.run().problems[0].message
    append(file, whole[-20:])
    assert (points(live.run()), live.run().problems) == ({"a": [(1, 3), (2, 4)]}, ())
