"""Reads `train.lab`, and only its new lines as it grows:

set env_id CartPole-v1
1000 episode/return 21.5
2000 episode/return 48.0
"""

from collections import defaultdict

import rollscope as rs


class LabReader(rs.Reader):
    format = "lab"

    def __init__(self):
        self.tail = None

    @classmethod
    def claims(cls, name, folder):
        return name == "train.lab"

    def read(self, files):
        (file,) = files
        self.tail = self.tail or rs.Tail(file.path)
        if self.tail.rewound(file.stamp):  # it was rewritten, not appended to
            yield rs.Clear()
        for block in self.tail.lines(file.stamp):
            yield parse(block.decode(errors="replace"), file)


def parse(text, file):
    update = rs.Update(rs.RunKey(file.folder.path), step_unit=rs.StepUnit.ENV_STEP)
    points = defaultdict(list)
    for line in filter(str.strip, text.splitlines()):
        try:
            step, tag, value = line.split()
            if step == "set":
                update.hparams[tag] = value
            else:
                point = int(step), float(value)
                points[tag].append(point)
        except ValueError:
            update.problems.append(rs.Problem(file.path, f"the line {line!r} was left out; the others were read"))
    update.series = [rs.Series.of(tag, *zip(*pairs, strict=True)) for tag, pairs in points.items()]
    return update
