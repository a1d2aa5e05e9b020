"""A file from a newer release is refused by name, whatever else is in it, and stays as it is."""

import json

import numpy as np
import pytest
from safetensors.numpy import save_file

import rollscope as rs
from rollscope.core.base.settings import Settings
from rollscope.core.commands import run_command
from rollscope.core.episodes.bookmarks import read_bookmarks, set_bookmark
from rollscope.core.formats.rollscope.signals_file import read_signals
from rollscope.core.index_search.datasets.store import list_datasets, rename_dataset
from rollscope.core.index_search.search.reports import Reports
from rollscope.core.ingest.rollout_store import RolloutStore
from rollscope.core.training.checkpoints.store import set_pinned
from rollscope.core.workspace.annotations import Annotation, AnnotationStore
from rollscope.core.workspace.views import read_view
from support.points import only_run
from support.releases import STORED
from support.trainables import files_of

NEWER = {"version": 1000, "laid out": "otherwise"}
CHECKPOINT = "logs/ppo/checkpoint_000001"


def make_newer(file):
    if file.suffix == ".npz":
        np.savez(file, about=json.dumps(NEWER))
    elif file.suffix == ".safetensors":
        save_file({"other": np.zeros(1)}, file, {"layout": json.dumps(NEWER)})
    elif file.suffix == ".reports":
        file.write_text(f"\n1 {json.dumps(NEWER)}")
    else:
        kind = {key: value for key, value in json.loads(file.read_text()).items() if key == "format"}
        file.write_text(json.dumps(kind | NEWER))


def contents(folder):
    return {path: content for path, content in files_of(folder).items() if not path.name.endswith(".lock")}


@pytest.fixture
def refused(stored, monkeypatch):
    """Makes a file newer, and checks that each call raises an error that says so."""
    monkeypatch.chdir(stored)

    def refused(pattern, *calls):
        (file,) = stored.glob(pattern)
        make_newer(file)
        before = contents(stored)
        for call in calls:
            with pytest.raises(rs.InputError, match="newer Rollscope") as raised:
                call()
            assert str(file) in str(raised.value)
        assert contents(stored) == before

    return refused


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("logs/ppo/run.json", "resume logs/ppo --steps 48"),
        (f"{CHECKPOINT}/checkpoint.json", "resume logs/ppo --steps 48"),
        (f"{CHECKPOINT}/checkpoint.json", f"fork {CHECKPOINT} --steps 48 --out new"),
        (f"{CHECKPOINT}/checkpoint.json", f"rollout {CHECKPOINT} --out new"),
        (f"{CHECKPOINT}/trainer.safetensors", "resume logs/ppo --steps 48"),
        (f"{CHECKPOINT}/trainer.safetensors", f"fork {CHECKPOINT} --steps 48 --out new"),
        (f"{CHECKPOINT}/policy.safetensors", "resume logs/ppo --steps 48"),
        (f"{CHECKPOINT}/policy.safetensors", f"rollout {CHECKPOINT} --out new"),
        ("logs/dqn/checkpoint_000000/replay*.safetensors", "resume logs/dqn --steps 48"),
        ("logs/sac/checkpoint_000000/replay*.safetensors", "fork logs/sac/checkpoint_000000 --steps 48 --out new"),
        ("logs/search/checkpoint_000000/trainer.safetensors", "resume logs/search --steps 3"),
        ("logs/search/search.reports", "resume logs/search --steps 3"),
        ("home/datasets/*/dataset.json", "resume logs/search --steps 3"),
        ("home/datasets/*/dataset.json", "index-search Meadows --iterations 1"),
        ("logs/sweep/sweep.json", "sweep --out logs/sweep --retry"),
        ("logs/sweep/sweep.json", "sweep CartPole-v1 --out logs/sweep"),
    ],
)
def test_a_command_refuses_in_one_line(stored, monkeypatch, capsys, name, line):
    monkeypatch.chdir(stored)
    (file,) = stored.glob(name)
    make_newer(file)
    before = contents(stored)
    command, *arguments = line.split()
    with pytest.raises(SystemExit, match="2"):
        run_command(command, arguments)
    (message,) = capsys.readouterr().err.splitlines()
    assert str(file) in message
    assert "newer Rollscope" in message
    assert contents(stored) == before


@pytest.mark.parametrize("name", ["logs/ppo/run.json", f"{CHECKPOINT}/checkpoint.json", "logs/played/rollout.json"])
def test_opening_names_it_as_a_problem_and_shows_the_rest(stored, name):
    make_newer(stored / name)
    runs = rs.load(stored / "logs")
    assert [(problem.file, "newer Rollscope" in problem.message) for problem in runs.problems] == [
        (stored / name, True)
    ]
    assert "episode/return" in next(run for run in runs if run.name == "ppo").series


def test_a_logger_does_not_go_on_with_the_run(refused):
    refused("logs/logged/run.json", lambda: rs.get_logger("rollscope", "logs", "logged"))


def test_a_checkpoint_is_not_pinned_nor_given_to_a_trainable(refused, stored):
    refused(
        "logs/climber/checkpoint_000000/checkpoint.json",
        lambda: set_pinned(stored / "logs/climber/checkpoint_000000", True),
        lambda: rs.resume("logs/climber", 3, plugins=STORED / "climber.py"),
    )


def test_signals_and_reports(refused, stored):
    refused("logs/played/episode-000.npz", lambda: read_signals(stored / "logs/played/episode-000.npz"))
    refused("logs/search/search.reports", Reports(stored / "logs/search").read)


def test_a_rollout_in_the_store(stored):
    (file,) = stored.glob("home/rollouts/*/rollout.json")
    make_newer(file)
    stored_rollouts = RolloutStore()
    stored_rollouts.poll()
    assert [(problem.file, "newer Rollscope" in problem.message) for problem in stored_rollouts.problems] == [
        (file, True)
    ]


def test_a_dataset(refused):
    (dataset,), _ = list_datasets()
    refused("home/datasets/*/dataset.json", lambda: rename_dataset(dataset, "Fields"))
    datasets, (problem,) = list_datasets()
    assert (datasets, "newer Rollscope" in problem) == ([], True)


def test_a_view(refused, stored):
    refused("paper.rollscope", lambda: read_view(stored / "paper.rollscope"))


def test_annotations_and_bookmarks(refused, stored):
    run, edited = only_run(stored / "logs/ppo"), AnnotationStore()
    edited.edit([run.id], lambda _: Annotation("mine"))
    refused("home/annotations/runs.json", AnnotationStore().sync, edited.sync)
    episode = run.id, run.videos[-1]
    refused(
        "home/bookmarks/*.json",
        lambda: read_bookmarks(*episode),
        lambda: set_bookmark(*episode, 1, "mine"),
        lambda: set_bookmark(*episode, 2, None),
    )


def test_settings(refused, stored):
    refused("home/settings/settings.json", Settings().load)
    before = contents(stored)
    Settings().save({"window": {"theme": "light"}})
    assert contents(stored) == before
