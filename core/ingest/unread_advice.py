"""What to tell the user about files that gave nothing."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from ..base.home import unpacked_folder
from ..base.numbers import counted
from ..formats.archives.reader import ARCHIVE_NAME
from ..formats.fileio.gzipped import plain_name
from ..formats.tables.run_assignment import CONFIG_SUFFIXES, TABLE_SUFFIXES, WORKBOOK_SUFFIXES
from ..remote.address import shown_path

AIM_FOLDER = ".aim"
AIM_STORE = "it is Aim's store, which only Aim can read: save its curves from there as CSV files, and open those"
LFS_POINTER = "it is a Git LFS pointer, not the file itself: fetch that with `git lfs pull`"
MOST_KINDS = 4
MOST_LISTED = 2000
MOST_LISTED_IN_FOLDER = 50
_OWN_FORMAT = "A format that Rollscope does not know needs a reader, which a plugin can add in a few lines"
_ARCHIVE = "An archive here is unpacked only when it is opened by itself"
_ADVICE = (
    (
        (*TABLE_SUFFIXES, *WORKBOOK_SUFFIXES),
        "A table counts as a log if it has a column of steps, rewards or losses; open it by itself to see any other",
    ),
    ((".xls", ".ods", ".numbers"), "Save a spreadsheet as .xlsx or CSV"),
    ((".7z", ".rar", ".zst", ".bz2", ".xz"), "Unpack what is neither a zip nor a tar, and open the folder"),
    ((".json",), "JSON gives curves where it is an array of records or an object of columns"),
    (CONFIG_SUFFIXES, "A config file is shown as hparams only where it lies beside a log"),
    ((".txt", ".log", ".out", ".dat"), "Text gives curves only where it is a table, and is opened by itself"),
    ((".pkl", ".pickle", ".h5", ".hdf5", ".mat", ".npy", ".npz", ".db", ".sqlite", ".bin", ".feather"), _OWN_FORMAT),
)


def advice_on(names: Iterable[str]) -> list[str]:
    """A sentence for each kind among these files that could hold a log."""
    kinds = set(map(_kind_of, names))
    found = [_ARCHIVE] if any(ARCHIVE_NAME.fullmatch(f"a{kind}") for kind in kinds) else []
    plain_kinds = set(map(plain_name, kinds))
    return found + [advice for suffixes, advice in _ADVICE if not plain_kinds.isdisjoint(suffixes)]


def listing(unread: Mapping[Path, Collection[str]]) -> str:
    """What would help, and then the files by folder."""
    advice = [f"{each}." for each in advice_on(name for names in unread.values() for name in names)]
    lines, listed = [*advice, ""] if advice else [], 0
    for folder, names in sorted(unread.items()):
        if listed >= MOST_LISTED:
            return "\n".join([*lines, "There are more, which rollscope inspect --json lists."])
        shown = sorted(names)[:MOST_LISTED_IN_FOLDER]
        lines += [_folder_text(folder), *(f"    {name}" for name in shown)]
        if len(names) > len(shown):
            lines.append(f"    and {len(names) - len(shown):,} more")
        listed += len(shown)
    return "\n".join(lines)


def _folder_text(folder: Path) -> str:
    if folder.is_relative_to(unpacked_folder()):
        return f"{Path(*folder.relative_to(unpacked_folder()).parts[1:])} (in an archive)"
    return shown_path(folder)


def kinds_text(names: Collection[str]) -> str:
    """Such as "5 files (3 .csv, 2 .py)"."""
    kinds = Counter(map(_kind_of, names))
    commonest = sorted(kinds.items(), key=lambda item: (-item[1], item[0]))[:MOST_KINDS]
    parts = [f"{count:,} {kind or 'without a suffix'}" for kind, count in commonest]
    if others := len(names) - sum(count for _, count in commonest):
        parts.append(counted(others, "other"))
    return f"{counted(len(names), 'file')} ({', '.join(parts)})"


def why_no_run_in_file(name: str) -> str:
    if ARCHIVE_NAME.fullmatch(name):
        return "it holds neither logs nor a model"
    advice = [each for each in advice_on([name]) if "by itself" not in each]
    return ". ".join(["it is no log, video or checkpoint that Rollscope knows", *(advice or [_OWN_FORMAT])])


def why_no_run_in_folder(names: Collection[str], hidden_folders: Iterable[str]) -> str:
    advice = advice_on(names)
    if unsearched := sorted(name for name in hidden_folders if not name.startswith((".git", ".venv"))):
        advice.append(f"A hidden folder such as {unsearched[0]} is searched only when it is opened by itself")
    if not names:
        return ". ".join(["it has no files yet", *advice])
    return ". ".join([f"no run was found among its {kinds_text(names)}", *(advice or [_OWN_FORMAT])])


def _kind_of(name: str) -> str:
    """The suffix, with the one before it for a compressed file."""
    stem, dot, suffix = name.lower().rpartition(".")
    if suffix in ("gz", "bz2", "xz") and "." in stem:
        return f".{stem.rpartition('.')[2]}.{suffix}"
    return f".{suffix}" if dot else ""
