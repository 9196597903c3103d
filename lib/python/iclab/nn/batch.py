"""A dict of prompts, checked against a model and turned into tensors on its device."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from iclab.nn.layout import Layout
from iclab.nn.spec import AttentionSpec, Spec

# The arrays and fields of docs/records.md. An array alone is `tokens`.
Prompts = Mapping[str, Any] | Tensor | np.ndarray[Any, Any]


@dataclass(frozen=True)
class Batch:
    """What a model reads. It has either x and y or tokens, whose padding is 0."""

    layout: Layout
    x: Tensor | None = None  # [B, N, dim]
    y: Tensor | None = None  # [B, N, label_dim]
    has_label_axis: bool = False  # whether y was given with its last axis
    tokens: Tensor | None = None  # [B, N]
    token_types: Tensor | None = None  # [B, N]
    lengths: Tensor | None = None  # [B]


def as_dict(prompts: Prompts) -> Mapping[str, Any]:
    """The arrays, and the fields that `iclab.prompts` keeps beside them."""
    if not isinstance(prompts, Mapping):
        return {"tokens": prompts}
    return {**getattr(prompts, "fields", {}), **prompts}


def read_batch(prompts: Prompts, spec: Spec, like: Tensor) -> Batch:
    """The numbers get the type and the device of `like`."""
    read = _read_tokens if spec.encoder.layout == "tokens" else _read_vectors
    return read(as_dict(prompts), spec, like)


def read_labels(prompts: Prompts, spec: Spec, like: Tensor) -> tuple[Tensor, Tensor]:
    """The labels [B, N, label_dim] and their weights [B, N] in the loss; both are 0 if unscored."""
    prompts = as_dict(prompts)
    if spec.encoder.layout == "tokens":
        labels, scored = _token_labels(prompts)
    else:
        labels = _array(prompts, "y")
        points = labels.shape[1]
        first = points - _queries(prompts, points) if spec.readout.loss_on == "queries" else 0
        scored = (torch.arange(points, device=labels.device) >= first).expand(labels.shape[:2])
    weights = scored
    if "weight" in prompts:
        weights = _array(prompts, "weight", scored.shape).to(scored.device).where(scored, 0)
        if (weights < 0).any():
            raise ValueError("'weight' has a negative entry; 0 leaves a position unscored")
    labels = labels.reshape(*scored.shape, -1).where(weights[..., None] != 0, 0)
    if spec.readout.loss == "mse":
        return labels.to(like), weights.to(like)
    classes = _in_range(labels, "a label", spec.readout.outputs, "classes")
    return classes.to(like.device), weights.to(like)


def _read_vectors(prompts: Mapping[str, Any], spec: Spec, like: Tensor) -> Batch:
    encoder = spec.encoder
    x, y = _array(prompts, "x"), _array(prompts, "y")
    if x.ndim != 3 or x.shape[2] != encoder.dim or x.numel() == 0:
        raise ValueError(f"'x' is {list(x.shape)}, but the model takes [B, N, {encoder.dim}]")
    count, points = x.shape[:2]
    label_axis = () if y.ndim == 2 and encoder.label_dim == 1 else (encoder.label_dim,)
    y = _array(prompts, "y", (count, points, *label_axis)).reshape(count, points, -1)
    if "lengths" in prompts:
        raise ValueError("'lengths' applies only to tokens; give vector prompts unpadded")
    layout = Layout(encoder, points, points - _queries(prompts, points), like.device)
    _check_context(spec, layout)
    return Batch(layout, x.to(like), y.to(like), has_label_axis=bool(label_axis))


def _read_tokens(prompts: Mapping[str, Any], spec: Spec, like: Tensor) -> Batch:
    encoder, device = spec.encoder, like.device
    tokens = _array(prompts, "tokens")
    if tokens.ndim != 2 or tokens.numel() == 0:
        raise ValueError(f"'tokens' is {list(tokens.shape)}, but the model takes [B, T]")
    lengths, real = _lengths(prompts, tokens)
    _check_context(spec, Layout(encoder, int(lengths.max()), 0, device))

    def ids(name: str, end: int, what: str) -> Tensor:
        given = _array(prompts, name, tokens.shape).to(real.device)
        return _in_range(given.where(real, 0), f"'{name}'", end, what).to(device)

    has_types = encoder.token_types > 0 and "token_types" in prompts
    padded = None if real.all() else lengths.to(device)
    return Batch(
        Layout(encoder, tokens.shape[1], 0, device, padded),
        tokens=ids("tokens", encoder.vocab, "vocabulary"),
        token_types=ids("token_types", encoder.token_types, "types") if has_types else None,
        lengths=lengths.to(device),
    )


def _token_labels(prompts: Mapping[str, Any]) -> tuple[Tensor, Tensor]:
    """The label of each token, and whether it is scored."""
    tokens = _array(prompts, "tokens")
    lengths, real = _lengths(prompts, tokens)
    if ("targets" in prompts) == ("label" in prompts):
        raise ValueError("for a loss, 'tokens' needs either 'targets' or one 'label'")
    if "targets" in prompts:
        targets = _array(prompts, "targets", tokens.shape).to(tokens.device)
        if ((targets == -100) & real).any():
            raise ValueError("a target is -100; here -1 marks a position that is not scored")
        return targets, real & (targets != -1)
    label = _array(prompts, "label", lengths.shape).to(tokens.device)
    is_last = torch.arange(tokens.shape[1], device=tokens.device) == lengths[:, None] - 1
    return label[:, None].expand(tokens.shape), is_last


def _lengths(prompts: Mapping[str, Any], tokens: Tensor) -> tuple[Tensor, Tensor]:
    """[B], and which of the tokens [B, T] are not padding."""
    count, most = tokens.shape
    given = "lengths" in prompts
    lengths = _array(prompts, "lengths", (count,)) if given else torch.full((count,), most)
    if len(outside := lengths[(lengths < 1) | (lengths > most) | (lengths % 1 != 0)]):
        raise ValueError(f"'lengths' holds {outside[0].item()}, outside 1..{most}")
    lengths = lengths.to(tokens.device, torch.long)
    return lengths, torch.arange(most, device=tokens.device) < lengths[:, None]


def _queries(prompts: Mapping[str, Any], points: int) -> int:
    # A DataLoader that collates single prompts repeats the field for each of them.
    counts = sorted(set(torch.as_tensor(prompts.get("queries", 1)).flatten().tolist()))
    if len(counts) != 1 or counts[0] not in range(1, points + 1):
        raise ValueError(f"'queries' must be one number in 1..{points}, not {counts}")
    return int(counts[0])


def _array(prompts: Mapping[str, Any], name: str, shape: tuple[int, ...] | None = None) -> Tensor:
    if name not in prompts:
        raise ValueError(f"the model needs '{name}', which the prompts do not have")
    array = prompts[name]
    tensor = array if isinstance(array, Tensor) else torch.from_numpy(np.array(array, order="C"))
    if shape is not None and tensor.shape != shape:
        raise ValueError(f"'{name}' is {list(tensor.shape)}, but the inputs need {list(shape)}")
    return tensor if tensor.is_floating_point() else tensor.long()


def _in_range(ids: Tensor, name: str, end: int, what: str) -> Tensor:
    if len(outside := ids[(ids < 0) | (ids >= end) | (ids % 1 != 0)]):
        raise ValueError(
            f"{name} holds {outside[0].item()}, outside the model's {what} 0..{end - 1}"
        )
    return ids.long()


def _check_context(spec: Spec, layout: Layout) -> None:
    """Learned scores have a row for each token, and learned positions one for each position."""
    mixers = (block.mixer for block in spec.blocks)
    by_token = any(isinstance(m, AttentionSpec) and m.scores == "learned" for m in mixers)
    places = layout.tokens if by_token else int(layout.positions[-1]) + 1
    if 0 < spec.encoder.context < places:
        raise ValueError(
            f"a prompt of {places} tokens is longer than the model's context of "
            f"{spec.encoder.context}"
        )
