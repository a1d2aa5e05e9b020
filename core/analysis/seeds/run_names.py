"""Names and paths less what tells one launch from the next: seeds, times, job ids and counters."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import takewhile

_DATE = r"\d{4}[-_]?[01]\d[-_]?[0-3]\d"
_CLOCK = r"[0-2]\d[-_:]?[0-5]\d(?:[-_:]?[0-5]\d)?"
TIME = (
    rf"(?<!\d)(?:{_DATE}[-_T /]?{_CLOCK}(?:\.\d+)?|20\d\d[-_][01]\d[-_][0-3]\d|1[4-9]\d{{8}}(?<!0000)(?:\.\d+)?)(?!\d)"
)

_SEED = re.compile(r"[-_,. ]*(?:(?<![a-z0-9])s|seed[-_= ]?)(\d+)(?![a-z0-9])", re.IGNORECASE)
_STAMP = re.compile(
    rf"""[-_ ]*(?:(?:{TIME}|(?<![^/])\d\d-\d\d-\d\d(?![^/]))(?:/\d+(?![^/]))?  # Hydra numbers the jobs of one launch
    | (?<![a-z])(?:slurm|job)[-_]?\d+(?:_\d+)?
    | (?<=_)[0-9a-f]{{5}}_\d{{5}}_\d+  # a trial of Tune
    | (?<![a-z0-9.])(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{{8,}}(?:(?:-[0-9a-f]{{4}}){{3}}-[0-9a-f]{{12}})?(?![a-z0-9])
    | (?<![^/])\d{{5,}}(?<!000)(?:_\d+)?(?![^/])  # a folder named by a job's id, or by a date
    )""",
    re.VERBOSE,
)
_DAY = r"(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])"
_LIKELY_STAMP = re.compile(
    rf"""[A-Z][a-z]{{2}}[0-3]\d_\d\d-\d\d-\d\d_[^/_]*  # the time and host, from SummaryWriter and Hugging Face
    | (?<![\d.])(?:
        [0-3]\d(?:[-_:][0-5]\d){{2,5}}
        | (?:20\d\d)?{_DAY}[-_][0-2]\d[0-5]\d(?:\d\d)?
        | \d{{6,}}(?<!000)  # a job's id, or a date
    )(?!\d)""",
    re.VERBOSE,
)
_REPEAT = re.compile(r"(?:(?:^|/|__)|[-_ /]*(?<![a-z])(?:run|trial|rep|repeat)[-_ ]?)\d+$", re.IGNORECASE)
_CLOSING_NUMBER = re.compile(r"(.*?)(?<!\de)[-_](\d{1,9})")
_NUMBER = re.compile(r"(\d+)")
_SEPARATORS = "-_,./ "


def seed_in(name: str) -> str | None:
    """Of a name such as ppo_seed3 or ppo/s3."""
    seeds: list[str] = _SEED.findall(name)
    return (seeds[-1].lstrip("0") or "0") if seeds else None


def less_seed(name: str) -> str:
    return _tidied(_SEED.sub("", name))


def less_stamps(name: str) -> str:
    return _tidied(_STAMP.sub("", name))


def stamps_in(name: str) -> list[str]:
    return [stamp.strip(_SEPARATORS) for stamp in [*_STAMP.findall(name), *_LIKELY_STAMP.findall(less_stamps(name))]]


def less_launch(name: str) -> str:
    """For a run with a config. Without one, what only looks like a time or an id may be all that sets it apart."""
    return _tidied(_LIKELY_STAMP.sub("", less_stamps(name)))


def stems_of(names: Sequence[str], seeds: Sequence[str | None]) -> list[str]:
    """A bare closing number may be a setting, as in width_64. It is a seed beside the next, or if runs say so."""
    timeless = list(map(less_stamps, names))
    numbered = [_CLOSING_NUMBER.fullmatch(name) for name in timeless]
    numbers = {(match[1], int(match[2])) for match in numbered if match}
    counted = {stem for stem, number in numbers if (stem, number + 1) in numbers}
    are_seeds = defaultdict(set)
    for match, seed in zip(numbered, seeds, strict=True):
        if match and seed:
            are_seeds[match[1]].add(match[2] == seed)
    counted |= {stem for stem, answers in are_seeds.items() if all(answers)}
    stems = []
    for name, match in zip(timeless, numbered, strict=True):
        stem = _SEED.sub("", name)
        if stem == name:
            stem = _REPEAT.sub("", name)
        if stem == name and match and match[1] in counted:
            stem = match[1]
        stems.append(_tidied(stem))
    return stems


def less_own_numbers(names: Sequence[str], seeds: Sequence[str | None]) -> list[str]:
    """Among names that differ only in numbers, drops each number that is always the seed, or never the same twice."""
    pieces = [_NUMBER.split(name) for name in names]
    alike = defaultdict(list)
    for parts, seed in zip(pieces, seeds, strict=True):
        alike[tuple(parts[::2])].append((parts, seed))
    for words, members in alike.items():
        for place in range(1, 2 * len(words) - 1, 2):
            is_seed = all(parts[place] == seed for parts, seed in members)
            if is_seed or len({parts[place] for parts, _ in members}) == len(members):
                for parts, _ in members:
                    parts[place] = ""
    return [_tidied("".join(parts)) for parts in pieces]


def shared_folders(paths: Sequence[str]) -> str:
    """Such as "logs/", which says nothing where every path begins with it."""
    levels = zip(*(path.split("/")[:-1] for path in paths), strict=False)
    return "".join(f"{names[0]}/" for names in takewhile(lambda names: len(set(names)) == 1, levels))


def _tidied(name: str) -> str:
    return re.sub("[-_ ]*/[-_/ ]*", "/", name).strip(_SEPARATORS)
