import os

import boto3
import numpy as np
import pytest
from moto.server import ThreadedMotoServer
from safetensors.numpy import save

import rollscope as rs
from rollscope.core.base.errors import InputError
from rollscope.core.remote.bucket_files import BucketFiles, _without_metadata_lookup
from rollscope.core.remote.connections import close_connections
from rollscope.core.remote.fetching import unfetched
from support.events import scalar_record

pytestmark = pytest.mark.slow
EVENTS = "events.out.tfevents.1700000000.node"


@pytest.fixture
def server(monkeypatch, tmp_path):
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    for name in [name for name in os.environ if name.startswith("AWS_") or name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    settings = {
        "ENDPOINT_URL": "http://127.0.0.1:{1}".format(*server.get_host_and_port()),
        "ACCESS_KEY_ID": "dummy",
        "SECRET_ACCESS_KEY": "dummy",
        "DEFAULT_REGION": "us-east-1",
        "EC2_METADATA_DISABLED": "true",
        "CONFIG_FILE": str(tmp_path / "none"),
        "SHARED_CREDENTIALS_FILE": str(tmp_path / "none"),
    }
    for name, value in settings.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    yield server
    close_connections()
    server.stop()


def test_a_bucket_is_mirrored_by_new_bytes_and_opens_offline(server, monkeypatch, rollscope_home):
    client = boto3.Session().client("s3")
    client.create_bucket(Bucket="lab")
    log, weights = b"".join(scalar_record("loss", step, 0.5) for step in range(2000)), save({"w": np.ones(500_000)})
    objects = {f"runs/a b/{EVENTS}": log, "runs/a b/model_5_steps.safetensors": weights, "runs/empty/": b""}
    objects |= {"runs/gone/progress.csv": b"step,loss\n1,2\n", "runs/../../../out.csv": b"x", "runs2/log.csv": b"x"}
    for key, body in objects.items():
        client.put_object(Bucket="lab", Key=key, Body=body)
    run, gone = rs.load("s3://lab/runs")
    assert (run.name, gone.name, run.checkpoints[0].parameters) == ("a b", "gone", 500_000)
    assert not list(rollscope_home.rglob("out.csv"))
    assert unfetched([run.path])
    assert rs.fetch(run.checkpoints[0]).read_bytes() == weights

    client.put_object(Bucket="lab", Key=f"runs/a b/{EVENTS}", Body=log + scalar_record("loss", 2000, 0.25))
    client.delete_object(Bucket="lab", Key="runs/gone/progress.csv")
    sizes, read = [], BucketFiles.read
    monkeypatch.setattr(
        BucketFiles, "read", lambda self, spans: sizes.extend(it.size for it in spans) or read(self, spans)
    )
    (run,) = rs.load("s3://lab/runs")
    assert run.series["loss"].values[-1] == 0.25
    assert sum(sizes) < 2000
    assert len(rs.load(f"s3://lab/runs/a b/{EVENTS}")) == len(rs.load("s3://lab/runs/a b/")) == 1
    with pytest.raises(InputError, match=r"no such file or folder: s3://lab/ru$"):
        rs.load("s3://lab/ru")
    with pytest.raises(InputError, match="no such"):
        rs.load("s3://other/runs")

    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    close_connections()
    (offline,) = runs = rs.load("s3://lab/runs")
    assert offline.id == run.id
    assert "there are no keys for s3://lab" in runs.problems[0].message


def test_clients_are_made_with_the_metadata_lookup_off(monkeypatch):
    monkeypatch.delenv("AWS_EC2_METADATA_DISABLED")
    with _without_metadata_lookup():
        assert os.environ["AWS_EC2_METADATA_DISABLED"] == "true"
    assert "AWS_EC2_METADATA_DISABLED" not in os.environ


def test_an_unknown_scheme_is_refused():
    with pytest.raises(InputError, match="nosuch:// is no kind of bucket"):
        rs.load("nosuch://lab/runs")
