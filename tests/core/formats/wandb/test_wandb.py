import json
import math
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rollscope.core.formats.wandb import fragments, records
from rollscope.core.formats.wandb.reader import WandbLog
from rollscope.core.ingest.cache import SourceCache
from rollscope.core.ingest.loading import load
from rollscope.core.runs import Status, StepUnit
from support.clips import write_clip
from support.live import Live, age, contents, footprint
from support.offline_tools import run_script
from support.wandb_logs import framed

WRITER = """
    import sys, time
    import numpy as np, wandb

    folder, clip = sys.argv[1:]
    settings = wandb.Settings(x_disable_stats=True, x_disable_meta=True, disable_git=True, silent=True)
    start = dict(dir=folder, project="walk", settings=settings)
    with wandb.init(id="first1", name="<b>ppo</b>", config={"lr": 0.1, "model": {"hidden": [8]}}, **start) as run:
        run.define_metric("eval/*", step_metric="global_step")
        for step in range(300):
            run.log({"loss": {"actor": step / 4}, "global_step": step * 10**7, "nan": float("nan")})
        run.log({"eval/return": 5, "note": "é" * 40_000, "solved": True})
        run.log({"eval/a/b/c/video": wandb.Video(clip, format="mp4"), "q": wandb.Histogram([1, 2, 2, 3], num_bins=2)})
        run.log({"view": wandb.Image(np.zeros((4, 4, 3), np.uint8)), "table": wandb.Table(["a"], [[1]])})
        run.config.update({"lr": 0.2}, allow_val_change=True)
    with wandb.init(id="second2", group="seeds", **start) as run:
        run.log({"return": 1}, step=10)
    time.sleep(1)  # a folder is named after the second in which it was made
    run = wandb.init(id="second2", group="seeds", resume="allow", **start)
    run.log({"return": 2}, step=20)
    print("Traceback (most recent call last):\\nValueError: no luck", file=sys.stderr, flush=True)
    run.finish(exit_code=1)
"""


@pytest.mark.slow
def test_runs_written_by_wandb(tmp_path):
    logs = tmp_path / "logs"
    logs.mkdir()
    run_script(WRITER, logs, write_clip(tmp_path / "clip.mp4", 5), cwd=tmp_path)
    before = footprint(logs)
    runs = load(logs)
    assert footprint(logs) == before
    assert not runs.problems
    first, resumed = runs

    assert (first.id, first.name, first.status) == ("first1", "<b>ppo</b>", Status.FINISHED)
    assert first.hparams == {"lr": 0.2, "model.hidden": [8]}
    assert set(first.series) == {"loss/actor", "global_step", "nan", "eval/return", "solved"}
    actor = first.series["loss/actor"]
    assert (actor.steps.tolist(), actor.values.tolist()) == (list(range(300)), [step / 4 for step in range(300)])
    assert np.isfinite(actor.wall_times).all()
    assert np.isnan(first.series["nan"].values).sum() == 300
    returns = first.series["eval/return"]
    assert (returns.steps.tolist(), returns.step_unit) == ([2_990_000_000], StepUnit.ENV_STEP)
    assert first.convert_step(7, actor.step_unit, StepUnit.ENV_STEP) == 70_000_000
    assert [(text.step, text.text) for text in first.texts["note"]] == [(300, "é" * 40_000)]
    (video,) = first.videos
    assert (video.tag, video.step, video.frames) == ("eval/a/b/c/video", 2_990_000_000, 5)
    (histogram,) = first.histograms["q"]
    assert (histogram.step, histogram.edges.tolist(), histogram.counts.tolist()) == (301, [1, 2, 3], [1, 3])
    assert [(image.step, image.file.is_file()) for image in first.images["view"]] == [(302, True)]

    assert len(list(logs.glob("wandb/*-second2"))) == 2
    assert (resumed.id, resumed.status, resumed.hparams) == ("second2", Status.FAILED, {"wandb.group": "seeds"})
    assert resumed.series["return"].steps.tolist() == [10, 20]
    assert "ValueError: no luck" in resumed.error

    # The same bytes, arriving a piece at a time.
    (log,) = first.path.glob("*.wandb")
    data = log.read_bytes()
    log.write_bytes(b"")
    live = Live(first.path)
    for start in range(0, len(data), 16384):
        assert (live.run().status, live.run().problems) == (Status.RUNNING, ())
        with log.open("ab") as file:
            file.write(data[start : start + 16384])
    assert contents(live.run()) == contents(first)


@pytest.fixture(scope="module")
def wandb_messages():
    from wandb.proto import wandb_internal_pb2

    return wandb_internal_pb2


@pytest.fixture(scope="module")
def record(wandb_messages):
    return lambda **fields: wandb_messages.Record(**fields).SerializeToString()


@pytest.fixture(scope="module")
def row(record):
    """As W&B 0.16 writes it: each value whole, under a plain key."""

    def serialised(step, values):
        items = [{"key": key, "value_json": json.dumps(value)} for key, value in values.items()]
        return record(history={"item": items, "step": {"num": step}})

    return serialised


