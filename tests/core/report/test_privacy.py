from pathlib import Path

import pytest

from rollscope.core.base.progress import Progress
from rollscope.core.remote.address import parse_address
from rollscope.core.remote.homes import note_home
from rollscope.core.report.privacy import Anonymiser
from support.troubled import run_of


@pytest.fixture
def anonymiser(tmp_path, monkeypatch):
    monkeypatch.setattr("socket.gethostname", lambda: "my-laptop.example.org")
    monkeypatch.setenv("LOGNAME", "jdoe")
    (tmp_path / "events.out.tfevents.1700000000.node-17.example.org.41.0").touch()
    (tmp_path / "events.out.tfevents.1700000000.rollscope.41").touch()
    note_home(parse_address("guest9@login2:runs"), b"/home/visitor3")
    runs = [
        run_of({}, {"out": "/home/trainer7/x", "wandb.entity": "our-lab", "ghost": "blinky"}, path=tmp_path),
        run_of({}, name="runs/Mar03_10-11-12_gpu-box4", root=Path("/mnt/Shared Disk of Lab")),
        run_of({}, path=parse_address("guest9@login2:runs").local),
    ]
    return Anonymiser(runs, [], Progress())


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("Mar03_10-11-12_gpu-box4", "Mar03_10-11-12_[host 1]"),
        ("on node-17, My-Laptop and login2, node-17 again", "on [host 1], [host 2] and [host 3], [host 1] again"),
        ("jdoe_ppo by trainer7, guest9, our-lab", "[user 1]_ppo by [user 2], [user 3], [user 4]"),
        ('File "/scratch/a b/c d/train.py", line 3', 'File "[path 1]/train.py", line 3'),
        ("/data/a/x and /data/b/x", "[path 1] and [path 2]"),
        (r"C:\Users\x\model.zip, \\server\share", r"[path 1]\model.zip, [path 2]"),
        ("--out=~/runs,../other/x", "--out=[path 1],[path 2]"),
        ("--dir=/mnt/Shared Disk of Lab/run1", "--dir=[path 1]"),
        ("PosixPath('/scratch')", "PosixPath('[path 1]')"),
        ("dir:/scratch/x/y", "[address 1]"),
        ("s3://bucket/x me@far.example:runs far:/x 10.0.0.7", "[address 1] [address 2] [address 3] [address 4]"),
        ("visitor3_ppo", "[user 1]_ppo"),
        ("api_key=abc123", "api_key=***"),
    ],
)
def test_what_tells_of_a_machine_or_a_person_gets_a_stand_in(anonymiser, text, shown):
    assert anonymiser.text(text) == anonymiser.text(shown) == shown


@pytest.mark.parametrize(
    "text",
    [
        "train/loss",
        "ALE/Pong-v5",
        "</b></i>",
        "a / b",
        "root_height",
        "Rollscope",
        "blinky",
        "7 runs",
        "lr=3e-4",
        "12.4.5.8",
        "step:10000",
    ],
)
def test_other_text_stays(anonymiser, text):
    assert anonymiser.text(text) == text


def test_a_setting_is_judged_with_its_key(anonymiser):
    assert anonymiser.setting("db.password", "two words") == "***"
    assert [anonymiser.setting("api_key", it) for it in ("$ecret", "pa(ss", "'x", "None")] == [*["***"] * 3, "None"]
    assert anonymiser.setting("data", "/some where/else again") == "[path 1]"
    assert anonymiser.setting("eos_token", "<end>") == "<end>"
