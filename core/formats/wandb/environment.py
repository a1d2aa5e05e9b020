"""What a launch of a W&B run recorded of its code, packages and command line."""

from contextlib import suppress
from pathlib import Path

import msgspec

from ..configs.parsing import read_config
from ..fileio.protobuf import DecodeError, MessageClasses
from ..reader import Stamp
from .folders import PEEK_BYTES
from .records import RecordLog

METADATA, REQUIREMENTS, PATCH, CODE_FOLDER = "wandb-metadata.json", "requirements.txt", "diff.patch", "code"

_messages = MessageClasses(
    "rollscope.wandb.environment",
    {
        "Batch": {1 << 18: "Records merged"},
        "Records": {17: "Run run", 26: "Environment environment"},
        "Run": {21: "Git git"},
        "Environment": {
            2: "string python",
            5: "repeated string args",
            6: "string program",
            7: "string code_path",
            9: "Git git",
            27: "repeated Entry slurm",
        },
        "Git": {2: "string commit"},
        "Entry": {1: "string key", 2: "string value"},
    },
)


class WandbGit(msgspec.Struct):
    commit: str | None = None


class WandbEnvironment(msgspec.Struct, rename="camel"):
    python: str = ""
    program: str = ""
    code_path: str | None = None
    args: list[str] = []
    git: WandbGit | None = None
    slurm: dict[str, str] = {}


def read_environment(log: Path) -> WandbEnvironment:
    """An offline run has it only among the first records of its log."""
    if (metadata := log.parent / "files" / METADATA).is_file():
        return msgspec.convert(read_config(metadata), WandbEnvironment)
    stamp, found = Stamp.of(log.stat()), WandbEnvironment()
    for batch in RecordLog(log).batches(stamp._replace(size=min(stamp.size, PEEK_BYTES))):
        with suppress(DecodeError):
            records = _messages.Batch.FromString(batch).merged
            logged = records.environment
            git = WandbGit(logged.git.commit or records.run.git.commit)
            slurm = {entry.key: entry.value for entry in logged.slurm}
            found = WandbEnvironment(logged.python, logged.program, logged.code_path, list(logged.args), git, slurm)
    return found
