"""Tables of any origin: what is a step, a curve and a run."""

import json
import math

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rollscope.core.formats.tables.numbers import decimal_mark, read_cell
from rollscope.core.ingest.loading import load
from rollscope.core.runs import StepUnit
from support.points import only_run, points, write_files

CLEAN = {"loss": [(1000, 0.25), (3000, 3e-05)], "reward": [(1000, 12.5), (2000, -1234.75), (3000, 1500.0)]}
SAVED_AS = {
    "plain": "step,reward,loss\n1000,12.5,0.25\n2000,-1234.75,\n3000,1500,3e-05\n",
    "no last line end": "step,reward,loss\n1000,12.5,0.25\n2000,-1234.75,\n3000,1500,3e-05",
    "german": "\ufeffStep;reward;loss\r\n1.000;12,5;0,25\r\n;;\r\n\r\n2.000;-1.234,75;\r\n3.000;1.500;3E-05\r\n",
    "french": "STEP\treward\tloss\n1 000\t12,5\t25 %\n2 000\t−1\u202f234,75\t#N/A\n3 000\t1 500\t3E-05\n",
    "quoted": '"step","reward","loss"\n"1,000","12.5","0.25"\n"2,000","-1,234.75",""\n"3,000","1,500","3e-05"\n',
    "titled": "Run 7,,\nExported,2024,\n,,\nstep,reward,loss\n1000,12.5,0.25\n2000,-1234.75,\n3000,1500,3e-05\n",
    "long": "step,Tag,value\n1000,reward,12.5\n1000,loss,0.25\n2000,reward,-1234.75\n3000,loss,3e-5\n3000,reward,1500",
    "accounting": 'step,reward,loss\n1000,12.5,0.25\n2000,"(1,234.75)",\n3000,1500,3e-05\n',
    "minus last": "step,reward,loss\n1000,12.5,0.25\n2000,1234.75-,\n3000,1500,3e-05\n",
    "wide": "step,reward,loss\n1000,12.5,0.25\n2000,\uff0d\uff11234\uff0e75,\n3000,1500,3e-05\n",
    "old mac": "step,reward,loss\r1000,12.5,0.25\r2000,-1234.75,\r3000,1500,3e-05\r",
    "padded": "step , reward , loss,\n1000 , 12.5 , 0.25,\n2000 , -1234.75 , ,\n3000 , 1500 , 3e-05\n\0\0\0",
    "restarted": "step,reward,loss\n1000,12.5,0.25\n# resumed\nstep,reward,loss\n2000,-1234.75,\n3000,1500,3e-05\n",
    "numpy": "# step reward loss\n1000 12.5 0.25\n2000 -1234.75 NA\n3000 1500 3e-05\n",
    "notes": 'step,note,reward,loss\n1000,"two\nlines, ""quoted""",12.5,0.25\n2000,7,-1234.75,\n3000,x,1500,3e-05\n',
}


def read(tmp_path, text, name="progress.csv", **answers):
    write_files(tmp_path, {name: text})
    return only_run(tmp_path, options={tmp_path / name: answers})


@pytest.mark.parametrize("text", SAVED_AS.values(), ids=SAVED_AS)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, text):
    run = read(tmp_path, text)
    assert (points(run), run.problems) == (CLEAN, ())


@pytest.mark.parametrize("name", ["a.csv", "a.TSV", "a.jsonl", "a.parquet"])
def test_tables_from_pandas(tmp_path, name):
    frame = pd.DataFrame({"name": list("abc"), "step": [1000, 2000, 3000], "reward": [12.5, -1234.75, 1500]})
    frame["loss"] = [0.25, None, 3e-05]
    {
        "a.csv": lambda path: frame.to_csv(path, index=False),
        "a.TSV": lambda path: frame.to_csv(path, index=False, sep="\t"),
        "a.jsonl": lambda path: frame.to_json(path, orient="records", lines=True),
        "a.parquet": frame.to_parquet,
    }[name](tmp_path / name)
    assert points(only_run(tmp_path)) == CLEAN


def test_an_ambiguous_mark_is_named_and_can_be_settled(tmp_path):
    text = "step\tframes seen\n1\t1,234\n2\t2,468\n"
    run = read(tmp_path, text)
    assert points(run) == {"frames seen": [(1, 1.234), (2, 2.468)]}
    assert "1,234 could have a decimal mark or a thousands separator" in run.problems[0].message
    assert {option.key: option.value for option in run.options} == {"step": "step", "decimal": "comma"}
    run = read(tmp_path, text, decimal="point")
    assert (points(run), run.problems) == ({"frames seen": [(1, 1234), (2, 2468)]}, ())


@given(st.floats(-1e7, 1e7), st.integers(0, 4), st.sampled_from([".,", ",.", ". ", ", ", ".'"]), st.booleans())
def test_numbers_as_any_locale_writes_them(number, digits, marks, grouped):
    text = f"{number:{',' if grouped else ''}.{digits}f}"
    written = text.translate(str.maketrans(".,", marks))
    assert read_cell(written, marks[0]) == float(text.replace(",", ""))
    assert decimal_mark([written]) in (None, marks[0])


