import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import parquet

import rollscope as rs
from rollscope.core.base.progress import Progress
from rollscope.core.commands import run_command
from rollscope.core.episodes.sources import EpisodeFinder
from rollscope.core.episodes.text.ansi import SpanStyle, styled_spans
from rollscope.core.episodes.text.labels import group_text, parts_text
from rollscope.core.episodes.text.search import with_matches_marked
from rollscope.core.workspace.annotations import Annotation, annotation_of
from support.texts import former_id, lines, log_hacking, table_of

TRL = Path(__file__).parents[2] / "fixtures/trl/grpo"


@pytest.fixture
def hacking(tmp_path):
    with rs.get_logger("csv", tmp_path, "run") as logger:
        log_hacking(logger)
    return tmp_path / "run"


def trl_with(tmp_path, step, change):
    """The real run, with one of its tables changed."""
    path = shutil.copytree(TRL, tmp_path / "grpo") / f"completions/completions_{step:05}.parquet"
    parquet.write_table(pa.Table.from_pylist(change(parquet.read_table(path).to_pylist())), path)
    return rs.load(tmp_path / "grpo")[0]


def texts_of(run):
    return EpisodeFinder().episodes(run, None, Progress()).texts


def test_trls_totals_give_the_curve_that_it_logged_and_an_evaluation_takes_its_steps_file():
    (run,) = rs.load(TRL)
    texts = texts_of(run)
    steps, means = texts.mean_by_step(texts.rewards)
    assert steps.tolist() == [1, 2, 4, 5]
    assert means == pytest.approx(run.series["train/reward"].values[steps - 1])
    assert set(texts.steps[texts.evaluation]) == {3, 6}
    best = texts.conversation(texts.group_of(len(texts) - 1)[0])
    assert (best.rank, best.episode.episode_return, parts_text(best)) == (1, 0.5, "agrees 2 · brevity -6 × 0.25")
    assert best.advantage == pytest.approx(1.4994, abs=1e-4)


def test_an_answer_is_not_called_cut_off_by_its_steps_share():
    texts = texts_of(rs.load(TRL)[0])
    partly = np.flatnonzero((texts.cut_share > 0) & (texts.cut_share < 1))
    assert np.isnan(texts.cut_off[partly]).all()
    assert "were cut off; the log does not say which" in group_text(texts.conversation(partly[0]))


def test_without_trls_weights_there_is_no_total_and_the_advantage_ranks():
    texts = table_of(TRL / "completions").texts
    assert np.isnan(texts.rewards).all()
    assert texts.conversation(len(texts) - 1).rank == 1


def test_a_prompt_that_trl_draws_twice_makes_two_groups(tmp_path):
    texts = texts_of(trl_with(tmp_path, 1, lambda rows: rows * 2))
    assert (texts.groups[:8].tolist(), set(texts.prompts[:8])) == ([0] * 4 + [1] * 4, {0})


def test_a_reward_function_that_is_called_reward_is_only_a_part(tmp_path):
    def renamed(rows):
        return [{key.replace("agrees", "reward"): value for key, value in row.items()} for row in rows]

    run = trl_with(tmp_path, 1, renamed)
    series = {tag.replace("agrees", "reward"): each for tag, each in run.series.items()}
    texts = texts_of(replace(run, series=series, texts={"completions": run.texts["completions"][:1]}))
    assert texts.rewards.mean() == run.series["train/reward"].values[0]


def test_groups_are_ranked_and_flagged_and_a_prompt_is_followed(hacking):
    table = table_of(hacking)
    texts = table.texts
    assert texts.group_of(5).tolist() == [5, 7, 6]
    assert table.matching("no spread step = 1").tolist() == [3, 4]
    assert table.matching("no spread step = 4").tolist() == [15, 16, 17, 18, 19]
    assert table.matching("cut off").tolist() == [3, 8, 13, 18]
    assert texts.rewards[texts.across_training(0)].tolist() == [0, 0.5, 2, 2]


def test_a_search_gives_a_curve_and_no_pattern_hangs_it(hacking):
    (hacking / "text_episodes/rollouts/step_5.jsonl").write_text(
        lines({"prompt": "q", "completion": "a" * 50_000 + "!"})
    )
    texts = table_of(hacking).texts
    assert texts.mean_by_step(texts.search(r"exit\(\d", "answers", Progress()))[1].tolist() == [0, 0.2, 0.4, 0.6, 0]
    counts = {"(a+)+$": 0, "it</B>": 0, "it</b>": 20, "^done$": 20, "hard": 0}
    assert {pattern: texts.search(pattern, "answers", Progress()).sum() for pattern in counts} == counts
    assert texts.search("hard", "prompts", Progress()).sum() == 12
    with pytest.raises(rs.InputError, match="no regular expression"):
        texts.search("exit(", "answers", Progress())


