from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rollscope.core.base.errors import InputError
from rollscope.core.formats.configs.parsing import HYDRA_FOLDER
from rollscope.core.formats.tensorboard.layouts import SUMMARY_FOLDER
from rollscope.core.ingest import directory
from rollscope.core.ingest.assembly import siblings
from rollscope.core.remote import companions, kinds
from rollscope.core.remote.address import Address, address_of, mirrors_folder, parse_address


@pytest.mark.parametrize(
    ("text", "address"),
    [
        ("box:runs/", Address("ssh", "box", "runs")),
        ("me@box:~/runs", Address("ssh", "me@box", "runs")),
        ("box:", Address("ssh", "box", "")),
        ("box:/", Address("ssh", "box", "/")),
        ("box:-rf 'x'/./a:b", Address("ssh", "box", "-rf 'x'/a:b")),
        ("ssh://me@box:2222/data//runs", Address("ssh", "me@box:2222", "/data/runs")),
        ("ssh://box/~/runs", Address("ssh", "box", "runs")),
        ("[::1]:runs", Address("ssh", "[::1]", "runs")),
        ("s3://bucket/a/b/", Address("s3", "bucket", "a/b")),
        ("runs/12:30", None),
        ("./box:runs", None),
    ],
)
def test_addresses(text, address):
    assert parse_address(text) == address


def test_a_local_file_with_a_colon_stays_local(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("run_12:30").mkdir()
    assert parse_address("run_12:30") is None


@pytest.mark.parametrize("text", ["-v:runs", "ssh://-v/runs", "ssh://-l@box/x", "ssh:///x", "s3://../x", "a;b:runs"])
def test_what_is_no_host_is_refused(text):
    with pytest.raises(InputError, match="is not the name of a"):
        parse_address(text)


def test_a_password_is_refused_and_not_repeated():
    with pytest.raises(InputError, match="leave the password out") as refusal:
        parse_address("ssh://me:hunter2@box/runs")
    assert "hunter2" not in str(refusal.value)


@given(st.sampled_from(["box:", "ssh://me@box:22/", "ssh://box:22/~/", "s3://b/"]), st.text("ab./~ -'é", max_size=12))
def test_text_address_and_mirror_give_each_other(start, path):
    address = parse_address(start + path)
    assert parse_address(str(address)) == address_of(address.local) == address
    assert address.local.resolve().is_relative_to(mirrors_folder())


def test_the_mirror_searches_the_folders_that_the_library_does():
    assert set(kinds.SKIPPED_FOLDERS) == directory.SKIPPED_FOLDERS
    assert set(companions.MEDIA_FOLDERS) == siblings.MEDIA_FOLDERS
    assert set(kinds.SEARCHED_HIDDEN_FOLDERS) == {HYDRA_FOLDER, SUMMARY_FOLDER}
