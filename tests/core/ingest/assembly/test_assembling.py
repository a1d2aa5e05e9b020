import json
import shutil
from dataclasses import replace

import pytest

from rollscope.core.runs import StepUnit
from rollscope.core.runs.distinct_names import with_distinct_names
from support.tiny_format import following, points, steps_of, write


def clips(runs):
    return {run.name: [video.file.name for video in run.videos] for run in runs}


def test_files_of_one_reader_are_joined_in_path_order_as_either_grows(tmp_path):
    first, second = write(tmp_path / "1.points", points([1])), write(tmp_path / "2.points", points([5]))
    live = following(tmp_path)
    lineage = live.run().series["loss"].lineage
    write(second, points([6]), "a")
    assert live.run().series["loss"].lineage is lineage
    write(first, points([2]), "a")
    assert steps_of(live.run()) == [1, 2, 5, 6]
    assert live.run().series["loss"].lineage is not lineage


def test_loose_files_make_a_run_until_a_log_appears_above_them(tmp_path):
    write(tmp_path / "a/eval/videos/1.clip", "#")
    live = following(tmp_path)
    assert clips(live.runs()) == {"a/eval": ["1.clip"]}
    log = write(tmp_path / "a/x.points", points([1]))
    assert clips(live.runs()) == {"a": ["1.clip"]}
    log.unlink()
    assert clips(live.runs()) == {"a/eval": ["1.clip"]}


def test_only_a_run_with_an_id_owns_files_far_below_it(tmp_path):
    write(tmp_path / "plain/x.points", points([1]))
    write(tmp_path / "tracked/card.json", '{"id": "abc"}')
    for name in ("plain", "tracked"):
        write(tmp_path / name / "1/2/3/4/5/far.clip", "#")
    assert clips(following(tmp_path).runs()) == {"plain": [], "plain/1/2/3/4/5": ["far.clip"], "tracked": ["far.clip"]}


def test_a_label_gives_a_loose_file_its_step(tmp_path):
    write(tmp_path / "card.json", json.dumps({"clips": {"b.clip": 10, "a.clip": 20}}))
    live = following(tmp_path)
    for name in "abc":
        write(tmp_path / f"{name}.clip", "#")
    assert [(video.file.stem, video.step, video.step_unit) for video in live.run().videos] == [
        ("b", 10, StepUnit.ENV_STEP),
        ("a", 20, StepUnit.ENV_STEP),
        ("c", None, None),
    ]


def test_news_about_a_run_waits_for_it_and_joins_no_other(tmp_path):
    write(tmp_path / "x.points", points([1]))
    write(tmp_path / "trial/card.json", '{"only_about": true, "lr": 1}')
    live = following(tmp_path)
    assert live.run().hparams == {}
    write(tmp_path / "trial/x.points", points([1]))
    assert {run.path: run.hparams for run in live.runs()} == {tmp_path: {}, tmp_path / "trial": {"lr": 1}}


def test_an_id_does_not_depend_on_which_folder_was_opened(tmp_path):
    log = write(tmp_path / "a/b/x.points", points([1]))
    assert len({following(root).run().id for root in (tmp_path, log.parent, log)}) == 1


def test_a_writers_id_survives_a_move_and_a_copy_gets_its_own(tmp_path):
    write(tmp_path / "a/card.json", '{"id": "abc"}')
    live = following(tmp_path)
    (tmp_path / "a").rename(tmp_path / "b")
    assert (live.run().name, live.run().id) == ("b", "abc")
    shutil.copytree(tmp_path / "b", tmp_path / "c")
    ids = [run.id for run in live.runs()]
    assert ids[0] == "abc" != ids[1]
    write(tmp_path / "c/x.points", points([1]))
    assert [run.id for run in live.runs()] == ids


@pytest.mark.parametrize("opened", [".", "logs", "logs/ppo", "logs/ppo/x.points"])
def test_equal_names_are_told_apart_by_their_opened_paths(tmp_path, opened):
    days = ("monday", "tuesday")
    for day in days:
        write(tmp_path / day / "logs/ppo/x.points", points([1]))
    runs = [following(tmp_path / day / opened).run() for day in days]
    assert [run.name for run in with_distinct_names(runs)] == [f"{day}/logs/ppo" for day in days]


def test_equal_names_in_one_folder_are_told_apart_by_their_ids(tmp_path):
    write(tmp_path / "ppo/x.points", points([1]))
    runs = [replace(following(tmp_path).run(), id=run_id) for run_id in "ab"]
    assert [run.name for run in with_distinct_names(runs)] == ["ppo (a)", "ppo (b)"]
