"""Rewrites a Whisper checkpoint, as OpenAI publishes it, in CTranslate2's 8-bit format.

CTranslate2's own converter needs PyTorch: gigabytes to install, for a job that is only renaming weights.
"""

import json
import shutil
from pathlib import Path
from typing import Any

import numpy
from ctranslate2.specs import WhisperSpec
from safetensors import safe_open
from tokenizers import Tokenizer

_COPIED_FILES = ("tokenizer.json", "preprocessor_config.json")
CHECKPOINT_FILES = ("model.safetensors", "config.json", "generation_config.json", *_COPIED_FILES)


def convert(source: Path, target: Path) -> None:
    config = json.loads((source / "config.json").read_bytes())
    generation = json.loads((source / "generation_config.json").read_bytes())
    sizes = ("encoder_layers", "encoder_attention_heads", "decoder_layers", "decoder_attention_heads")
    spec = WhisperSpec(*(config[name] for name in sizes))
    with safe_open(source / "model.safetensors", "numpy") as checkpoint:
        _Weights(checkpoint).fill(spec)
    tokenizer = Tokenizer.from_file(str(source / "tokenizer.json"))
    spec.register_vocabulary([tokenizer.id_to_token(each) for each in range(config["vocab_size"])])
    spec.config.suppress_ids = generation["suppress_tokens"]
    spec.config.suppress_ids_begin = generation["begin_suppress_tokens"]
    spec.config.lang_ids = sorted(generation.get("lang_to_id", {}).values())
    spec.validate()
    spec.optimize(quantization="int8")
    spec.save(str(target))
    for name in _COPIED_FILES:
        shutil.copyfile(source / name, target / name)


class _Weights:
    def __init__(self, checkpoint: Any) -> None:
        self._checkpoint = checkpoint

    def fill(self, spec: Any) -> None:
        self._linear(spec.encoder.conv1, "encoder.conv1")
        self._linear(spec.encoder.conv2, "encoder.conv2")
        spec.decoder.embeddings.weight = spec.decoder.projection.weight = self._get(
            "decoder.embed_tokens.weight"
        )
        for side, name in ((spec.encoder, "encoder"), (spec.decoder, "decoder")):
            side.position_encodings.encodings = self._get(f"{name}.embed_positions.weight")
            self._norm(side.layer_norm, f"{name}.layer_norm")
            for index, layer in enumerate(side.layer):
                prefix = f"{name}.layers.{index}"
                self._attention(layer.self_attention, f"{prefix}.self_attn", ["q k v", "out"])
                if name == "decoder":
                    self._attention(layer.attention, f"{prefix}.encoder_attn", ["q", "k v", "out"])
                self._linear(layer.ffn.linear_0, f"{prefix}.fc1")
                self._linear(layer.ffn.linear_1, f"{prefix}.fc2")
                self._norm(layer.ffn.layer_norm, f"{prefix}.final_layer_norm")

    def _attention(self, spec: Any, prefix: str, groups: list[str]) -> None:
        self._norm(spec.layer_norm, f"{prefix}_layer_norm")
        for linear, group in zip(spec.linear, groups, strict=True):
            self._linear(linear, *(f"{prefix}.{part}_proj" for part in group.split()))

    def _linear(self, spec: Any, *names: str) -> None:
        """Several projections are stacked into one. Whisper's key projections have no bias."""
        weights = [self._get(f"{name}.weight") for name in names]
        biases = [
            numpy.zeros(len(weight), weight.dtype) if name.endswith("k_proj") else self._get(f"{name}.bias")
            for name, weight in zip(names, weights, strict=True)
        ]
        spec.weight, spec.bias = numpy.concatenate(weights), numpy.concatenate(biases)

    def _norm(self, spec: Any, name: str) -> None:
        spec.gamma, spec.beta = self._get(f"{name}.weight"), self._get(f"{name}.bias")

    def _get(self, name: str) -> Any:
        return self._checkpoint.get_tensor(f"model.{name}")
