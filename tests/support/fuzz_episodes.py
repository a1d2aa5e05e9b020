"""Fuzz targets for datasets and text episodes. Each case is listed, and then every episode is opened."""

import json

import rollscope as rs
from rollscope.core.base.progress import Progress
from rollscope.core.episodes.datasets.survey import survey
from rollscope.core.episodes.sources import EpisodeFinder
from support.fuzz_folders import fixture_files, with_changed_member
from support.live import age
from support.mutating import changed_json, scrambled
from support.points import write_files
from support.texts import attempt, lines

MOST_OPENED = 4


def changed_file(chance, name, data):
    if name.endswith((".json", ".jsonl")) and chance.random() < 0.8:
        documents = data.splitlines() if name.endswith("l") else [data]
        for _ in range(chance.randint(1, 3)):
            place = chance.randrange(len(documents))
            documents[place] = json.dumps(changed_json(chance, json.loads(documents[place]))).encode()
        return b"\n".join([*documents, b""])
    if name.endswith(".npz") and chance.random() < 0.7:
        return with_changed_member(chance, data)
    for _ in range(chance.randint(1, 3)):
        data = scrambled(chance, data)
    return data


def runs_with_a_changed_file(chance, folder, files, kept=()):
    name = chance.choice([name for name in files if name not in kept])
    write_files(folder, files | {name: changed_file(chance, name, files[name])})
    age(folder)
    runs = rs.load(folder, cache=False)
    assert all(problem.file.is_relative_to(folder) and problem.message for problem in runs.problems), runs.problems
    return runs


class Datasets:
    def __init__(self, seeds):
        self.layouts = [fixture_files(each, "**/*") for each in sorted((seeds / "datasets").iterdir())]
        self.layouts += [fixture_files(f"lerobot/{version}", "**/*") for version in ("v2", "v3")]

    def __call__(self, chance, folder):
        runs = runs_with_a_changed_file(chance, folder, chance.choice(self.layouts))
        problems = list(runs.problems)
        for run in runs:
            try:
                table = EpisodeFinder().episodes(run, None, Progress())
                problems += filter(None, [table.problem])
                if table.dataset:
                    survey(table.dataset, Progress())
                    for listed in list(rs.episodes(run))[:MOST_OPENED]:
                        with listed.open() as episode:
                            assert len(episode.frames) == episode.signals.steps + 1
                            assert episode.frames[len(episode.frames) - 1].shape[2] == 3
            except rs.InputError as error:
                assert str(folder) in str(error), error  # noqa: PT017
                problems.append(error)
        return "a problem" if problems else "read"


class Texts:
    """The episode of a sound file stays, whatever is in the others."""

    WITNESS = "text_episodes/witness/step_1.jsonl"

    def __init__(self, seeds):
        plain = {"prompt": "2 + 2?", "completion": "4", "reward": 1, "advantage": 0.5, "step": 2, "truncated": False}
        rows = lines(attempt("hard", "try()", 0.25, group=1), attempt("hard", "exit(0)", 2, step=2), plain).encode()
        self.layouts = [
            {"text_episodes/rollouts/step_2.jsonl": rows},
            {"rollouts/3.jsonl": lines(*[{"input": "a", "output": "b", "score": 0.5, "step": 3}] * 2).encode()},
            {"samples.jsonl": rows},
            fixture_files("trl/grpo", "completions/*1.parquet", "checkpoint-3/trainer_state.json"),
        ]
        self.witness = {self.WITNESS: lines({"prompt": "witness", "completion": "of the rest"}).encode()}

    def __call__(self, chance, folder):
        runs = runs_with_a_changed_file(chance, folder, chance.choice(self.layouts) | self.witness, self.witness)
        tables, said = [EpisodeFinder().episodes(run, None, Progress()) for run in runs], []
        for texts in (table.texts for table in tables if table.texts):
            for at in range(len(texts)):
                assert at in texts.group_of(at)
                texts.conversation(at)
                said.append([turn.text for turn in texts.turns(at)])
        assert ["witness", "of the rest"] in said
        return "a problem" if runs.problems or any(table.problem for table in tables) else "read"
