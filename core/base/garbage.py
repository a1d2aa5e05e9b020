"""Sparing long work Python's searches for garbage."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

OBJECTS_BETWEEN_COLLECTIONS = 500_000


@contextmanager
def collecting_seldom() -> Iterator[None]:
    """For importing and loading, which keep nearly all that they make. Searching it would take a fifth of the time."""
    usual = gc.get_threshold()
    if not 0 < usual[0] < OBJECTS_BETWEEN_COLLECTIONS:  # another thread is here, or the script has its own policy
        yield
        return
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS, *usual[1:])
    try:
        yield
    finally:
        if gc.get_count()[0] > OBJECTS_BETWEEN_COLLECTIONS // 50 and not gc.get_freeze_count():
            gc.freeze()  # with the next line, moves all objects to the oldest generation without visiting them
            gc.unfreeze()
        gc.set_threshold(*usual)
