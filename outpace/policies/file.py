"""The safetensors file in which any policy is stored. docs/policies.md gives the layout."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from outpace.errors import InvalidDataError
from outpace.specs.base import Spec

FORMAT = 2

Tensors = dict[str, NDArray[Any]]


def pack(terms: Spec, tensors: Tensors) -> bytes:
    """A policy's terms and tensors as the bytes of its file."""
    header = json.dumps({"format": FORMAT, "terms": terms.model_dump(mode="json")}).encode()
    everything = tensors | {"header": np.frombuffer(header, np.uint8)}
    return safetensors.numpy.save({name: each.copy() for name, each in everything.items()})


def unpack(content: bytes) -> tuple[dict[str, Any], Tensors]:
    """The terms and the tensors."""
    try:
        tensors = safetensors.numpy.load(content)
        header = json.loads(tensors.pop("header").tobytes())
        version, terms = header["format"], header["terms"]
    except (safetensors.SafetensorError, KeyError) as error:
        raise InvalidDataError(f"This is not a file of policy weights ({error}).") from None
    if version > FORMAT:
        raise InvalidDataError("These weights come from a newer Outpace; upgrade to read them.")
    return terms, tensors


def layer_tensors(layers: Sequence[NDArray[Any]]) -> Tensors:
    """From matrices whose last column is the bias."""
    tensors = {}
    for index, layer in enumerate(layers):
        tensors[f"layers.{index}.weight"] = layer[:, :-1]
        tensors[f"layers.{index}.bias"] = layer[:, -1]
    return tensors


def layers_in(tensors: Tensors) -> list[NDArray[Any]]:
    """Each layer's matrix, with its biases as a last column."""
    return [
        np.column_stack([tensors[f"layers.{index}.weight"], tensors[f"layers.{index}.bias"]])
        for index in range(sum(name.endswith(".bias") for name in tensors))
    ]
