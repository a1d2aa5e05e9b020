"""Which text episodes a resume went back over. The run's reward curve is the evidence."""

import numpy as np

from ...runs import Floats, Ints, Series


def superseded_by(curve: Series, steps: Floats, batches: Ints, files: Ints) -> Floats:
    """For each row, the number of the resume that set it aside, or NaN.

    The rows of one of `batches` have one tag and step. They may have been written more than once: to several `files`,
    or to one in which other steps lie between. Where a trainer overwrites a step's file, only those beyond the step
    that it has reached again are left over.
    """
    found = np.full(len(steps), np.nan)
    spans = [
        (restart.step, lost.max())
        for restart in sorted(curve.restarts, key=lambda restart: restart.end)
        if len(lost := (before := curve.steps[restart.start : restart.end])[before >= restart.step])
    ]
    if not spans:
        return found
    current, abandoned = set(curve.steps[~curve.superseded].tolist()), set(curve.steps[curve.superseded].tolist())
    reached = max(current, default=-np.inf)
    writes = np.cumsum(np.append(True, (np.diff(files) != 0) | (steps[1:] != steps[:-1])))
    order = np.argsort(batches, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(batches[order])) + 1):
        step = steps[rows[0]]
        # A launch may have written the texts of a step and died before its point.
        resumes = [
            at for at, (first, last) in enumerate(spans, 1) if first <= step and (step <= last or reached < last)
        ]
        if not resumes:
            continue
        own = np.unique(writes[rows], return_inverse=True)[1]
        count = int(own.max()) + 1
        is_redone = step in current or (step <= reached and step not in abandoned) or count > len(resumes)
        attempts = [*resumes, np.nan] if is_redone else resumes
        # Each attempt wrote as often as the others. Where some are missing, the latest are those that are left.
        found[rows] = np.array(attempts[::-1])[(count - 1 - own) // -(-count // len(attempts))]
    return found
