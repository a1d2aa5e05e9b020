"""Writers to kill. `work` takes up whatever is in its folder and tells what it has done; `check` holds it to that."""

import os
import time
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch

import rollscope as rs
from rollscope.core.base.progress import Progress
from rollscope.core.base.settings import Settings
from rollscope.core.episodes.bookmarks import read_bookmarks, set_bookmark
from rollscope.core.episodes.datasets.marks import read_marks, set_marks
from rollscope.core.episodes.sources import EpisodeFinder
from rollscope.core.formats.checkpoints.opening import open_weights
from rollscope.core.formats.rollscope.layout import checkpoint_folders
from rollscope.core.formats.rollscope.signals_file import read_signals
from rollscope.core.index_search.datasets.store import import_dataset, list_datasets, remove_dataset, rename_dataset
from rollscope.core.index_search.jobs import Limit, search_job
from rollscope.core.index_search.search.reports import Reports
from rollscope.core.recording.event_writer import EventWriter
from rollscope.core.remote.address import parse_address
from rollscope.core.remote.connections import close_connections
from rollscope.core.remote.placeholders import size_on_host
from rollscope.core.runs import Video
from rollscope.core.runs.dataset import EpisodeDataset
from rollscope.core.training.execution.foreground import run_in_foreground
from rollscope.core.training.jobs.job import fork_job, resume_job, train_job, trainable_job
from rollscope.core.workspace.annotations import Annotation, AnnotationStore
from rollscope.core.workspace.views import read_view, write_view
from support import band_sets, teams
from support.events import EVENT_FILE, scalar_record
from support.live import age, contents
from support.points import points, write_files
from support.ssh_host import local_shell
from support.texts import attempt
from support.trainables import curves, final_weights
from support.training_settings import QUICK


class Scenario:
    ways = ("between two changes", "within a write", "by a timer")

    def __init__(self, root):
        root.mkdir(parents=True)
        self.root = root

    def learn(self, folder):
        """From a folder whose writer was never killed."""

    def check_finished(self, folder):
        pass


def settled_runs(folder):
    """As they are seen once it is plain that the writer has gone, and a file that ends early is a problem."""
    if not folder.exists():
        return []
    age(folder)
    runs = rs.load(folder, cache=False)
    # A folder that is still empty says so.
    assert all(not runs and "no files yet" in problem.message for problem in runs.problems), runs.problems
    return runs


def open_media(run):
    for video in run.videos + run.superseded_videos:
        with rs.open_video(video.file) as frames:
            assert len(frames) == video.frames
            assert frames[len(frames) - 1].shape == (video.height, video.width, 3)
        assert not video.signals_file or read_signals(video.signals_file).steps == video.frames - 1
    for checkpoint in run.checkpoints:
        tensors = [tensor.load() for tensor in open_weights(checkpoint.file).tensors.values()]
        assert sum(tensor.size for tensor in tensors) == checkpoint.parameters


def outcome(run):
    """All that must repeat."""
    episodes = EpisodeFinder().episodes(run, None, Progress())
    assert not episodes.problem, episodes.problem
    played = np.column_stack([episodes.columns["step"], episodes.columns["return"]])[
        ~episodes.recorded & ~episodes.superseded
    ]
    return {
        **{tag: each for tag, each in curves(run).items() if not tag.endswith("per_second")},
        "videos": [(video.step, video.file.name, video.episode_return) for video in run.videos],
        "episodes": played.tolist(),
    }


def ending(run):
    names = {path.relative_to(run.path) for path in run.path.rglob("*") if "tfevents" not in path.name}
    # A trial that is killed just after it has finished leaves the note of its writer, which no reader then heeds.
    names = {name for name in names if name.parts[0] not in ("superseded", "episode_logs", ".writer.json")}
    return {"status": run.status, "weights": final_weights(run.path), "files": names} | outcome(run)


def assert_equal(found, expected):
    different = {
        key: (found.get(key), expected.get(key)) for key in found | expected if found.get(key) != expected.get(key)
    }
    assert not different, different


