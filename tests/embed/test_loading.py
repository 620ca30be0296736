import json
import pickle
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import open_clip
import pytest
import safetensors.torch
import torch
import transformers
from PIL import Image

from dermhouse.embed import hub
from dermhouse.embed.loading import load_encoder
from dermhouse.embed.preprocessing import Preprocessing
from dermhouse.embed.registry import EncoderSpec, check_name, local_stamp, register_encoder, require_extra
from dermhouse.errors import DermhouseError
from tests.embed import models

each_library = pytest.mark.parametrize(
    ("library", "write", "tensor"),
    [
        ("hf", models.write_vit, "vit.layernorm.weight"),
        ("timm", models.write_timm, "bn1.weight"),
        ("open_clip", models.write_open_clip, "visual.ln_post.weight"),
    ],
)


def edit_weights(folder, edit):
    (file,) = folder.glob("*.safetensors")
    weights = {name: tensor.clone() for name, tensor in safetensors.torch.load_file(file).items()}
    edit(weights)
    safetensors.torch.save_file(weights, file, {"format": "pt"})


def run_python(code):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, cwd=Path(__file__).parents[2])
    return done.returncode, done.stdout, done.stderr


def test_light_modules_import_no_torch():
    code = "import sys, dermhouse.photos; from dermhouse.embed import registry, records, recipe; "
    assert run_python(code + "registry.require_extra(); print('torch' in sys.modules)") == (0, "False\n", "")


def test_embedding_is_silent_and_reports_to_nobody(tmp_path):
    models.write_vit(tmp_path)
    code = f"""
import sys
def refuse_network(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        print(event, arguments)
        raise OSError("no network")
sys.addaudithook(refuse_network)
from dermhouse.embed.engine import Embedder
from dermhouse.embed.registry import EncoderSpec
Embedder([EncoderSpec({f"hf:{tmp_path}"!r})], device="cpu")
print(sys.modules["openvino.tools.ovc.telemetry_utils"].tm.__name__)
"""
    assert run_python(code) == (0, "openvino.tools.ovc.telemetry_stub\n", "")


def test_the_engine_runs_with_only_a_gpu_hosts_libraries(tmp_path):
    models.write_timm(tmp_path)
    code = f"""
import sys
sys.modules.update(dict.fromkeys(["openvino", "open_clip", "peft", "pillow_heif", "duckdb", "polars"]))
import benchmarks.engine, dermhouse.embed.training, dermhouse.embed.lora
embed = benchmarks.engine.engine([{f"timm:{tmp_path}"!r}], "cpu", "auto")
print([vectors.shape for vectors in embed([{str(tmp_path / "a.png")!r}]).values()])
"""
    Image.new("RGB", (50, 40)).save(tmp_path / "a.png")
    status, printed, warned = run_python(code)
    assert (status, printed) == (0, "[(1, 96)]\n")
    assert "runs on pytorch in fp32" in warned


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("DermLip", "Did you mean dermlip"),
        ("dinov2", "Did you mean dinov3"),
        ("facebook/dinov2-small", "Did you mean hf:facebook/dinov2-small"),
        ("openclip:ViT-B-32/openai", "Did you mean open_clip:ViT-B-32/openai"),
        ("timm:", "timm:NAME"),
    ],
)
def test_near_names(name, message):
    with pytest.raises(DermhouseError, match=message):
        check_name(name)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        (EncoderSpec("timm:resnet50.a1_in1"), "Did you mean resnet50.a1_in1k"),
        (EncoderSpec("open_clip:ViT-B-32"), "ViT-B-32/TAG.*openai"),
        (EncoderSpec("hf:./no such folder"), "not a folder"),
        (EncoderSpec("cancer-baseline"), "dermhouse train-baseline"),
        (EncoderSpec("dermlip", Path(__file__).parent), "has no open_clip_config.json"),
        (EncoderSpec("timm:resnet18", Path()), "`--weights` is for dermlip"),
    ],
)
def test_mistakes(spec, message):
    with pytest.raises(DermhouseError, match=message):
        load_encoder(pickle.loads(pickle.dumps(spec)))


def test_missing_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "timm", None)
    with pytest.raises(DermhouseError, match=r"timm not installed.*pip install '\.\[embed\]'"):
        require_extra()


@each_library
def test_missing_weights_are_refused(library, write, tensor, tmp_path):
    write(tmp_path)
    edit_weights(tmp_path, lambda weights: weights.pop(tensor))
    with pytest.raises(DermhouseError, match=tensor.removeprefix("vit.")):
        load_encoder(EncoderSpec(f"{library}:{tmp_path}"))


def test_missing_weights_in_an_image_tower_are_refused(tmp_path):
    models.write_monet(tmp_path)
    edit_weights(tmp_path, lambda weights: weights.pop("vision_model.post_layernorm.weight"))
    with pytest.raises(DermhouseError, match=r"post_layernorm\.weight"):
        load_encoder(EncoderSpec("monet", tmp_path))


