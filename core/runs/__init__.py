"""The vocabulary: what a run is made of. Everything here is immutable, so threads share it freely."""

from .items import Checkpoint, FileOption, Histogram, Image, Problem, Text, Video
from .kept import KeptEpisode, KeptEpisodes
from .provenance import ProvenanceFile
from .run import Parent, Run, Status, TrainerCommand
from .series import Floats, Ints, Restart, Series, SeriesBuffer, Steps
from .steps import StepMap, StepUnit

__all__ = [
    "Checkpoint",
    "FileOption",
    "Floats",
    "Histogram",
    "Image",
    "Ints",
    "KeptEpisode",
    "KeptEpisodes",
    "Parent",
    "Problem",
    "ProvenanceFile",
    "Restart",
    "Run",
    "Series",
    "SeriesBuffer",
    "Status",
    "StepMap",
    "StepUnit",
    "Steps",
    "Text",
    "TrainerCommand",
    "Video",
]
