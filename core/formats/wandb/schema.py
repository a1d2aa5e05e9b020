"""The fields of W&B's messages that Rollscope reads."""

from typing import Any

from ..fileio.protobuf import MessageClasses

Key = tuple[str, ...]

# Protobuf merges messages that are joined end to end. Declared as repeated, a field then lists its value in each of
# them, so that one call takes thousands of records apart.
messages = MessageClasses(
    "rollscope.wandb",
    {
        # Rollscope's own: records end to end, read as one or as a list. The number is such that its tag takes 4 bytes.
        "Batch": {1 << 18: "Records merged"},
        "BatchApart": {1 << 18: "repeated bytes records"},
        "Records": {
            2: "repeated bytes histories",
            5: "repeated Config configs",
            6: "repeated Files files",
            7: "repeated bytes stats",
            9: "repeated Tensorboard tensorboards",
            11: "repeated Telemetry telemetries",
            12: "repeated Metric metrics",
            13: "repeated bytes outputs",
            17: "repeated Run runs",
            18: "repeated Exit exits",
        },
        # The joints are Rollscope's own, put between rows.
        "History": {1: "repeated bytes items", 2: "Step step", 2047: "repeated bool joints"},
        "Step": {1: "int64 num"},
        "Item": {1: "string key", 2: "repeated string nested_key", 16: "bytes value_json"},
        "Config": {1: "repeated Item update", 2: "repeated Item remove"},
        "Metric": {1: "string name", 2: "string glob_name", 4: "string step_metric"},
        "Output": {1: "int32 stream", 3: "bytes line"},
        "Run": {4: "Config config", 6: "string group", 8: "string display_name", 17: "Time start_time"},
        "Time": {1: "int64 seconds", 2: "int32 nanos"},
        "Stats": {2: "Time time", 3: "repeated Item items"},
        "Files": {1: "repeated File files"},
        "File": {1: "bytes path"},
        "Tensorboard": {1: "bytes log_dir"},
        "Telemetry": {3: "Features features"},
        "Features": {61: "bool set_step_log"},
        "Exit": {1: "int32 exit_code", 3: "bool not_complete"},
    },
)

STDERR = 0


def batch_of(record: bytes) -> bytes:
    return bytes(messages.BatchApart(records=[record]).SerializeToString())


def key_of(item: Any) -> Key:
    return tuple(item.nested_key) or (item.key,)
