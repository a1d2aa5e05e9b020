"""Names cut down to what differs among them, as in `Hopper sac lr=3e-4 s1`."""

import re
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from ...base.progress import Progress
from ...runs import Run
from ...runs.fork_names import value_label, without_origin
from .config_fingerprint import fingerprint_of
from .grouping import distinguishing_keys
from .run_names import less_stamps, seed_in, shared_folders, stamps_in, stems_of

LONGEST_WHOLE = 24
"""Names that are all as short as this stay as they are."""
LONGEST_VALUE = 24

_NUMBER = r"-?\d+(?:\.\d+)?(?:e-?\d+)?"
_WORD = re.compile(rf"([\w.]+=(?:\[[^\]]*\]|[^/,_ ]*)|[^-/,_ ]+(?:-v\d+|[-_]{_NUMBER}(?![^-/,_ ])|(?<=\de)-\d+)*)")
"""A setting and a number keep their name, as in lr=0.1 and width_64."""
_FIELD_END = re.compile(r"(/|,? )")
_UNIX_TIME = re.compile(r"1\d{9}(\.\d+)?")


def short_run_names(runs: Sequence[Run], progress: Progress | None = None) -> list[str]:
    """Distinct within each opened folder. Runs that only a time tells apart get the settings in which they differ."""
    progress = progress or Progress()
    # A fork is named by what it changed already.
    named = [run for run in runs if without_origin(run.name) == run.name]
    if len(named) == 1 and len(named[0].name) > LONGEST_WHOLE:
        return [(run is named[0] and less_stamps(run.name)) or run.name for run in runs]
    if _stay_whole([run.name for run in named]):
        return [run.name for run in runs]
    seeds = [fingerprint_of(run).seed for run in progress.over(named)]
    texts = _differing_words([_timeless(run.name, seed) for run, seed in zip(named, seeds, strict=True)])
    label_of = dict(zip(named, texts, strict=True))
    namesakes = defaultdict(list)
    for run, stem in zip(named, stems_of([run.name for run in named], seeds), strict=True):
        namesakes[stem].append(run)
    for alike in namesakes.values():
        if len({label_of[run] for run in alike}) < len(alike):
            label_of |= zip(alike, _with_settings(alike, [label_of[run] for run in alike], progress), strict=True)
    labels = [label_of.get(run, run.name) for run in runs]
    for longer in _with_launch, lambda run, _: run.name:
        uses = Counter((run.root, label) for run, label in zip(runs, labels, strict=True))
        labels = [
            label if label and uses[run.root, label] == 1 else longer(run, label)
            for run, label in zip(runs, labels, strict=True)
        ]
    return [label or run.name for run, label in zip(runs, labels, strict=True)]


def short_group_names(names: Sequence[str]) -> list[str]:
    """As distinct as `names` are."""
    if _stay_whole(names):
        return list(names)
    labels = _differing_words([re.sub(r"([\w.]+)=([^, ]+)", lambda it: setting_label(*it.groups()), n) for n in names])
    uses = Counter(labels)
    return [label if label and uses[label] == 1 else name for name, label in zip(names, labels, strict=True)]


def method_label(method: str, group_labels: Iterable[str]) -> str:
    """The words that the short names of its groups share, one group for each environment."""
    first, *others = (label.split(" ") for label in group_labels)
    return " ".join(word for word in first if all(word in other for other in others)) or method


def setting_label(key: str, value: str) -> str:
    """Such as lr=3e-4."""
    text = value_label(value)
    if re.fullmatch(r"-?\d\.\d{6,}(e-\d+)?", text):
        text = value_label(f"{float(text):.3g}")
    text = text.rpartition("/")[2]  # in a name, a slash stands for a folder
    return f"{key.replace('learning_rate', 'lr')}={text if len(text) <= LONGEST_VALUE else '…' + text[-LONGEST_VALUE:]}"


def _stay_whole(names: Sequence[str]) -> bool:
    return len(names) < 2 or max(map(len, names)) <= LONGEST_WHOLE


def _timeless(name: str, seed: str | None) -> str:
    """CleanRL's bare seed, as in Hopper-v4__sac__1, is marked as one."""
    text = less_stamps(name)
    return f"{text.removesuffix(seed)}s{seed}" if seed and text.endswith(f"__{seed}") else text


def _differing_words(names: Sequence[str]) -> list[str]:
    """Without the words that all have. Where that would leave nothing of one, only the shared folders go."""
    shared = shared_folders(names)
    names = [re.sub("__+", " ", name.removeprefix(shared)) for name in names]
    pieces = {name: _WORD.split(name) for name in names}
    common = set.intersection(*(set(parts[1::2]) for parts in pieces.values()))
    kept = {name: _without(parts, common) for name, parts in pieces.items()}
    if len(kept) > 1 and len(set(filter(None, kept.values()))) < len(kept):
        return names
    first_words = _first_words(list(kept.values()))
    return ["".join(first_words.get(field, field) for field in _FIELD_END.split(kept[name])) for name in names]


def _without(parts: list[str], common: set[str]) -> str:
    """`parts` are separators and words in turn. Across dropped words, the strongest separator stays."""
    text, between = "", ""
    for separator, word in zip(parts[::2], parts[1::2], strict=False):
        between = max(between, separator, key=lambda each: ("/" in each, " " in each, len(each)))
        if word not in common:
            text, between = text + between * bool(text) + word, ""
    return text


def _first_words(names: Sequence[str]) -> dict[str, str]:
    """In names of several fields, such as Hopper-v4 or sac_continuous_action, those that one word stands for."""
    starting = defaultdict(set)
    for name in names:
        for field in _FIELD_END.split(name)[::2]:
            starting[re.split("[-_]", field)[0]].add(field)
    ends = [name.rpartition("/")[2] for name in names]
    crowded = {field for end in ends if " " in end and len(end) > LONGEST_WHOLE for field in _FIELD_END.split(end)}
    return {
        field: word
        for word, (field, *others) in starting.items()
        if word and not others and re.fullmatch(r"-v\d+" + "|(_[a-z]+){2,}" * (field in crowded), field[len(word) :])
    }


def _with_settings(runs: Sequence[Run], labels: Sequence[str], progress: Progress) -> list[str]:
    """The settings stand before the seed, so that the seeds of one experiment sort together."""
    prints = [fingerprint_of(run) for run in runs]
    keys = distinguishing_keys(
        list({tuple(each.settings.items()): each.settings for each in prints}.values()), progress
    )
    seeds_differ, longer = len({each.seed for each in prints}) > 1, []
    for label, each in zip(labels, prints, strict=True):
        start, _, end = label.rpartition(" ")
        if not seed_in(end):
            start, end = label, f"s{each.seed}" if seeds_differ and each.seed and not seed_in(label) else ""
        settings = [setting_label(key, each.settings[key]) for key in keys if key in each.settings]
        longer.append(" ".join(filter(None, [start, *settings, end])))
    return longer


def _with_launch(run: Run, label: str) -> str:
    """For reruns."""
    stamps = [
        time.strftime("%b %d %H:%M:%S", time.localtime(float(stamp))) if _UNIX_TIME.fullmatch(stamp) else stamp
        for stamp in stamps_in(run.name)
    ]
    return " ".join([label, *(stamp for stamp in stamps if stamp not in label)]).strip()
