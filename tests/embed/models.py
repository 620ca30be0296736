"""Small models with random weights, in the architectures and file layouts of the real ones.

Each writer returns the library's own way from a photograph to its vector, with no dermhouse code in it.
"""

import json

import open_clip
import safetensors.torch
import timm
import torch
import transformers
from torch import nn
from torchvision import transforms

from dermhouse.embed.preprocessing import Preprocessing

IMAGENET = ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
CLIP = ((0.48145466, 0.4578275, 0.40821073), (0.26862954, 0.26130258, 0.27577711))
TINY = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 1, "num_attention_heads": 2}


def squash(image, size, statistics):
    steps = [transforms.Resize((size, size)), transforms.ToTensor(), transforms.Normalize(*statistics)]
    return transforms.Compose(steps)(image)[None]


def write_open_clip(folder, *, width=64, embed_dim=16, image_size=32):
    config = {
        "embed_dim": embed_dim,
        "vision_cfg": {"image_size": image_size, "layers": 1, "width": width, "patch_size": 16},
        "text_cfg": {"context_length": 77, "vocab_size": 100, "width": 32, "heads": 2, "layers": 1},
    }
    (folder / "open_clip_config.json").write_text(json.dumps({"model_cfg": config}))
    safetensors.torch.save_file(open_clip.CLIP(**config).state_dict(), folder / "open_clip_model.safetensors")
    model, _, transform = open_clip.create_model_and_transforms(f"local-dir:{folder}")
    return lambda image: model.eval().encode_image(transform(image)[None])


def write_dermlip(folder):
    return write_open_clip(folder, width=768, embed_dim=512, image_size=224)


def write_monet(folder, patch_size=14):
    vision = {"hidden_size": 1024, "intermediate_size": 512, "num_attention_heads": 16, "patch_size": patch_size}
    model = transformers.CLIPModel(transformers.CLIPConfig(text_config=TINY, vision_config=TINY | vision))
    model.eval().save_pretrained(folder)
    return lambda image: model.vision_model(pixel_values=squash(image, 224, CLIP)).pooler_output


def write_dinov3(folder, patch_size=16):
    size = {"hidden_size": 768, "intermediate_size": 512, "num_attention_heads": 12, "num_register_tokens": 4}
    model = transformers.DINOv3ViTModel(transformers.DINOv3ViTConfig(**TINY | size, patch_size=patch_size))
    model.eval().save_pretrained(folder)
    return lambda image: model(pixel_values=squash(image, 224, IMAGENET)).pooler_output


def write_vit(folder, **save_options):
    """A classifier, and so without a pooler, like google/vit-base-patch16-224."""
    model = transformers.ViTForImageClassification(transformers.ViTConfig(**TINY, image_size=32, patch_size=8))
    processor = transformers.ViTImageProcessor(size={"height": 32, "width": 32})
    model.eval().save_pretrained(folder, **save_options)
    processor.save_pretrained(folder)
    return lambda image: model.vit(**processor(image, return_tensors="pt")).last_hidden_state[:, 0]


def write_hf_resnet(folder):
    model = transformers.ResNetModel(transformers.ResNetConfig(embedding_size=8, hidden_sizes=[16, 32], depths=[1, 1]))
    processor = transformers.ConvNextImageProcessor(size={"shortest_edge": 32})
    model.eval().save_pretrained(folder)
    processor.save_pretrained(folder)
    return lambda image: model(**processor(image, return_tensors="pt")).pooler_output.flatten(1)


def write_timm(folder, architecture="test_resnet"):
    model = timm.create_model(architecture).eval()
    timm.models._hub.save_for_hf(model, folder, safe_serialization=True)
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    return lambda image: model.forward_head(model.forward_features(transform(image)[None]), pre_logits=True)


class Small(nn.Module):
    """A user's own encoder."""

    def __init__(self):
        super().__init__()
        with torch.random.fork_rng():
            torch.manual_seed(0)
            self.convolution = nn.Conv2d(3, 6, 8, stride=8)

    def forward(self, batch):
        return self.convolution(batch).view(len(batch), -1)


class Branching(Small):
    """Its path depends on the pixels, so it cannot be exported."""

    def forward(self, batch):
        return super().forward(batch) if batch.isfinite().all() else None


SMALL = Preprocessing(resize=(16, 16), crop=(16, 16))
