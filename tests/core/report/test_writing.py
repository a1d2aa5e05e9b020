import json
import re
from dataclasses import replace

import h5py
import numpy as np
import pytest

import rollscope as rs
from rollscope.core.base.progress import CancelledError, Progress
from rollscope.core.commands import run_command
from rollscope.core.report.clips import ReportClip, last_clips
from rollscope.core.report.plots import offered_plots
from rollscope.core.report.writing import ReportContents, write_report
from rollscope.core.runs import Status
from rollscope.core.workspace.annotations import AnnotationStore
from support.clips import write_clip
from support.simple_logs import write_run
from support.troubled import RETURN, SOUND, run_of


def data_in(file):
    return json.loads(re.search(r'id="data">(.*?)</script>', file.read_text())[1])


def test_no_part_tells_of_the_machine(tmp_path):
    logs, out = tmp_path / "logs", tmp_path / "report.html"
    for seed in 1, 2:
        hparams = {"seed": seed, "output_dir": f"/home/trainer7/{seed}", "hostname": "node-17", "api_key": "k3y"}
        folder = write_run(logs / f"Mar03_10-11-1{seed}_gpu-box4", SOUND | {"node-17/load": [1, 2]}, hparams)
        write_clip(folder / "clip.mp4", 3)
    first, second = rs.load(logs)
    (second.videos[0].file).write_bytes(b"gone")
    runs = [replace(first, status=Status.FAILED, error=f"OSError: no space in {logs} on node-17"), second]
    report = ReportContents(
        runs, offered_plots(runs), last_clips(runs), "on gpu-box4", notes={first.id: "ask trainer7"}
    )
    (reason,) = write_report(report, out, Progress())
    page = out.read_text()
    assert "is left out" in reason
    assert all(part in page for part in ("ask [user 1]", "no space in [path", "is left out"))
    assert re.findall(f"trainer7|node-17|box4|k3y|{tmp_path.name}|{re.escape(first.id)}", page) == []


def test_a_long_curve_is_thinned_without_losing_a_spike(tmp_path):
    values = np.ones(50_000)
    values[[777, 31_000, 40_000]] = -5, 900, np.nan
    runs = [run_of({RETURN: values})]
    write_report(ReportContents(runs, offered_plots(runs)), tmp_path / "report.html", Progress())
    (line,) = data_in(tmp_path / "report.html")["plots"][0]["lines"]
    assert (min(line["low"]), max(line["high"]), sum(line["n"]), line["nonFinite"]) == (-5, 900, 49_999, [4_000_100])
    assert len(line["x"]) <= 1000


def test_a_clip_without_rewards_states_none(tmp_path):
    with h5py.File(tmp_path / "demos.hdf5", "w") as file:
        file["data/demo_0/actions"] = np.zeros((2, 1))
        file["data/demo_0/obs/camera"] = np.zeros((2, 16, 16, 3), np.uint8)
    (run,) = rs.load(tmp_path)
    write_report(ReportContents([run], [], [ReportClip(run, run.dataset.video(0))]), tmp_path / "r.html", Progress())
    assert data_in(tmp_path / "r.html")["clips"][0]["captions"] == ["", "", ""]


def test_cancelling_leaves_no_file(tmp_path):
    runs = [run_of(SOUND)]
    progress = Progress(lambda done, total: done > total / 2 and progress.cancel())
    with pytest.raises(CancelledError):
        write_report(ReportContents(runs, offered_plots(runs)), tmp_path / "report.html", progress)
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_a_remote_folder_with_its_notes_and_a_clip(ssh_host, tmp_path):
    write_clip(write_run(ssh_host.home / "runs/a", SOUND) / "clip.mp4", 5)
    store, out = AnnotationStore(), tmp_path / "report.html"
    store.edit([rs.load("login2:runs")[0].id], lambda it: replace(it, note="slow on login2"))
    store.sync()
    assert run_command("report", ["login2:runs", "--out", str(out), "--clip", "a", "--tags", "kl"]) == 0
    assert "slow on [host 1]" in out.read_text()
    assert "login2" not in out.read_text()
    assert (len(data_in(out)["plots"]), data_in(out)["clips"][0]["total"]) == (1, 5)


@pytest.mark.parametrize(
    ("options", "cause"),
    [(["--out", "x.pdf"], "end in .html"), (["--clip", "b"], "not a run with"), (["--tags", "zzz"], "no tag matches")],
)
def test_a_bad_option_names_the_cause(tmp_path, capsys, options, cause):
    with pytest.raises(SystemExit, match="2"):
        run_command("report", [str(write_run(tmp_path / "a", SOUND)), "--out", str(tmp_path / "x.html"), *options])
    assert cause in capsys.readouterr().err
