"""The part of TensorBoard's messages that Rollscope reads and writes, under TensorBoard's own names."""

from ..fileio.protobuf import MessageClasses

FILE_VERSION = "brain.Event:2"
SESSION_START = 1
DT_FLOAT, DT_DOUBLE, DT_STRING = 1, 2, 7

messages = MessageClasses(
    "events",
    {
        "Event": {
            1: "double wall_time",
            2: "int64 step",
            3: "string file_version",
            5: "Summary summary",
            7: "SessionLog session_log",
        },
        "SessionLog": {1: "int32 status"},
        "Summary": {1: "repeated Value value"},
        "Value": {
            1: "string tag",
            2: "float simple_value",
            4: "Image image",
            5: "Histogram histo",
            8: "Tensor tensor",
            9: "Metadata metadata",
            100: "double exact_value",  # Rollscope's own, beside the float32 that other readers take
        },
        "Metadata": {1: "PluginData plugin_data"},
        "PluginData": {1: "string plugin_name", 2: "bytes content"},
        "Image": {1: "int32 height", 2: "int32 width", 3: "int32 colorspace", 4: "bytes encoded_image_string"},
        "Histogram": {
            1: "double min",
            2: "double max",
            3: "double num",
            4: "double sum",
            5: "double sum_squares",
            6: "repeated double bucket_limit",
            7: "repeated double bucket",
        },
        "Tensor": {
            1: "int32 dtype",
            2: "Shape tensor_shape",
            4: "bytes tensor_content",
            5: "repeated float float_val",
            6: "repeated double double_val",
            7: "repeated int32 int_val",
            8: "repeated bytes string_val",
            10: "repeated int64 int64_val",
            11: "repeated bool bool_val",
        },
        "Shape": {2: "repeated Dimension dim"},
        "Dimension": {1: "int64 size"},
        "HParamsPluginData": {3: "SessionStartInfo session_start_info"},
        "SessionStartInfo": {1: "repeated HParam hparams"},
        "HParam": {1: "string key", 2: "HParamValue value"},
        "HParamValue": {
            2: "double number_value",
            3: "string string_value",
            4: "bool bool_value",
            100: "bool is_json",  # Rollscope's own: the string spells a list, a null or a huge integer
        },
    },
)