class Training(Scenario):
    def __init__(self, job_for, root):
        super().__init__(root)
        self.job_for = job_for

    def work(self, folder, done):
        run = folder / "run"
        job = resume_job(run) if (run / "run.json").exists() else self.job_for(run)
        run_in_foreground(job, Progress(lambda step, _: done([step, [path.name for path in checkpoint_folders(run)]])))

    def learn(self, folder):
        (run,) = settled_runs(folder / "run")
        self.outcome, self.ending = outcome(run), ending(run)

    def check(self, folder, facts):
        step, saved = facts[-1] if facts else (-1, [])
        if not (runs := settled_runs(folder / "run")):
            assert not facts
            return
        (run,) = runs
        assert run.status in ("interrupted", "finished")
        assert max((each.file.name for each in run.checkpoints), default="") >= max(saved, default="")
        open_media(run)
        found = outcome(run)
        for key, every in self.outcome.items():
            assert found.get(key, []) == every[: len(found.get(key, []))], (key, found[key], every)
            assert len(found.get(key, [])) >= sum(item[0] < step for item in every), (key, step, found.get(key))

    def check_finished(self, folder):
        assert_equal(ending(*settled_runs(folder / "run")), self.ending)


def algorithm_job(algo, out, **more):
    env, settings = QUICK[algo]
    recording = {"eval_every": 128, "checkpoint_every": 64, "keep_checkpoints": 1, "max_episode_steps": 4}
    return train_job(env, algo, settings | recording | more, out, steps=256)


def team_job(out):
    recording = {"eval_every": 36, "checkpoint_every": 18, "keep_checkpoints": 1, "max_episode_steps": 4}
    settings = teams.QUICK | recording | {"central_critic": True}
    return train_job("Rollscope/MultiRobotFactory-v0", "ppo", settings, out, steps=72)


class EnvProcesses(Training):
    """They end by themselves once their run is dead."""

    ways = ("between two changes", "by a timer")
    """A limit on the size of files would pass on to them."""

    def __init__(self, root):
        super().__init__(partial(algorithm_job, "ppo", env_processes=2), root)

    def check(self, folder, facts):
        patience = time.monotonic() + 60
        while left := processes_started_with(f"ROLLSCOPE_HOME={folder / 'home'}"):
            assert time.monotonic() < patience, f"the processes {left} are left"
            time.sleep(0.1)
        super().check(folder, facts)


def processes_started_with(variable):
    found = []
    for file in Path("/proc").glob("[0-9]*/environ"):
        with suppress(OSError):
            found += [file.parent.name] * (os.fsencode(variable) in file.read_bytes().split(b"\0"))
    return found


class Drifter(rs.Trainable):
    """Returns its state, and makes many checkpoints that are large enough to be hit."""

    def setup(self, config):
        self.weight, self.count = torch.zeros(20_000), 0

    def step(self):
        self.count += 1
        self.weight += self.count
        return {"score": -abs(self.count - 3), "weight": float(self.weight[0])}

    def save_checkpoint(self, checkpoint_dir):
        return {"weight": self.weight, "count": np.int64(self.count)}

    def load_checkpoint(self, checkpoint):
        self.weight, self.count = checkpoint["weight"], int(checkpoint["count"])


def drifter_job(out):
    return trainable_job(Drifter, {}, {"training_iteration": 8}, out, checkpoint_frequency=1, keep_checkpoints=2)


class Fork(Training):
    def __init__(self, root):
        super().__init__(lambda out: fork_job(checkpoint_folders(root / "parent")[-1], out, 448, {"lr": 0.01}), root)
        run_in_foreground(algorithm_job("dqn", root / "parent"))


class Search(Training):
    def __init__(self, root):
        super().__init__(self._job, root)

    def _job(self, out):
        job = search_job(band_sets.stored(), band_sets.QUICK | {"simulations": 32}, Limit(iterations=6), out)
        return replace(job, recipe=replace(job.recipe, checkpoint_frequency=2))

    def learn(self, folder):
        super().learn(folder)
        self.reports = [Reports(folder / "run").read(iteration) for iteration in range(1, 7)]

    def check(self, folder, facts):
        super().check(folder, facts)
        report = Reports(folder / "run").read()
        assert report is None or report in self.reports
        assert not facts or report.iteration >= facts[-1][0]


class Sweep(Scenario):
    ways = ("between two changes", "by a timer")
    """Its trials write from threads, where no signal is handled."""

    def work(self, folder, done):
        env, settings = QUICK["ppo"]
        settings = settings | {"eval_every": 0, "checkpoint_every": 64, "max_episode_steps": 4}
        rs.sweep(env, "ppo", 128, folder / "sweep", seeds=2, executor="thread", parallel=2, **settings)

    def learn(self, folder):
        self.endings = {run.name: ending(run) for run in settled_runs(folder / "sweep")}

    def check(self, folder, facts):
        for run in settled_runs(folder / "sweep"):
            open_media(run)

    def check_finished(self, folder):
        runs = settled_runs(folder / "sweep")
        assert [run.name for run in runs] == list(self.endings)
        for run in runs:
            assert_equal(ending(run), self.endings[run.name])
        assert not list(folder.rglob(".draft-*"))


