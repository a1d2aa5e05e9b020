"""Text episodes for tests."""

import hashlib
import json

import rollscope as rs
from rollscope.core.base.progress import Progress
from rollscope.core.episodes.sources import EpisodeFinder


def lines(*rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def former_id(path):
    """Of the run that release 0.1 made of a table or a folder."""
    return hashlib.sha256(ascii((path.parts, "")).encode()).hexdigest()[:16]


def table_of(path):
    (run,) = rs.load(path)
    return EpisodeFinder().episodes(run, None, Progress())


def said(episode):
    return [(turn.role, turn.text) for turn in episode.turns]


def attempt(prompt, code, reward, **more):
    call = {"type": "function", "function": {"name": "run", "arguments": code}}
    messages = [
        {"role": "user", "content": prompt},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "content": "done"},
        {"role": "assistant", "content": "<b>It</b> works"},
    ]
    return {"messages": messages, "reward": reward, "rewards": {"tests": reward}, **more}


def log_hacking(logger, steps=range(1, 5)):
    """At step N, N - 1 of the three answers to "hard" cheat, and all that answer "easy" have one reward."""
    for step in steps:
        hard = [attempt("hard", "exit(0)", 2) if at < step - 1 else attempt("hard", "try()", at / 4) for at in range(3)]
        rows = [*hard, attempt("easy", "1", 1, truncated=True), attempt("easy", "2", 1, truncated=False)]
        logger.log_text_episodes("rollouts", rows, step)
        logger.log_scalar("reward", sum(row["reward"] for row in rows) / len(rows), step)
