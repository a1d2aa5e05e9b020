import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from rollscope.core.base.errors import UnreadableError
from rollscope.core.runs import Run
from rollscope.core.workspace.annotations import Annotation, AnnotationStore, tags_in
from rollscope.core.workspace.selection import Selection, SelectionState
from rollscope.core.workspace.views import read_view, write_view


def test_two_windows_keep_each_others_edits():
    def tag_often(letter):
        store = AnnotationStore()
        for number in range(5):
            store.edit(["run"], lambda old, tag=f"{letter}{number}": replace(old, tags=(*old.tags, tag)))
            store.sync()

    watcher = AnnotationStore()
    assert watcher.sync() == {}
    with ThreadPoolExecutor() as pool:
        list(pool.map(tag_often, "ab"))
    assert sorted(watcher.sync()["run"].tags) == [f"{letter}{number}" for letter in "ab" for number in range(5)]


@pytest.mark.parametrize(("stored", "cause"), [("{cut", "JSON"), ('{"format": "rollscope", "version": 9}', "newer")])
def test_a_file_that_cannot_be_used_is_left_alone_and_the_edit_waits(stored, cause):
    store = AnnotationStore()
    store.path.parent.mkdir()
    store.path.write_text(stored)
    store.edit(["run"], lambda old: replace(old, note="größe"))
    with pytest.raises(UnreadableError, match=f"runs.json.*{cause}"):
        store.sync()
    assert store.path.read_text() == stored
    store.path.unlink()
    assert store.sync() == {"run": Annotation(note="größe")}


def test_tags_as_people_type_them():
    assert tags_in(" #best, paper  best,,") == ("best", "paper")


def test_a_view_finds_its_runs_and_files_in_a_moved_tree(tmp_path):
    def runs_under(top, prefix):
        places = {"a": top / "logs/a", "b": top / "logs/all.db", "c": top / "logs/all.db"}
        return [Run(prefix + name, name, path, top / "logs") for name, path in places.items()]

    def state(top, prefix):
        return {
            "ids": {f"{prefix}c": [f"{prefix}a", f"{prefix}b"]},
            "file": str(top / "logs/a/x.mp4"),
            "text": "@run:0",
        }

    old, new = tmp_path / "old", tmp_path / "new"
    write_view(old / "views/v.rollscope", [old / "logs"], runs_under(old, "old-"), state(old, "old-"))
    assert "old" not in (old / "views/v.rollscope").read_text().replace("folders", "")
    old.rename(new)
    view = read_view(new / "views/v.rollscope")
    assert view.folders == (new / "logs",)
    assert view.sections(runs_under(new, "new-")) == state(new, "new-")
    assert [run and run.name for run in view.find(runs_under(new, "new-")[:2])] == [None, "a", "b"]


VALID = {"format": "rollscope-view", "version": 1, "folders": ["logs"], "runs": [], "sections": {}}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "damaged"),
        ("[" * 5000, "damaged"),
        ("[]", "not a Rollscope view"),
        (json.dumps(VALID | {"version": 2, "folders": 5}), "newer Rollscope"),
        (json.dumps(VALID | {"version": "one"}), "damaged"),
        (json.dumps(VALID | {"folders": "logs"}), "damaged"),
        (json.dumps(VALID | {"folders": ["a\0"]}), "damaged"),
        (json.dumps(VALID | {"runs": [{}]}), "missing required field `path`"),
        (json.dumps(VALID | {"folders": ["/logs"]}), "not a relative path"),
        (json.dumps(VALID | {"sections": {"a": "@path:/logs"}}), "not a relative path"),
    ],
    ids=range(10),
)
def test_a_bad_view_names_its_file_and_the_cause(tmp_path, text, cause):
    (tmp_path / "v.rollscope").write_text(text)
    with pytest.raises(UnreadableError, match=f"v.rollscope: .*{cause}"):
        read_view(tmp_path / "v.rollscope")


def test_revealing_a_run_drops_only_the_filter_that_leaves_it_out(tmp_path):
    run, selection = Run("id", "ppo", tmp_path, tmp_path, hparams={"lr": 1}), Selection()
    selection.restore(SelectionState(query="ppo", condition="lr > 1", hidden=["id"]))
    assert selection.matching([run]) == []
    selection.reveal(run)
    assert (selection.matching([run]), selection.query, selection.hidden) == ([run], "ppo", set())
