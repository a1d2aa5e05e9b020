"""Event files put together record by record, for what no real writer does on request."""

from rollscope.core.formats.tensorboard.records import framed
from rollscope.core.formats.tensorboard.schema import messages

EVENT_FILE = "events.out.tfevents.1700000000.host.1.0"


def record(step, *values, wall_time=1.7e9):
    event = messages.Event(wall_time=wall_time, step=step or None, summary={"value": values})
    return framed(event.SerializeToString())


def scalar_record(tag, step, value):
    return record(step, {"tag": tag, "simple_value": value})