class Logging(Scenario):
    """A script that goes on from the last step that its log shows."""

    def __init__(self, kind, root):
        super().__init__(root)
        self.kind = kind

    def logged(self, folder):
        runs = settled_runs(folder / "run")
        logged = points(runs[0]).get("loss", []) if runs else []
        # A table's last line counts without its end too, as people save it so. The next logger takes it off.
        text = b"".join(file.read_bytes() for file in folder.glob("run/scalars/loss.csv"))
        return logged[: text.count(b"\n")] if text else logged

    def work(self, folder, done):
        first = len(self.logged(folder))
        with rs.get_logger(self.kind, folder, "run") as logger:
            for step in range(first, 24):
                logger.log_scalar("loss", step + 0.3125, step)
                if step % 4 == 0:
                    logger.log_hparams({"step": step})
                    logger.log_frames("clip", np.zeros((2, 16, 16, 3), np.uint8), step)
                logger.flush()
                done(step)

    def check(self, folder, facts):
        logged = self.logged(folder)
        assert logged == [(step, step + 0.3125) for step in range(len(logged))], logged
        assert len(logged) > max(facts, default=-1)
        shown = {video.step for run in settled_runs(folder / "run") for video in run.videos}
        assert shown >= {step for step in facts if step % 4 == 0}


class LoggingTexts(Scenario):
    """A script that goes on after the last step of its curve, and so may log a step's episodes again."""

    STEPS, ANSWERS = 6, 3

    def work(self, folder, done):
        first = sum(len(points(run).get("reward", [])) for run in settled_runs(folder / "run"))
        with rs.get_logger("rollscope", folder, "run") as logger:
            for step in range(first, self.STEPS):
                for number in range(self.ANSWERS):
                    logger.log_text_episodes("rollouts", [attempt(f"größe {step}", "try()", number)], step)
                logger.log_scalar("reward", 1, step)
                logger.flush()
                done(step)

    def check(self, folder, facts):
        found = set()
        for run in settled_runs(folder / "run"):
            table = EpisodeFinder().episodes(run, None, Progress())
            assert not table.problem, table.problem
            if texts := table.texts:
                found = {(texts.turns(at)[0].text, texts.rewards[at]) for at in range(len(texts))}
        assert self.logged_at(facts) <= found <= self.logged_at(range(self.STEPS)), found

    def logged_at(self, steps):
        return {(f"größe {step}", number) for step in steps for number in range(self.ANSWERS)}


class Mirroring(Scenario):
    """The host's folder goes back and forth between two states, so that files grow, shrink, change, come and go."""

    def __init__(self, root):
        super().__init__(root)
        self.states = {root / f"host {scale}": self._files(scale) for scale in (1, 2)}
        for age_s, (home, files) in enumerate(self.states.items()):
            write_files(home / "runs", files)
            for path in home.rglob("*"):
                os.utime(path, (1.7e9 + age_s,) * 2)

    def _files(self, scale):
        return {
            f"a/{EVENT_FILE}": b"".join(scalar_record("loss", step, step) for step in range(500 * scale)),
            "a/progress.csv": b"step,return\n" + b"".join(b"%d,%d\n" % (step, scale) for step in range(4000)),
            "a/model.pt": bytes([scale]) * 70_000,
            f"only in {scale}/progress.csv": b"step,return\n1,2\n",
        }

    def mirrored(self):
        local = parse_address("box:runs").local
        files = (path for path in local.rglob("[!.]*") if path.is_file() and not size_on_host(path))
        return {path.relative_to(local).as_posix(): path.read_bytes() for path in files}

    def work(self, folder, done):
        for home, files in self.states.items():
            os.environ["ROLLSCOPE_SSH"] = local_shell(home)
            rs.fetch("box:runs")
            close_connections()
            assert_equal(self.mirrored(), files)

    def check(self, folder, facts):
        """A log may stop short. Any other file is whole, as it was in one of the states."""
        for name, data in self.mirrored().items():
            versions = [files[name] for files in self.states.values() if name in files]
            assert any(each.startswith(data) for each in versions) if EVENT_FILE in name else data in versions, name