def write_log(folder, data):
    path = folder / "run-abc.wandb"
    with path.open("ab") as file:
        file.write(data[file.tell() :])
    return path


def steps_in(run, tag="loss"):
    return run.series[tag].steps.tolist() if tag in run.series else []


def test_the_older_layout_of_rows(tmp_path, row):
    values = {
        "loss": {"actor": 1.5, "critic": -math.inf},
        "q": {"_type": "histogram", "values": [1, 2], "packedBins": {"min": 0, "size": 0.5, "count": 2}},
        "views": {"_type": "images/separated", "filenames": ["media/a.png", "../../../outside.png"], "width": 4},
        "video": {"_type": "video-file", "path": "media/videos/x_0_ff.mp4", "size": 1},
    }
    write_log(tmp_path, framed([row(3, values), row(4, {"loss/actor": 2}), row(5, {"loss": {"actor": 3}})])[0])
    live = Live(tmp_path)
    write_clip(tmp_path / "files/media/videos/x_0_ff.mp4", 2)
    run = live.run()
    assert {tag: series.values.tolist() for tag, series in run.series.items()} == {
        "loss/actor": [1.5, 2, 3],
        "loss/critic": [-math.inf],
    }
    assert run.histograms["q"][0].edges.tolist() == [0, 0.5, 1]
    assert [image.file for image in run.images["views"]] == [tmp_path / "files/media/a.png"]
    assert [(video.tag, video.step) for video in run.videos] == [("video", 3)]


def test_an_axis_declared_late_moves_the_earlier_points(tmp_path, row, record):
    log = [row(0, {"loss": 1, "x": 50, "y": 7}), row(1, {"loss": 2})]
    live = Live(tmp_path)
    for metric, steps in [
        ({"name": "loss"}, [0, 1]),
        ({"glob_name": "*", "step_metric": "x"}, [50, 50]),
        ({"name": "loss", "step_metric": "y"}, [7, 7]),
        ({"name": "loss", "step_metric": "_step"}, [0, 1]),
    ]:
        log.append(record(metric=metric))
        write_log(tmp_path, framed(log)[0])
        assert steps_in(live.run()) == steps


def test_a_removed_hparam_goes_and_a_silent_run_was_interrupted(tmp_path, record):
    log = [record(run={"config": {"update": [{"key": key, "value_json": "1"} for key in ("a", "b", "_wandb")]}})]
    write_log(tmp_path, framed(log)[0])
    live = Live(tmp_path)
    assert (live.run().hparams, live.run().status) == ({"a": 1, "b": 1}, Status.RUNNING)
    write_log(tmp_path, framed([*log, record(config={"remove": [{"key": "a"}]})])[0])
    age(tmp_path)
    assert (live.run().hparams, live.run().status, live.run().problems) == ({"b": 1}, Status.INTERRUPTED, ())


@pytest.mark.parametrize("within", [b"", b"\x12\x02"], ids=["record", "row"])
def test_a_length_that_reaches_past_its_record_does_not_swallow_the_next(tmp_path, row, within):
    for length in range(1, 60):
        folder, overlong = tmp_path / str(length), within + bytes([0x7A, length])
        folder.mkdir()
        write_log(folder, framed([row(0, {"loss": 1}), overlong, row(1, {"loss": 1}), row(2, {"loss": 1})])[0])
        (run,) = load(folder)
        assert (steps_in(run), len(run.problems)) == ([0, 1, 2], 1)


def test_a_histogram_that_cannot_be_drawn_is_left_out(tmp_path, row):
    histograms = [
        {"values": [1], "bins": [0, math.inf]},
        {"values": [math.nan], "bins": [0, 1]},
        {"values": [], "bins": [0]},
        {"values": [1], "packedBins": {"min": 0, "size": math.inf}},
        {"values": [1], "bins": [0, 1]},
    ]
    rows = [row(step, {"q": {"_type": "histogram", **each}}) for step, each in enumerate(histograms)]
    write_log(tmp_path, framed(rows)[0])
    (run,) = load(tmp_path)
    assert [histogram.step for histogram in run.histograms["q"]] == [4]
    assert ["'q' at step 0" in problem.message for problem in run.problems] == [True]


def test_a_malformed_record_with_a_valid_checksum_costs_only_itself(tmp_path, row, record):
    bad_json = record(history={"item": [{"key": "loss", "value_json": "[" * 100_000}]})
    write_log(
        tmp_path, framed([row(0, {"loss": 1}), b"\x12\xff", row(1, {"loss": 1}), bad_json, row(2, {"loss": 1})])[0]
    )
    (run,) = load(tmp_path)
    assert steps_in(run) == [0, 1, 2]
    assert ["malformed" in problem.message for problem in run.problems] == [True]


