import gzip
import json

import pytest

import rollscope as rs
from rollscope.core.base.progress import Progress
from rollscope.core.episodes.sources import EpisodeFinder
from rollscope.core.formats.reader import Stamp
from rollscope.core.formats.samples.reading import SampleFile
from rollscope.core.formats.samples.rows import sample_of
from support.live import Live
from support.texts import lines, said, table_of

PAIR = {"prompt": "2 + 2?", "completion": "4", "reward": 1}
CURVE = "step,reward\n1,0.5\n2,1\n"
CALL = {"function": {"name": "add", "arguments": {"a": 2}}}


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


@pytest.mark.parametrize(
    ("row", "prompt", "answer"),
    [
        ({"Question": "q", "Response": "a", "answer": "truth"}, ["prompt:q"], ["completion:a"]),
        ({"prompt": "q", "completion": ""}, ["prompt:q"], ["completion:"]),
        ({"prompt": "q", "completion": '[{"a": 1}]'}, ["prompt:q"], ['completion:[{"a": 1}]']),
        ({"prompt": "\ud83d", "completion": "a"}, ["prompt:?"], ["completion:a"]),
        (
            {"conversations": [{"from": "human", "value": "q"}, {"from": "gpt", "value": "a"}]},
            ["user:q"],
            ["assistant:a"],
        ),
        (
            {
                "prompt": json.dumps([{"role": "user", "content": [{"type": "image"}, {"type": "text", "text": "q"}]}]),
                "completion": [json.dumps({"role": "assistant", "reasoning_content": "hm", "tool_calls": [CALL]})],
            },
            ["user:[image]", "user:q"],
            ["reasoning:hm", 'tool call:add({"a": 2})'],
        ),
        (
            {
                "messages": [
                    {"role": "user", "content": "q"},
                    {"role": "assistant", "content": [{"type": "tool_use", "name": "add", "input": {}}]},
                    {"role": "user", "content": [{"type": "tool_result", "content": "4"}]},
                ]
            },
            ["user:q"],
            ["tool call:add({})", "tool:4"],
        ),
    ],
)
def test_texts_and_messages_become_turns(row, prompt, answer):
    sample = sample_of(row)
    assert [[f"{turn.role}:{turn.text}" for turn in turns] for turns in sample[:2]] == [prompt, answer]


@pytest.mark.parametrize(
    "files",
    [
        {"step_1.jsonl": PAIR, "step_2.jsonl": PAIR},
        {"rollouts/1.jsonl": PAIR, "rollouts/2.jsonl": PAIR},
        {"samples/a.jsonl": PAIR | {"step": 1}, "samples/b.jsonl": PAIR | {"global_step": "2"}},
        {"a.jsonl": PAIR | {"step": 1}, "b.jsonl": PAIR | {"step": 2}},
    ],
)
def test_files_join_the_run_that_they_lie_in(tmp_path, files):
    write(tmp_path / "run/progress.csv", CURVE)
    for name, row in files.items():
        write(tmp_path / "run" / name, lines(row))
    (run,) = rs.load(tmp_path)
    assert [(each.step, each.episode_return, each.playable) for each in rs.episodes(run)] == [
        (1, 1, True),
        (2, 1, True),
    ]
    assert run.series["reward"].values.tolist() == [0.5, 1]


def test_a_lone_file_keeps_its_curves_and_one_without_numbers_is_a_run(tmp_path):
    write(tmp_path / "a/answers.jsonl", lines(PAIR | {"step": 3}))
    write(tmp_path / "b/chats.jsonl", lines({"prompt": "hi", "completion": "hello"}))
    (scored,), (plain,) = rs.load(tmp_path / "a"), rs.load(tmp_path / "b/chats.jsonl")
    assert (scored.series["reward"].steps.tolist(), rs.episodes(scored)[0].step) == ([3], 3)
    assert said(rs.episodes(plain)[0]) == [("prompt", "hi"), ("completion", "hello")]
    assert (rs.episodes(plain)[0].step, plain.problems) == (None, ())


def test_numbers_under_such_names_are_no_episodes(tmp_path):
    write(tmp_path / "log.jsonl", lines({"step": 1, "input": [1, 2], "output": 0.5}))
    assert not rs.episodes(rs.load(tmp_path)[0])


@pytest.mark.parametrize(
    ("name", "encode"),
    [
        ("a.jsonl", lambda text: text.replace("\n", "\r\n").encode("utf-8-sig")),
        ("a.jsonl", lambda text: text.encode("utf-16")),
        ("a.jsonl.gz", lambda text: gzip.compress(text.encode())),
    ],
)
def test_files_as_people_save_them(tmp_path, name, encode):
    (tmp_path / name).write_bytes(encode(lines(PAIR | {"completion": "vier\u2028é"}, PAIR)))
    assert [each.turns[1].text for each in rs.episodes(rs.load(tmp_path)[0])] == ["vier\u2028é", "4"]


def test_damage_is_named_and_costs_only_its_line_or_file(tmp_path):
    write(tmp_path / "step_1.jsonl", '{"prompt": "cu\n' + lines(PAIR, {"note": 1}, PAIR))
    write(tmp_path / "completions/completions_00002.parquet", "PAR1 broken")
    table = table_of(tmp_path)
    assert len(table) == 2
    for told in "step_1.jsonl: line 1 is not a JSON", "has no prompt", "00002.parquet: it is not a valid Parquet":
        assert told in table.problem


def test_a_file_that_grows_or_is_rewritten_is_followed(tmp_path):
    path, finder = tmp_path / "rollouts/all.jsonl", EpisodeFinder()
    write(tmp_path / "progress.csv", CURVE)
    write(path, "")
    live, first, second = Live(tmp_path), lines(PAIR | {"step": 1}), lines(PAIR | {"step": 2})
    runs = []
    for text, steps in ("", []), (first + second[:9], [1]), (first + second, [1, 2]), (second, [2]):
        write(path, text)
        runs.append(live.run())
        table = finder.episodes(runs[-1], None, Progress())
        assert (table.columns["step"].tolist(), table.problem) == (steps, "")
    assert len(set(runs)) == len(runs)


def test_verls_uids_name_the_group_and_its_wandb_tables_repeat_their_rows(tmp_path):
    rows = ({"input": "q", "output": "a", "score": 1, "step": 1, "uid": uid} for uid in ("x_0_0", "x_1_0", "y_0_0"))
    write(tmp_path / "1.jsonl", lines(*rows))
    assert table_of(tmp_path).texts.groups.tolist() == [0, 0, 1]

    path = tmp_path / "generations_1.table.json"
    columns = ["step", "input_1", "output_1", "score_1", "input_2", "output_2", "score_2"]
    write(path, json.dumps({"columns": columns, "data": [[5, *"qa", 0, *"rb", 0], [9, *"qc", 1, *"rd", 0]]}))
    (rows,) = SampleFile(path).new_rows(Stamp.of(path.stat()), Progress())
    assert [list(row.values()) for row in rows] == [[9, "q", "c", 1], [9, "r", "d", 0]]