def test_a_leading_zero_shows_the_decimal_mark(tmp_path):
    assert points(read(tmp_path, "step\tx\n1\t0,125\n2\t1,250\n")) == {"x": [(1, 0.125), (2, 1.25)]}


def test_another_encoding_is_named(tmp_path):
    assert "UTF-8" in read(tmp_path, "step,größe\n1,2\n".encode("cp1252")).problems[0].message


def test_json_lines_take_a_byte_order_mark(tmp_path):
    text = '{"step": 1, "x": 2}\r\n{"step": 2, "x": 3}\r\n'
    assert points(read(tmp_path, text.encode("utf-8-sig"), "log.jsonl")) == {"x": [(1, 2), (2, 3)]}


@pytest.mark.parametrize(
    ("text", "steps", "unit"),
    [
        ("Epoch,x,TotalEnvInteracts\n0,1,4000\n1,1,8000\n", [4000, 8000], StepUnit.ENV_STEP),
        ("x,Global Step,epoch\n1,5,0\n1,9,0\n", [5, 9], None),
        ("episode,steps,x\n1,30,1\n2,12,1\n3,50,1\n", [1, 2, 3], StepUnit.EPISODE),
        ("episode,steps,x\n1,200,1\n2,200,1\n", [1, 2], StepUnit.EPISODE),
        ("x,kind,y\n5,step,1\n6,epoch,1\n", [0, 1], StepUnit.INDEX),
        ("x,y\n5,1\n6,1\n", [0, 1], StepUnit.INDEX),
        ("step,x\n5000000000,1\n,1\n", [5_000_000_000, 5_000_000_000], None),
    ],
)
def test_the_step_column_is_recognised(tmp_path, text, steps, unit):
    series = read(tmp_path, text).series["x"]
    assert (series.steps.tolist(), series.step_unit) == (steps, unit)


def test_the_user_changes_the_step_column(tmp_path):
    text = "step,samples,x,note\n1,10,5,a\n2,20,6,b\n"
    (option,) = read(tmp_path, text).options
    assert (option.value, option.choices) == ("step", ("(row number)", "samples", "step", "x"))
    assert points(read(tmp_path, text, step="samples")) == {"step": [(10, 1), (20, 2)], "x": [(10, 5), (20, 6)]}
    assert points(read(tmp_path, text, step="(row number)"))["x"] == [(0, 5), (1, 6)]


def test_unix_times_are_the_clock_but_elapsed_seconds_a_curve(tmp_path):
    run = read(tmp_path, "timestamp,step,time,x\n1700000000500,1,0.5,7\n")
    assert (list(run.series), run.series["x"].wall_times.tolist()) == (["time", "x"], [1700000000.5])


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("2,7,83,7,8", "line 3 has 5 fields, not 3"),
        ("2,7", "line 3 has 2 fields"),
        ('2,"7,8', "line 3 has a stray quote"),
        ("Total,7,8", "'Total' among the numbers of 'step'"),
        ("2,7x,8y", "'7x' among the numbers of 'a'"),
    ],
)
def test_damage_costs_only_its_row(tmp_path, row, cause):
    run = read(tmp_path, f"step,a,b\n1,1,2\n{row}\n3,3,4\n4,5,6\n")
    assert points(run) == {"a": [(1, 1), (3, 3), (4, 5)], "b": [(1, 2), (3, 4), (4, 6)]}
    (problem,) = run.problems
    assert cause in problem.message


def test_json_lines_nest_and_hold_any_value(tmp_path):
    lines = [
        '{"config": "first"}',
        '{"step": 1, "a": {"b": NaN, "c": [1]}, "ok": true, "note": "x", "none": null}',
        '{"step": 2, "a": {"b"',
        f'{{"step": 3, "a": {{"b": -Infinity}}, "huge": 1{"0" * 400}}}',
    ]
    run = read(tmp_path, "\n".join(lines), "metrics.jsonl")
    assert repr(points(run)) == repr(
        {"a/b": [(1, math.nan), (3, -math.inf)], "huge": [(3, math.inf)], "ok": [(1, 1.0)]}
    )
    assert "line 3 is not a JSON object" in run.problems[0].message


