"""What `load` does to the script that calls it."""

import gc
import subprocess
import sys

import pytest

import rollscope as rs


@pytest.mark.parametrize("threshold", [0, 700, 10**6])
def test_the_garbage_collector_is_left_as_it_was(tmp_path, threshold):
    usual = gc.get_threshold()
    gc.set_threshold(threshold, 11, 12)
    try:
        chosen = gc.get_threshold()
        rs.load(tmp_path)
        with pytest.raises(rs.InputError):
            rs.load(tmp_path / "missing")
        assert gc.get_threshold() == chosen
    finally:
        gc.set_threshold(*usual)


@pytest.mark.slow
def test_finding_the_readers_imports_no_decoder():
    code = "import sys, rollscope; rollscope.load([]); print(*sys.modules)"
    imported = subprocess.run([sys.executable, "-P", "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"av", "google.protobuf.descriptor_pb2", "pandas", "PIL", "pyarrow", "yaml"} & {*imported.split()}
