"""A few hundred samples of one file. Their texts are held compressed, since a training writes gigabytes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ...formats.samples.rows import Sample
from ...runs import Floats, Ints
from ...runs.text_episode import Turn
from .search import arrow_texts, matches

Searched = Literal["answers", "prompts"]

MOST_ROWS = 512
_PREVIEW = 80


class SampleTurns(NamedTuple):
    prompt: list[Turn]
    answer: list[Turn]
    notes: dict[str, str]


class PackedTexts(NamedTuple):
    data: bytes
    offsets: Ints

    @classmethod
    def of(cls, texts: Sequence[str]) -> Self:
        import pyarrow as pa

        encoded = [text.encode() for text in texts]
        offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
        return cls(pa.compress(b"".join(encoded), "zstd", asbytes=True), offsets)

    def unpacked(self) -> Any:
        """As an Arrow array."""
        import pyarrow as pa

        return arrow_texts(pa.decompress(self.data, int(self.offsets[-1]), "zstd"), self.offsets)


@dataclass(frozen=True, eq=False)
class SampleBlock:
    offsets: Ints
    """Of its rows in the file."""
    steps: Floats
    rewards: Floats
    reward_names: frozenset[str]
    cut_off: Floats
    turns: Floats
    characters: Floats
    """Like `turns`, of the answer."""
    prompt_keys: Ints
    group_keys: Ints
    """Of the group that a row names, or else of its prompt."""
    numbers: dict[str, Floats]
    previews: list[tuple[str, str]]
    """How the prompt's last turn and the answer begin and end."""
    prompts: PackedTexts
    answers: PackedTexts
    _layouts: list[tuple[tuple[str, int], ...]]
    """Each turn's role and length, and last each note's name and length."""
    _notes: PackedTexts
    _prompt_turns: list[int]
    _found: dict[tuple[str, Searched], NDArray[np.bool_]] = field(default_factory=dict)

    @classmethod
    def of(cls, offsets: Sequence[int], samples: Sequence[Sample]) -> Self:
        prompts = [_joined(sample.prompt) for sample in samples]
        answers = [_joined(sample.answer) for sample in samples]
        notes = [[Turn(*note) for note in sample.notes.items()] for sample in samples]
        keys = [hash(prompt) for prompt in prompts]
        names = dict.fromkeys(name for sample in samples for name in sample.numbers)
        steps, rewards, cut_off, turns = np.array(
            [(it.step, it.reward, it.cut_off, len(it.answer)) for it in samples]
        ).T
        return cls(
            np.array(offsets, np.int64),
            steps,
            rewards,
            frozenset(sample.reward_name for sample in samples),
            cut_off,
            turns,
            np.array([sum(len(turn.text) for turn in sample.answer) for sample in samples], float),
            np.array(keys, np.int64),
            np.array([hash(it.group) if it.group else key for it, key in zip(samples, keys, strict=True)], np.int64),
            {name: np.array([sample.numbers.get(name, np.nan) for sample in samples]) for name in names},
            [(_preview(_joined(it.prompt[-1:])), _preview(text)) for it, text in zip(samples, answers, strict=True)],
            PackedTexts.of(prompts),
            PackedTexts.of(answers),
            [
                tuple((turn.role, len(turn.text)) for turn in (*sample.prompt, *sample.answer, *own))
                for sample, own in zip(samples, notes, strict=True)
            ],
            PackedTexts.of(list(map(_joined, notes))),
            [len(sample.prompt) for sample in samples],
        )

    def __len__(self) -> int:
        return len(self.offsets)

    def search(self, pattern: str, within: Searched) -> NDArray[np.bool_]:
        """The last answer is kept, so that of a live run only the new blocks are searched."""
        if (found := self._found.get((pattern, within))) is None:
            found = matches(getattr(self, within).unpacked(), pattern)
            self._found.clear()
            self._found[pattern, within] = found
        return found

    def content(self, at: int) -> SampleTurns:
        layout, prompt = self._layouts[at], self._prompt_turns[at]
        answer = prompt + int(self.turns[at])
        layouts = layout[:prompt], layout[prompt:answer], layout[answer:]
        parts = [_split(texts[at].as_py(), each) for texts, each in zip(_unpacked(self), layouts, strict=True)]
        return SampleTurns(parts[0], parts[1], {note.role: note.text for note in parts[2]})


@lru_cache(maxsize=4)
def _unpacked(block: SampleBlock) -> list[Any]:
    return [texts.unpacked() for texts in (block.prompts, block.answers, block._notes)]


def _joined(turns: Sequence[Turn]) -> str:
    return "\n".join([turn.text for turn in turns])


def _split(text: str, layout: Sequence[tuple[str, int]]) -> list[Turn]:
    turns, start = [], 0
    for role, length in layout:
        turns.append(Turn(role, text[start : start + length]))
        start += length + 1
    return turns


def _preview(text: str) -> str:
    shown = text if len(text) <= 2 * _PREVIEW else f"{text[:_PREVIEW]} … {text[-_PREVIEW:]}"
    return " ".join(shown.split())
