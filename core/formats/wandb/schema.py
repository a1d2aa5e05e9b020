"""The fields of W&B's messages that Rollscope reads."""

from ..protobuf import message_classes

# Protobuf merges messages that are joined end to end. Declared as repeated, a field then lists its value in each of
# them, so that one call takes thousands of records apart.
messages = message_classes(
    "rollscope.wandb",
    {
        "Records": {
            2: "repeated bytes histories",
            5: "repeated Config configs",
            12: "repeated Metric metrics",
            13: "repeated bytes outputs",
            17: "repeated Run runs",
            18: "repeated Exit exits",
            2047: "repeated bool joints",  # Rollscope's own, put between records
        },
        "History": {1: "repeated bytes items", 2: "Step step"},
        "Step": {1: "int64 num"},
        "Item": {1: "string key", 2: "repeated string nested_key", 16: "bytes value_json"},
        "Items": {16: "repeated bytes values_json"},
        "Config": {1: "repeated Item update", 2: "repeated Item remove"},
        "Metric": {1: "string name", 2: "string glob_name", 4: "string step_metric"},
        "Output": {1: "int32 stream", 3: "bytes line"},
        "Run": {4: "Config config", 6: "string group", 8: "string display_name"},
        "Exit": {1: "int32 exit_code", 3: "bool not_complete"},
    },
)

STDERR = 0
