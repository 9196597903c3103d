"""The modifications of softmax attention, whose formulas are in docs/dual-model.md.

Scores and patterns are [B, heads, tokens, keys], and `seen` is the mask of the layout.
"""

import math

import torch
from torch import Tensor, nn

from iclab.nn.layers import ACTIVATIONS, Linear
from iclab.nn.layout import Layout
from iclab.nn.spec import AttentionSpec, EditSpec


class Augmentation(nn.Module):
    """W x + strength * g(x), or in the serial form g(W x), where g is a small network."""

    def __init__(self, spec: EditSpec, width: int, outputs: int) -> None:
        super().__init__()
        self.strength = spec.augment_strength if spec.augment_form == "parallel" else None
        self.up = Linear(outputs if self.strength is None else width, 2 * outputs, bias=False)
        self.down = Linear(2 * outputs, outputs, bias=False)

    def forward(self, x: Tensor, projected: Tensor) -> Tensor:
        hidden = self.up(projected if self.strength is None else x)
        g: Tensor = self.down(ACTIVATIONS["gelu"](hidden))
        return g if self.strength is None else projected + self.strength * g


def feature_scores(q: Tensor, k: Tensor, directions: Tensor, scale: float) -> Tensor:
    """log phi(q).phi(k), with phi(x) = exp(directions u - |u|^2 / 2) / sqrt(m), u = sqrt(scale) x.

    The largest exponent is kept apart, and the rest is summed in float64, as it may be tiny.
    """

    def features(x: Tensor) -> tuple[Tensor, Tensor]:
        u = math.sqrt(scale) * x.double()
        exponents = u @ directions.double().T
        largest = exponents.detach().amax(-1, keepdim=True)
        return (exponents - largest).exp(), largest - u.square().sum(-1, keepdim=True) / 2

    (of_q, q_offset), (of_k, k_offset) = features(q), features(k)
    overlaps = (of_q @ of_k.mT / len(directions)).clamp(min=torch.finfo(torch.float64).tiny)
    return (overlaps.log() + q_offset + k_offset.mT).to(q.dtype)


def edited_pattern(
    spec: AttentionSpec, layout: Layout, seen: Tensor, scores: Tensor, pattern: Tensor
) -> Tensor:
    if spec.negatives is not None and spec.negatives_form == "score":
        pattern = pattern - spec.beta * _negatives(spec.negatives, layout, seen, scores)
    if spec.alpha is not None:
        pattern = _regularised(spec, spec.alpha, layout, pattern)
    if spec.uniform is not None:
        even = seen.to(pattern) / seen.sum(-1, keepdim=True).clamp(min=1)
        pattern = (1 - spec.uniform) * pattern + spec.uniform * even
    return pattern


def values_to_mix(
    spec: AttentionSpec, layout: Layout, seen: Tensor, scores: Tensor, v: Tensor
) -> Tensor:
    """V - beta B V for negatives in the dual form. v is [B, heads, keys, size]."""
    if spec.negatives is None or spec.negatives_form != "dual":
        return v
    keys = v.shape[2]
    if _has_fixed_sides(spec, layout):
        is_example = layout.index < layout.labelled
        seen = seen & is_example[:, None] & is_example[:keys]
    return v - spec.beta * _negatives(spec.negatives, layout, seen, scores)[:, :, :keys] @ v


def _has_fixed_sides(spec: AttentionSpec, layout: Layout) -> bool:
    """Whether the demonstrations are the examples, and not all the other keys that a token sees."""
    return spec.mask != "causal" and layout.kind != "tokens"


def _own_keys(layout: Layout, keys: int) -> Tensor:
    return layout.index[:, None] == layout.index[:keys]


def _negatives(share: float, layout: Layout, seen: Tensor, scores: Tensor) -> Tensor:
    """B: each row has 1 / K at its K lowest-scoring keys. Ties go to the lower index."""
    keys = scores.shape[-1]
    candidates = seen & ~_own_keys(layout, keys)
    # The 1e-9 makes 0.29 of 100 come to 29.
    counts = [max(1, int(share * others + 1e-9)) for others in range(keys + 1)]
    count = torch.tensor(counts, device=layout.device)[candidates.sum(-1, keepdim=True)]
    rank = scores.where(candidates, math.inf).argsort(dim=-1, stable=True).argsort(-1)
    return ((rank < count) & candidates).to(scores) / count


def _regularised(spec: AttentionSpec, alpha: float, layout: Layout, pattern: Tensor) -> Tensor:
    keys = pattern.shape[-1]
    own = _own_keys(layout, keys)
    if spec.alpha_form == "dual":
        query_side = layout.index >= layout.labelled if _has_fixed_sides(spec, layout) else own
        return torch.where(query_side, (1 - alpha) * pattern, pattern)
    shifted = (pattern - alpha * own.to(pattern)) / (1 - alpha if spec.alpha_form == "self" else 1)
    return torch.where(layout.index[:, None] < keys, shifted, pattern)