class Importing(Scenario):
    def __init__(self, root):
        super().__init__(root)
        self.tiles = {f"set {count}": list(band_sets.small_tiles(count, size=64)) for count in (2, 3, 4)}
        for name, tiles in self.tiles.items():
            band_sets.write_zip(root / f"{name}.zip", band_sets.files_of(tiles))

    def work(self, folder, done):
        """The first is removed again, and the others get a new name."""
        first, *others = self.tiles
        remove_dataset(import_dataset(self.root / f"{first}.zip"))
        for name in others:
            dataset = import_dataset(self.root / f"{name}.zip")
            done([name, f"{name} renamed"])
            rename_dataset(dataset, f"{name} renamed")
            done([f"{name} renamed"])

    def check(self, folder, facts):
        datasets, problems = list_datasets()
        assert not problems, problems
        assert all(any(dataset.name in names for dataset in datasets) for names in facts)
        for dataset in datasets:
            for number, (_, image, mask) in enumerate(self.tiles[dataset.name.removesuffix(" renamed")]):
                np.testing.assert_equal(dataset.read(number), (image, mask > 0))

    def check_finished(self, folder):
        kept = [path for path in (folder / "home/datasets").iterdir() if path.is_dir()]
        assert sorted(kept) == sorted(dataset.folder for dataset in list_datasets()[0]), kept


class Caching(Scenario):
    def __init__(self, root):
        super().__init__(root)
        self.logs = [root / "logs" / name for name in "abc"]
        for scale, log in enumerate(self.logs, 1):
            with EventWriter(log) as events:
                for step in range(6000):
                    events.add_scalar("train/loss", scale * step, step)
                    if step % 50 == 0:  # scalars alone are not worth caching
                        events.add_histogram("weights", [0, 1, 2], [3, 4], step)

    def entries(self, folder):
        return {path.name: path.stat().st_ino for path in folder.glob("home/cache/*/[!.]*")}

    def work(self, folder, done):
        for log in self.logs:
            before = self.entries(folder)
            age(log)  # which outdates its entry
            rs.load(log)
            done(list(self.entries(folder).items() - before.items()))

    def check(self, folder, facts):
        for log in self.logs:
            assert contents(*rs.load(log)) == contents(*rs.load(log, cache=False))
        assert all(facts), "nothing was cached"
        # An entry that could not be used has just been written again.
        assert {tuple(entry) for written in facts for entry in written} <= self.entries(folder).items()


class Remembering(Scenario):
    """Settings, annotations, bookmarks, marks and a view, each of which counts up by itself."""

    EPISODE = "run", Video(Path("clip.mp4"), None, None, None, 1, 1, 1)
    DATASET = "run", EpisodeDataset("d4rl", Path("demos.hdf5"), range(4), range(4))

    def save(self, folder, kind, text):
        match kind:
            case "settings":
                Settings().save({"count": text})
            case "annotations":
                store = AnnotationStore()
                store.edit(["run"], lambda _: Annotation(note=text))
                store.sync()
            case "bookmarks":
                set_bookmark(*self.EPISODE, 0, text)
            case "marks":
                set_marks(*self.DATASET, {len(text) // 10_000: "good"})
            case "view":
                write_view(folder / "view.rollscope", [], [], {"count": text})

    def counts(self, folder):
        view = folder / "view.rollscope"
        texts = {
            "settings": Settings().load().get("count"),
            "annotations": AnnotationStore().sync().get("run", Annotation()).note,
            "bookmarks": read_bookmarks(*self.EPISODE).get(0),
            "view": view.exists() and read_view(view).stored["count"],
        }
        counts = {kind: len(text or "") // 10_000 for kind, text in texts.items()}
        return counts | {"marks": len(read_marks(*self.DATASET))}

    def work(self, folder, done):
        for kind, reached in self.counts(folder).items():
            for count in range(reached + 1, 9 if kind == "settings" else 4):
                self.save(folder, kind, "x" * 10_000 * count)
                done([kind, count])

    def learn(self, folder):
        self.reached = {}

    def check(self, folder, facts):
        told = self.reached.get(folder, {}) | dict(facts)
        self.reached[folder] = counts = self.counts(folder)
        assert all(count - told.get(kind, 0) in (0, 1) for kind, count in counts.items()), (counts, told)
        assert not list(folder.rglob("*damaged*"))


SCENARIOS = {
    **{algo: partial(Training, partial(algorithm_job, algo)) for algo in QUICK},
    "team": partial(Training, team_job),
    "env processes": EnvProcesses,
    "trainable": partial(Training, drifter_job),
    "fork": Fork,
    "search": Search,
    "sweep": Sweep,
    **{f"{kind} logger": partial(Logging, kind) for kind in ("rollscope", "tensorboard", "csv")},
    "text episodes": LoggingTexts,
    "import": Importing,
    "mirror": Mirroring,
    "cache": Caching,
    "settings": Remembering,
}