def test_an_endless_record_is_refused_in_bounded_memory(tmp_path, row):
    start, _ = framed([row(0, {"loss": 1}), bytes(3 * fragments.BLOCK_BYTES)])
    first_block, middle_block = start[: fragments.BLOCK_BYTES], start[fragments.BLOCK_BYTES : 2 * fragments.BLOCK_BYTES]
    path = write_log(tmp_path, first_block + middle_block * (2 * records.LARGEST_RECORD_BYTES // fragments.BLOCK_BYTES))
    tracemalloc.start()
    try:
        (run,) = load(tmp_path)
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
        path.unlink()
    assert steps_in(run) == [0]
    assert [(problem.file, "longer than 64 MB" in problem.message) for problem in run.problems] == [(path, True)]
    assert peak_bytes < 3 * records.LARGEST_RECORD_BYTES


def test_a_cached_log_is_followed_from_where_it_ended(tmp_path, row, record):
    log = [*(row(step, {"loss": step, "pad": "x" * 1000}) for step in range(300)), record(exit={})]
    age(write_log(tmp_path, framed(log)[0]))
    Live(tmp_path, cache=SourceCache())
    live = Live(tmp_path, cache=SourceCache())
    (before,) = live.library.runs.values()
    write_log(tmp_path, framed([*log, row(300, {"loss": 0})])[0])
    assert steps_in(live.run()) == list(range(301))
    assert live.run().series["loss"].lineage is before.series["loss"].lineage


def test_a_folder_from_before_transaction_logs(tmp_path):
    folder = tmp_path / "run-20190101_120000-abc"
    folder.mkdir()
    (folder / "config.yaml").write_text("wandb_version: 1\nlr:\n  desc: null\n  value: 0.1\n")
    (folder / "wandb-history.jsonl").write_text('{"_step": 4, "loss": 1}\n{"_step": 5, "loss": "NaN"}\n')
    (folder / "wandb-events.jsonl").write_text('{"system.cpu": 4, "_runtime": 1}\n{"system.cpu": 4, "_runtime": 2}\n')
    run = Live(tmp_path).run()
    assert (run.id, run.hparams, list(run.series), steps_in(run)) == ("abc", {"lr": 0.1}, ["loss"], [4, 5])


SIZES = st.lists(st.sampled_from([0, 10, 5000, 32_720, 32_730, 70_000]), min_size=1, max_size=8)


def near_an_edge(data, ends):
    """Positions anywhere, and around where records and blocks end."""
    edges = [0, *ends, *range(0, len(data), fragments.BLOCK_BYTES)]
    near = st.builds(lambda edge, by: min(max(edge + by, 0), len(data) - 1), st.sampled_from(edges), st.integers(-9, 9))
    return near | st.integers(0, len(data) - 1)


@given(sizes=SIZES, drawn=st.data())
def test_cut_anywhere_a_log_gives_a_prefix_and_completes_later(tmp_path_factory, row, sizes, drawn):
    data, ends = framed([row(step, {"loss": 1, "pad": "x" * size}) for step, size in enumerate(sizes)])
    folder = tmp_path_factory.mktemp("cut")
    live = Live(folder, readers=[WandbLog])
    for cut in [*sorted(drawn.draw(st.lists(near_an_edge(data, ends), max_size=3))), len(data)]:
        write_log(folder, data[:cut])
        run = live.run()
        assert (steps_in(run), run.problems) == ([step for step, end in enumerate(ends) if end <= cut], ())


@pytest.mark.slow
@given(sizes=SIZES, drawn=st.data(), flip=st.integers(1, 255))
def test_a_flipped_byte_costs_only_its_record(tmp_path_factory, row, sizes, drawn, flip):
    data, ends = framed([row(step, {"loss": 1, "pad": "x" * size}) for step, size in enumerate(sizes)])
    position = drawn.draw(near_an_edge(data, ends))
    damaged = bytearray(data)
    damaged[position] ^= flip
    folder = tmp_path_factory.mktemp("flipped")
    write_log(folder, damaged[: drawn.draw(near_an_edge(data, ends))])
    live = Live(folder, readers=[WandbLog])
    path = write_log(folder, damaged)
    live.run()
    age(path)
    run = live.run()

    hit = sum(end <= position for end in ends)
    in_padding = data[position] == 0 and -position % fragments.BLOCK_BYTES in range(1, 7) and position >= 7
    every = list(range(len(sizes)))
    if position < len(records.MAGIC) or (in_padding and not run.problems):
        assert steps_in(run) == every
    else:
        assert steps_in(run) == [step for step in every if step != hit]
        assert [problem.file for problem in run.problems] == [path]


@given(st.binary(max_size=300), st.integers(1, 300))
def test_noise_is_a_named_problem(tmp_path_factory, noise, repeats):
    path = write_log(tmp_path_factory.mktemp("noise"), records.MAGIC + b"\xff" * 7 + noise * repeats)
    age(path)
    run = Live(path.parent, readers=[WandbLog]).run()
    assert (run.series, [problem.file for problem in run.problems]) == ({}, [path])
