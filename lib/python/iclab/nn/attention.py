"""Attention as a chain: projections, any QK-norm and RoPE, scores, a normaliser, and the mixing."""

import math
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

from iclab.nn.attention_edits import Augmentation, edited_pattern, feature_scores, values_to_mix
from iclab.nn.hooks import HookPoint
from iclab.nn.layers import Linear, RmsNorm, ShortConvolution, by_head, parameter, split_heads
from iclab.nn.positions import rotate
from iclab.nn.spec import AttentionSpec, Spec
from iclab.nn.split_heads import HeadInputs, HeadOutputs, Map, MixerInput, unchanged


class Attention(nn.Module):
    """Without its projection, a key or a value is the input itself, which the heads share."""

    def __init__(self, spec: AttentionSpec, network: Spec, width: int) -> None:
        super().__init__()
        self.spec, self.label_dim = spec, network.encoder.label_dim
        self._add_weights(network, width)
        self.hook_q_input = self.hook_k_input = self.hook_v_input = None
        if not spec.is_edited:  # an edit may read the input itself
            kv_heads = spec.kv_heads or spec.heads
            if spec.scores != "learned":
                self.hook_q_input = HeadInputs(spec.heads)
                self.hook_k_input = HeadInputs(kv_heads if spec.scores == "dot" else 1)
            has_values = spec.value_projection or spec.scores == "pq"
            self.hook_v_input = HeadInputs(kv_heads if has_values else 1)
        if spec.scores != "learned":
            self.hook_q, self.hook_k = HookPoint(), HookPoint()
        self.hook_v = HookPoint()
        if spec.qk_norm:
            self.hook_q_normed, self.hook_k_normed = HookPoint(), HookPoint()
        if spec.rope_size:
            self.hook_rot_q, self.hook_rot_k = HookPoint(), HookPoint()
        self.hook_attn_scores = HookPoint(is_pattern=True)
        self.hook_pattern = HookPoint(is_pattern=True)
        self.pattern_dropout = nn.Dropout(spec.pattern_dropout)
        self.hook_z, self.hook_result = HookPoint(), HeadOutputs()

    def _add_weights(self, network: Spec, width: int) -> None:
        spec, is_pq = self.spec, self.spec.scores == "pq"
        heads, kv_heads = spec.heads, spec.kv_heads or spec.heads
        keys = width if is_pq else kv_heads * spec.key_size
        values = kv_heads * spec.value_size if is_pq or spec.value_projection else width

        def projection(outputs: int) -> tuple[Linear, ShortConvolution]:
            convolution = ShortConvolution(outputs, spec.conv, spec.bias)
            return Linear(width, outputs, spec.bias), convolution

        if is_pq:
            self.P, self.Q = parameter(heads, width, width), parameter(heads, width, width)
        elif spec.scores == "learned":
            self.scores = parameter(heads, network.encoder.context, network.encoder.context)
        else:
            self.q, self.q_conv = projection(heads * spec.key_size)
            self.k, self.k_conv = projection(keys)
        if spec.value_projection and not is_pq:
            self.v, self.v_conv = projection(values)
        self.o = None
        if spec.output_projection and not is_pq:
            self.o = Linear(heads * spec.value_size, width, spec.bias and spec.output_bias)
        if spec.qk_norm:
            self.q_norm = RmsNorm(spec.key_size, network.norm_eps)
            self.k_norm = RmsNorm(spec.key_size, network.norm_eps)
        if spec.features:
            self.features = parameter(spec.features, spec.key_size, trained=False)
        if spec.augment in ("keys", "both"):
            self.augment_k = Augmentation(spec, width, keys)
        if spec.augment in ("values", "both"):
            self.augment_v = Augmentation(spec, width, values)

    def forward(self, given: MixerInput) -> Tensor:
        spec, layout = self.spec, given.layout
        seen = layout.visible(spec.mask, spec.window)
        scores = self._scores(given)
        if self.hook_attn_scores.is_hooked:
            scores = self.hook_attn_scores(self._masked(scores, seen), layout)
        pattern = edited_pattern(spec, layout, seen, scores, self._normalised(scores, seen))
        pattern = self.hook_pattern(pattern, layout)
        if self.hook_pattern.is_hooked and layout.real is not None:
            pattern = pattern.where(layout.real[:, None, None], 0)  # even a hook sees no padding
        v = values_to_mix(spec, layout, seen, scores, self._values(given))
        z = self.hook_z((self.pattern_dropout(pattern) @ v).transpose(1, 2), layout)
        return self.hook_result.project(z, self.o, layout)

    def _scores(self, given: MixerInput) -> Tensor:
        """[B, heads, tokens, keys]"""
        spec, x, layout = self.spec, given.x, given.layout
        keys = layout.key_count(spec.mask)
        if spec.scores == "learned":
            rows = layout.index.clamp(max=self.scores.shape[1] - 1)  # only padding is further
            scores = self.scores[:, rows[:, None], rows[:keys]].expand(len(x), -1, -1, -1)
        else:
            q, k = self._queries(given), self._keys(given)
            if spec.features:
                scores = feature_scores(q, k, self.features, spec.scale)
            else:
                scores = spec.scale * (_in_order(q, k) if spec.normaliser == "relu" else q @ k.mT)
        if spec.alibi_slopes:
            distances = (layout.positions[:, None] - layout.positions[:keys]).abs().to(x)
            scores = scores - x.new_tensor(spec.alibi_slopes)[:, None, None] * distances
        return scores

    def _queries(self, given: MixerInput) -> Tensor:
        spec, layout = self.spec, given.layout
        if spec.scores == "pq":
            q = _project(given, self.hook_q_input, partial(self._pq, self.Q))
        else:
            q = self.q_conv(_project(given, self.hook_q_input, self.q), layout)
        q = self.hook_q(split_heads(q, spec.key_size), layout)
        if spec.qk_norm:
            q = self.hook_q_normed(self.q_norm(q), layout)
        if spec.rope_size:
            q = self.hook_rot_q(rotate(q, layout.positions, spec), layout)
        return by_head(q, spec.heads)

    def _keys(self, given: MixerInput) -> Tensor:
        spec, layout = self.spec, given.layout
        if spec.scores == "pq":
            k = _project(given, self.hook_k_input, unchanged)
        else:
            k = self.k_conv(_project(given, self.hook_k_input, self.k), layout)
        if spec.augment in ("keys", "both"):
            k = self.augment_k(given.x, k)
        k = self.hook_k(split_heads(k[:, : layout.key_count(spec.mask)], spec.key_size), layout)
        if spec.qk_norm:
            k = self.hook_k_normed(self.k_norm(k), layout)
        if spec.rope_size:
            k = self.hook_rot_k(rotate(k, layout.positions, spec), layout)
        return by_head(k, spec.heads)

    def _values(self, given: MixerInput) -> Tensor:
        spec, layout = self.spec, given.layout
        if spec.scores == "pq":
            v = _project(given, self.hook_v_input, partial(self._pq, self.P))
        elif spec.value_projection:
            v = self.v_conv(_project(given, self.hook_v_input, self.v), layout)
        else:
            v = _project(given, self.hook_v_input, unchanged)
        if spec.augment in ("values", "both"):
            v = self.augment_v(given.x, v)
        v = v[:, : layout.key_count(spec.mask)]
        return by_head(self.hook_v(split_heads(v, spec.value_size), layout), spec.heads)

    def _pq(self, matrices: Tensor, x: Tensor) -> Tensor:
        """P x or Q x for all heads. Only the entries that `--params` names get a gradient."""
        if (entries := self.spec.entries) != "dense":
            is_input = torch.arange(x.shape[-1], device=x.device) < x.shape[-1] - self.label_dim
            if entries == "block":
                trained = is_input[:, None] & is_input
            else:
                trained = ~is_input[:, None] if matrices is self.P else is_input
            matrices = matrices.where(trained, matrices.detach())
        return functional.linear(x, matrices.flatten(0, 1))

    def _masked(self, scores: Tensor, seen: Tensor) -> Tensor:
        return scores.where(seen, -math.inf if self.spec.normaliser == "softmax" else 0)

    def _normalised(self, scores: Tensor, seen: Tensor) -> Tensor:
        scores = self._masked(scores, seen)
        if self.spec.normaliser == "softmax":
            return scores.softmax(-1)
        if self.spec.normaliser == "relu":
            scores = scores.relu()
        if self.spec.divisor == "one":
            return scores
        return scores / seen.sum(-1, keepdim=True).clamp(min=1)


def _project(given: MixerInput, inputs: HeadInputs | None, projection: Map) -> Tensor:
    return projection(given.x) if inputs is None else inputs.project(given, projection)


def _in_order(q: Tensor, k: Tensor) -> Tensor:
    """q k', with each sum taken from its first term to its last, as the tools take it.

    The explicit decoder's ReLU attention has huge first terms, which must cancel before the small
    ones are added. A matrix product may add them in any order, so it only carries the gradient.
    """
    product = q @ k.mT
    total = torch.zeros_like(product)
    for of_q, of_k in zip(q.detach().unbind(-1), k.detach().unbind(-1), strict=True):
        total += of_q[..., None] * of_k[..., None, :]
    return total + (product - product.detach())
