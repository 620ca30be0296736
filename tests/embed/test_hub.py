"""Downloads and their failures, against a stand-in for the hub on loopback."""

import hashlib
import os
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from huggingface_hub import constants
from huggingface_hub.utils import _http

from dermhouse.embed import forms, graph_cache
from dermhouse.embed.engine import Embedder
from dermhouse.embed.loading import load_encoder
from dermhouse.embed.registry import REGISTRY, EncoderSpec
from dermhouse.errors import DermhouseError
from tests.embed import models
from tests.embed.conftest import embed

COMMIT = "0123456789abcdef0123456789abcdef01234567"


class Hub(BaseHTTPRequestHandler):
    """Serves the server's `folder` as every repository, or answers with its `refusal`."""

    def do_HEAD(self):
        self.server.requests.append((self.path, self.headers["User-Agent"]))
        file = self.server.folder / self.path.rpartition("/")[2]
        status, code = self.server.refusal or ((200, "") if file.is_file() else (404, "EntryNotFound"))
        body = file.read_bytes() if status == 200 else b""
        self.send_response(status)
        self.send_header("X-Error-Code", code)
        self.send_header("X-Repo-Commit", self.server.commit)
        self.send_header("ETag", f'"{hashlib.sha256(body).hexdigest()}"')
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        return body

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *arguments):
        """Keep the tests' output clean."""


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.folder, server.refusal, server.requests, server.commit = tmp_path, None, [], COMMIT
        address = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(
            constants, "HUGGINGFACE_CO_URL_TEMPLATE", address + "/{repo_id}/resolve/{revision}/{filename}"
        )
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path / "assets"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        monkeypatch.setattr(_http.time, "sleep", lambda _: None)  # between the client's retries
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("dermlip", models.write_dermlip),
        ("dinov3", models.write_dinov3),
        ("hf:lab/sharded", lambda folder: models.write_vit(folder, max_shard_size="20KB")),
        ("timm:hf-hub:lab/resnet", models.write_timm),
        ("timm:test_resnet.r160_in1k", models.write_timm),
    ],
)
def test_download_records_the_commit_and_is_not_repeated(hub, name, write):
    write(hub.folder)
    first = load_encoder(EncoderSpec(name))
    assert first.revision == COMMIT
    assert hub.requests
    assert all("/resolve/" in path and "torch" not in agent for path, agent in hub.requests)

    hub.requests.clear()
    again = load_encoder(EncoderSpec(name))
    assert (again.identity(), again.revision, hub.requests) == (first.identity(), COMMIT, [])
    if name in REGISTRY:
        assert load_encoder(EncoderSpec(name, hub.folder)).identity() == first.identity()


def test_a_timeout_of_years_does_not_stop_a_download(hub):
    models.write_timm(hub.folder)
    script = "from dermhouse.embed.hub import folder_with; print(folder_with('lab/resnet', [['config.json']])[1])"
    settings = {
        "HF_HUB_ETAG_TIMEOUT": "1500000000",
        "HF_ENDPOINT": constants.ENDPOINT,
        "HF_HUB_CACHE": constants.HF_HUB_CACHE,
        "HF_HUB_OFFLINE": "0",
        "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1",
    }
    assert subprocess.check_output([sys.executable, "-c", script], env=os.environ | settings).decode().strip() == COMMIT


def test_a_converted_model_is_kept_until_its_weights_or_maker_change_or_it_is_damaged(hub, pictures, monkeypatch):
    loads = []
    monkeypatch.setattr(forms, "load_encoder", lambda spec: loads.append(spec) or load_encoder(spec))

    def run(name="timm:lab/resnet"):
        loads.clear()
        embedder = Embedder([EncoderSpec(name)], device="cpu", precision="fp32")
        return len(loads), embedder.encoders[name], embed(embedder, pictures).tobytes()

    models.write_timm(hub.folder)
    assert run(f"timm:{hub.folder}")[0] == 1
    assert not (hub.folder / "assets").exists()
    loaded, *first = run()
    assert (loaded, run()) == (1, (0, *first))

    [kept] = hub.folder.glob("assets/dermhouse/*")
    content = np.fromfile(kept, np.uint8)
    content[-5000] ^= 1
    content.tofile(kept)
    assert run() == (1, *first)
    monkeypatch.setattr(graph_cache, "_maker", lambda: b"a later release")
    assert run() == (1, *first)

    models.write_timm(hub.folder)
    hub.commit = COMMIT[::-1]
    shutil.rmtree(hub.folder / "cache")
    loaded, info, vectors = run()
    assert (loaded, info.revision) == (1, hub.commit)
    assert vectors != first[1]


@pytest.mark.parametrize("name", REGISTRY)
@pytest.mark.parametrize(
    ("refusal", "advice"),
    [((401, "GatedRepo"), "is gated"), ((403, "GatedRepo"), "is gated"), ((503, ""), "Check the connection")],
)
def test_refusal_gives_the_page_and_the_commands(hub, name, refusal, advice):
    hub.refusal = refusal
    with pytest.raises(DermhouseError, match=advice) as caught:
        load_encoder(EncoderSpec(name))
    entry = REGISTRY[name]
    for part in (entry.page, "hf auth login", f"hf download {entry.weights}", f"-e {name} --weights DIR"):
        assert part in str(caught.value)


def test_no_connection(hub):
    hub.shutdown()
    hub.server_close()
    with pytest.raises(DermhouseError, match=r"Could not download https://huggingface.co/lab/model .*-e hf:DIR"):
        load_encoder(EncoderSpec("hf:lab/model"))


def test_misspelt_repository(hub):
    hub.refusal = (401, "RepoNotFound")
    with pytest.raises(DermhouseError, match=r"no model at https://huggingface.co/lab/modle. Check the spelling"):
        load_encoder(EncoderSpec("hf:lab/modle"))


def test_wrong_library(hub):
    models.write_vit(hub.folder)
    with pytest.raises(DermhouseError, match=r"has no open_clip_config\.json.*prefix"):
        load_encoder(EncoderSpec("open_clip:lab/vit"))
