"""What the user stored about the runs of release 0.1 holds for the runs that the same files make now."""

import hashlib
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from rollscope import load
from rollscope.core.workspace.annotations import Annotation, AnnotationStore
from rollscope.core.workspace.selection import Selection, SelectionState
from support.filmed_runs import film
from support.points import write_files

FIXTURES = Path(__file__).parents[3] / "fixtures"
DOWNLOAD = "Wall time,Step,Value\n1700000000,1,2\n1700000001,2,3\n"
LONG = "run,tag,step,value\na,loss,1,2\na,loss,2,3\nb,loss,1,4\nb,loss,2,5\n"
SEEDED = "run,seed,tag,step,value\n" + "".join(f"{r},{s},loss,{n},2\n" for r in "ab" for s in (1, 2) for n in (1, 2))


def released_id(path, within=""):
    return hashlib.sha256(ascii((path.parts, within)).encode()).hexdigest()[:16]


def heirs(folder, former, within=""):
    return [run.name for run in load(folder) if released_id(folder / former, within) in run.aliases]


@pytest.mark.parametrize(
    ("files", "former", "within", "count"),
    [
        ({"run-a-tag-loss.csv": DOWNLOAD, "run-b-tag-loss.csv": DOWNLOAD}, "run-a-tag-loss.csv", "", 1),
        ({"run-a-tag-loss.csv": DOWNLOAD}, "", "", 1),
        ({"wandb_export_1.csv": "Step,a - loss,a - loss__MIN,b - loss,b - loss__MIN\n1,2,2,3,3\n"}, "", "", 2),
        ({"metrics.csv": LONG}, "", "", 2),
        ({"metrics.csv": SEEDED}, "metrics.csv", "(('seed', 1),)", 2),
    ],
)
def test_tables(tmp_path, files, former, within, count):
    write_files(tmp_path, files)
    assert len(heirs(tmp_path, former, within)) == count


@pytest.mark.parametrize(
    ("stack", "former", "name"),
    [
        ("d3rlpy", "logs/offline/loss.csv", "logs/offline"),
        ("scope", "logs/scope/epstats-policy_image.mp4", "logs"),
        ("trl", "grpo/completions/completions_00003.parquet", "grpo"),
    ],
)
def test_stacks(stack, former, name):
    assert heirs(FIXTURES / stack, former) == [name]


def test_a_folder_of_videos_in_a_run_that_was_not_read(tmp_path):
    shutil.copytree(FIXTURES / "d3rlpy/logs/online", tmp_path / "online")
    film(tmp_path / "online/played/clip.mp4")
    assert heirs(tmp_path, "online/played") == ["online"]


def test_a_folder_of_videos_in_a_run_that_now_lies_above_its_log(tmp_path):
    shutil.copytree(FIXTURES / "sample_factory/train_dir/pole", tmp_path / "pole")
    film(tmp_path / "pole/played/clip.mp4")
    assert heirs(tmp_path, "pole/played") == ["pole"]


def test_each_part_of_a_former_run_shows_its_note_until_it_is_edited(tmp_path):
    write_files(tmp_path, {"metrics.csv": LONG})
    former, (a, b) = released_id(tmp_path), load(tmp_path)
    store, selection = AnnotationStore(), Selection()
    store.edit([former], lambda _: Annotation("sweep", ("x",), "dips"))
    selection.take_annotations(store.sync())
    selection.restore(SelectionState(hidden=[former], highlighted=[former], current=former))
    selection.take_aliases([a, b])
    assert selection.hidden == selection.highlighted == {a.id, b.id}
    assert selection.current_id == a.id
    inherited = Annotation("", ("x",), "sweep\n\ndips")
    assert selection.annotation(a.id) == selection.annotation(b.id) == inherited

    store.edit([a.id], lambda old: replace(old, tags=(), note=""), selection.aliases, selection.shared_aliases)
    store.edit(["another"], lambda old: replace(old, note="later"))
    selection.take_annotations(store.sync())
    assert (selection.annotation(a.id), selection.annotation(b.id)) == (Annotation(), inherited)