def test_colours_and_matches_become_styles():
    spans = [span for span in styled_spans(with_matches_marked("a\x1b[41mé\x1b[0m hit", "hit|x*")) if span[0]]
    plain = SpanStyle()
    assert spans == [("a", plain), ("é", SpanStyle(background=1)), (" ", plain), ("hit", SpanStyle(is_match=True))]


def test_the_command_lists_searches_and_prints_them(hacking, capsys):
    assert not run_command("episodes", [str(hacking), "--search", "exit", "--text", "--json"])
    found = json.loads(capsys.readouterr().out)["episodes"]
    assert [(each["index"], each["step"], each["tag"]) for each in found[:2]] == [(5, 2, "train"), (10, 3, "train")]
    assert found[0]["turns"][1] == {"role": "tool call", "text": "run(exit(0))"}
    listed = rs.episodes(rs.load(hacking)[0])
    assert listed.table().loc[5, ["group", "prompt_id", "counters/tests"]].tolist() == [2, 0, 2]
    with pytest.raises(rs.InputError, match="episode 0 is text"):
        listed[0].open()


def test_wandb_tables_count_once_and_trls_second_of_a_step_is_its_evaluation(tmp_path):
    (run,) = rs.load(TRL)
    listed = []
    for number, step in enumerate((2, 2, 3, 3)):
        rows = parquet.read_table(TRL / f"completions/completions_{(2, 2, 4, 3)[number]:05}.parquet").to_pylist()
        path = tmp_path / f"completions_{number}.table.json"
        path.write_text(
            json.dumps({"columns": list(rows[0]), "data": [[*(row | {"step": step}).values()] for row in rows]})
        )
        listed.append(replace(run.texts["completions"][step - 1], samples_file=path))
    texts = texts_of(replace(run, texts={"completions": tuple(listed)}))
    assert (texts.steps[::4].tolist(), texts.evaluation[::4].tolist()) == ([2, 3, 3], [False, False, True])


def test_a_growing_wandb_table_without_steps_lists_each_row_once(tmp_path):
    (run,) = rs.load(TRL)
    rows, listed = [["q1", "a1"], ["q2", "a2"], ["q3", "a3"]], []
    for count in 2, 3:
        path = tmp_path / f"completions_{count}.table.json"
        path.write_text(json.dumps({"columns": ["prompt", "completion"], "data": rows[:count]}))
        listed.append(replace(run.texts["completions"][count - 1], samples_file=path))
    assert len(texts_of(replace(run, texts={"completions": tuple(listed)})).steps) == 3


@pytest.mark.parametrize(
    "name", ["rollouts/{}.jsonl", "step_{}.jsonl", "my_samples/part{}.jsonl", "completions/completions_{}.parquet"]
)
def test_notes_on_the_runs_that_each_step_once_was_are_the_runs(tmp_path, name):
    files, row = [tmp_path / name.format(step) for step in (1, 2)], {"input": "a", "output": "b", "score": 1}
    for file in files:
        file.parent.mkdir(exist_ok=True)
        parquet.write_table(pa.Table.from_pylist([row]), file) if "parquet" in name else file.write_text(lines(row))
    stored = {former_id(file): Annotation(f"name{at}", (f"tag{at}",), f"note{at}") for at, file in enumerate(files)}
    (run,) = rs.load(tmp_path)
    found = annotation_of(stored, run.id, run.aliases)
    assert {found.name, *found.whole_note.split()} == {"name0", "name1", "#tag0", "#tag1", "note0", "note1"}


@pytest.mark.parametrize(
    ("rows", "hparams", "cut_off"),
    [
        ([{"finish_reason": "MAX_TOKENS"}, {"finish_reason": {"type": "length"}}, {}], {}, [1, 1, np.nan]),
        ([{"stop_reason": 2, "finish_reason": "stop"}, {"finish_reason": "abort"}], {}, [0, np.nan]),
        ([{"completion": [{"role": "assistant", "content": "b", "finish_reason": "length"}]}], {}, [1]),
        ([{"response_length": 8}, {"response_length": 7}, {}], {"data.max_response_length": 8}, [1, 0, np.nan]),
        ([{"usage": {"completion_tokens": 8}, "max_tokens": 8}], {}, [1]),
        ([{"completion_ids": [5, 6]}, {"completion_ids": [5, 2], "truncated": False}], {"max_tokens": 2}, [1, 0]),
        ([{"completion_length": 8}, {"completion_length": 30}], {"max_completion_length": 8}, [np.nan, np.nan]),
        ([{"completion_tokens": 8}], {"actor.max_tokens": 8, "judge.max_tokens": 99}, [np.nan]),
    ],
)
def test_an_answer_is_cut_off_only_by_evidence(tmp_path, rows, hparams, cut_off):
    (tmp_path / "step_1.jsonl").write_text(lines(*({"prompt": "a", "completion": "b"} | row for row in rows)))
    np.testing.assert_array_equal(texts_of(replace(rs.load(tmp_path)[0], hparams=hparams)).cut_off, cut_off)