@pytest.mark.parametrize("name", ["metrics.csv", "metrics.jsonl"])
def test_a_long_table_keeps_every_point_around_damage_and_late_columns(tmp_path, name):
    count = 70_000 if name.endswith("csv") else 40_000
    rows = [{"step": step, "a": step / 8, "b": step if step % 3 == 0 else None} for step in range(count)]
    rows[-1]["late"] = 1
    if name.endswith("csv"):
        lines = [
            "step,a,b,late",
            *(f"{r['step']},{r['a']},{r['b']},{r.get('late', '')}".replace("None", "") for r in rows),
        ]
    else:
        lines = list(map(json.dumps, rows))
    lines.insert(count // 2, lines[5] + lines[6])
    run = read(tmp_path, "\n".join(lines) + "\n", name)
    assert points(run) == {
        "a": [(step, step / 8) for step in range(count)],
        "b": [(step, step) for step in range(0, count, 3)],
        "late": [(count - 1, 1)],
    }
    assert f"line {count // 2 + 1:,} " in run.problems[0].message


def test_which_tables_make_one_run(tmp_path):
    table = "step,reward\n1,2\n"
    names = ["drq/train.csv", "drq/eval.csv", "seeds/s1.csv", "seeds/s2.csv", "own/progress.csv", "own/extra.csv"]
    configs = {"seeds/s1.json": '{"seed": 1}', "seeds/config.yaml": "lr: 4e-05", "drq/anything.yml": "a: {b: 1}"}
    write_files(tmp_path, dict.fromkeys(names, table) | configs)
    assert {run.name: (list(run.series), run.hparams) for run in load(tmp_path)} == {
        "drq": (["reward/eval", "reward/train"], {"a.b": 1}),
        "own": (["reward", "reward/extra"], {}),
        "seeds/s1.csv": (["reward"], {"seed": 1, "lr": 4e-05}),
        "seeds/s2.csv": (["reward"], {"lr": 4e-05}),
    }


def test_stray_files_in_a_home_folder_are_neither_runs_nor_problems(tmp_path):
    strays = {
        "contacts.csv": "name,mail\nx,y,z\n",
        "taxes/2020.csv": "date;amount\n1.1.;12,5\nbroken\n",
        "taxes/config.json": "{ // comment",
        "taxes/export.csv": "a,b\n1,2\n".encode("utf-16"),
        "chat/dump.jsonl": '{"text": "hi", "id": 3}\nnot json\n',
        "data/x.parquet": "not parquet",
        "data/train.csv": "id,price\n1,2\n",
        "tool/config.yaml": "a: [",
        "tool/read_tfevents.py": "pass",
        "tool/cpu-monitor.csv": "cpu,memory\n1,2\n",
    }
    write_files(tmp_path, strays)
    runs = load(tmp_path)
    assert (runs, [problem.file for problem in runs.problems]) == ([], [tmp_path])
    assert points(only_run(tmp_path / "data" / "train.csv")) == {"id": [(0, 1)], "price": [(0, 2)]}


def test_lightning_dreamer_and_spinning_up(tmp_path):
    score = '{"step": 8, "episode/score": 3}\n'
    files = {
        "version_0/metrics.csv": "epoch,step,loss,val\r\n0,1,0.5,\r\n0,1,,2\r\n1,3,0.25,\r\n",
        "version_0/hparams.yaml": "betas: !!python/tuple\n- 0.9\n- 0.99\n",
        "dreamer/metrics.jsonl": score,
        "dreamer/scores.jsonl": score,
        "spin/progress.txt": "Epoch\tAverageEpRet\tTotalEnvInteracts\n0\t1.5\t4000\n",
        "spin/config.json": '{"logger": {"<Logger object at 0x7f3a>": {"name": "x"}}}',
    }
    write_files(tmp_path, files)
    dreamer, spin, lightning = load(tmp_path)
    assert points(dreamer) == {"episode/score": [(8, 3)]}
    assert dreamer.series["episode/score"].step_unit == StepUnit.ENV_STEP
    assert (points(spin)["AverageEpRet"], spin.hparams) == ([(4000, 1.5)], {"logger.<Logger object>.name": "x"})
    assert (points(lightning)["loss"], lightning.hparams) == ([(1, 0.5), (3, 0.25)], {"betas": [0.9, 0.99]})
    assert lightning.series["val"].step_unit == StepUnit.ITERATION


def test_a_damaged_config_is_named_and_the_curves_stay(tmp_path):
    write_files(tmp_path, {"config.json": '{"lr": '})
    run = read(tmp_path, SAVED_AS["plain"])
    assert (points(run), [problem.file.name for problem in run.problems]) == (CLEAN, ["config.json"])


def test_torchrl_csv_logger(tmp_path):
    files = {
        "exp/scalars/train/a.b c.csv": "1000.0,1.5\n2000,inf\n0,3\n",
        "exp/texts/hparams0.txt": "betas: (0.9, 0.999)\nloss: {'clip': 0.2}\nnote: a: b\nseed: 1",
        "exp/texts/hparams1.txt": "seed: 2",
        "exp/texts/remark3.txt": "hello",
    }
    write_files(tmp_path, files)
    run = only_run(tmp_path)
    assert (run.name, points(run)) == ("exp", {"train/a.b c": [(1000, 1.5), (2000, math.inf), (0, 3)]})
    assert run.hparams == {"betas": [0.9, 0.999], "loss.clip": 0.2, "note": "a: b", "seed": 2}
    assert [(text.step, text.text) for text in run.texts["remark"]] == [(3, "hello")]


def test_flat_and_nested_spellings_of_a_key_are_one_curve_in_a_large_file(tmp_path):
    rows = ({"step": n} | ({"a/b": n} if n % 2 else {"a": {"b": n}}) for n in range(60_000))
    (tmp_path / "metrics.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    (run,) = load(tmp_path)
    assert run.series["a/b"].values.tolist() == list(range(60_000))