def test_another_models_folder_is_refused(tmp_path):
    models.write_open_clip(tmp_path)
    with pytest.raises(DermhouseError, match="width 16, but dermlip's are 512"):
        load_encoder(EncoderSpec("dermlip", tmp_path))


@each_library
def test_identity_and_stamp_follow_the_weights(library, write, tensor, tmp_path):
    write(tmp_path)
    spec = EncoderSpec(f"{library}:{tmp_path}")
    identity, stamp = load_encoder(spec).identity(), local_stamp(spec)
    torch.manual_seed(1)
    assert (load_encoder(spec).identity(), local_stamp(spec)) == (identity, stamp)
    edit_weights(tmp_path, lambda weights: weights[tensor][0].add_(1e-3))
    assert load_encoder(spec).identity() != identity
    assert local_stamp(spec) != stamp


def test_identity_follows_the_preprocessing():
    identities = set()
    for change in ({}, {"mean": (0.5, 0.5, 0.5)}, {"resize": 16}, {"interpolation": "bicubic"}):
        register_encoder("mine", lambda change=change: (models.Small(), replace(models.SMALL, **change)))
        identities.add(load_encoder(EncoderSpec("mine")).identity())
    assert len(identities) == 4


def test_hub_models_have_no_stamp():
    assert {local_stamp(EncoderSpec(name)) for name in ("dermlip", "hf:facebook/dinov2-small", "mine")} == {None}


class Touch:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


@each_library
def test_a_pickle_is_not_run(library, write, tensor, tmp_path):
    write(tmp_path)
    next(tmp_path.glob("*.safetensors")).unlink()
    name = "open_clip_pytorch_model.bin" if library == "open_clip" else "pytorch_model.bin"
    torch.save({tensor: Touch(tmp_path / "ran")}, tmp_path / name)
    with pytest.raises(DermhouseError, match="Could not load"):
        load_encoder(EncoderSpec(f"{library}:{tmp_path}"))
    assert not (tmp_path / "ran").exists()


def test_a_models_own_code_is_not_run(tmp_path):
    models.write_vit(tmp_path)
    (tmp_path / "custom.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    config = {"model_type": "custom", "auto_map": {"AutoConfig": "custom.Config", "AutoModel": "custom.Model"}}
    (tmp_path / "config.json").write_text(json.dumps(config))
    with pytest.raises(DermhouseError, match="runs no code"):
        load_encoder(EncoderSpec(f"hf:{tmp_path}"))
    assert not (tmp_path / "ran").exists()


def test_preprocessing_that_cannot_be_reproduced_is_refused(tmp_path):
    models.write_vit(tmp_path)
    transformers.ViTImageProcessor(size={"height": 32, "width": 32}, rescale_factor=1 / 127.5).save_pretrained(tmp_path)
    with pytest.raises(DermhouseError, match="register_encoder"):
        load_encoder(EncoderSpec(f"hf:{tmp_path}"))


def test_a_listed_open_clip_model_gets_its_tags_activation_and_preprocessing(tmp_path, monkeypatch, pictures):
    models.write_open_clip(tmp_path)
    tag = {"hf_hub": "lab/tiny/", "quick_gelu": True, "mean": (0.5,) * 3, "std": (0.4,) * 3, "resize_mode": "squash"}
    config = json.loads((tmp_path / "open_clip_config.json").read_text())["model_cfg"]
    monkeypatch.setitem(open_clip.factory._MODEL_CONFIGS, "Tiny", config)
    monkeypatch.setitem(open_clip.pretrained._PRETRAINED, "Tiny", {"lab": tag})
    monkeypatch.setattr(hub, "_download", lambda repo, wanted: {"lab/tiny": tmp_path}[repo])
    encoder = load_encoder(EncoderSpec("open_clip:Tiny/lab"))

    tag["file"] = str(tmp_path / "open_clip_model.safetensors")
    model, transform = open_clip.create_model_from_pretrained("Tiny", "lab", force_quick_gelu=True)
    image = Image.open(pictures[0])
    vector = encoder(torch.tensor(encoder.preprocessing.fit(image))[None])
    assert torch.allclose(vector, model.eval().encode_image(transform(image)[None]), atol=1e-5)


@pytest.mark.parametrize(
    ("name", "build", "message"),
    [
        ("monet", lambda: (models.Small(), models.SMALL), "not built in"),
        ("mine", models.Small(), "pass a function"),
        ("mine", lambda: models.Small(), r"returned a Small, not \(module, Preprocessing\)"),
        ("mine", lambda: (torch.nn.Identity(), models.SMALL), r"shape \(1, 3, 16, 16\)"),
        ("mine", lambda: (models.Small(), Preprocessing(resize=100)), "does not fit"),
    ],
)
def test_mistakes_in_registering(name, build, message):
    with pytest.raises(DermhouseError, match=message):
        register_encoder(name, build)
        load_encoder(EncoderSpec(name))
