"""From prompts to the first residual stream. Only this sees the labels, and never a query's."""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from iclab.nn.batch import Batch
from iclab.nn.hooks import HookPoint
from iclab.nn.layers import Linear, make_norm
from iclab.nn.positions import sinusoids
from iclab.nn.spec import EncoderSpec, Spec


class Encoder(nn.Module):
    """A base of the model and not a part of it, as its weights and hooks have no prefix."""

    def __init__(self, spec: Spec) -> None:
        super().__init__()
        self.spec = spec
        encoder, width = spec.encoder, spec.encoder.width
        self.embed: nn.Module = nn.Identity()
        if encoder.layout == "tokens":
            self.embed = _table(encoder.vocab + encoder.bos, width, encoder.frozen, encoder.padding)
        elif encoder.read_in:
            self.embed = Linear(_token_width(encoder), width, encoder.bias)
        self.hook_embed = HookPoint()
        if encoder.token_types:
            self.embed.add_module("types", _table(encoder.token_types, width))
        if encoder.positions == "learned":
            self.positions = _table(encoder.context, width)
        if encoder.positions != "none":
            self.hook_pos_embed = HookPoint()
        if encoder.norm:
            self.embed.add_module("norm", make_norm(spec, width, True))
        self.embed_dropout = nn.Dropout(encoder.dropout)

    def _encode(self, batch: Batch) -> Tensor:
        """[B, tokens, width]"""
        encoder, layout = self.spec.encoder, batch.layout
        x = self.embed(_raw_tokens(encoder, batch))
        if encoder.noise and self.training:
            noise = encoder.noise / math.sqrt(encoder.width) * torch.randn_like(x)
            x = (x + noise) / math.hypot(1, encoder.noise)
        x = self.hook_embed(x, layout)
        if encoder.token_types:
            given = batch.token_types
            types = layout.index * 0 if given is None else pad(given, (int(encoder.bos), 0))
            x = x + self.embed.get_submodule("types")(types)
        if encoder.positions == "learned":
            places = layout.positions.clamp(max=encoder.context - 1)  # only padding is further
            x = x + self.hook_pos_embed(self.positions(places.to(x.device)).expand_as(x), layout)
        elif encoder.positions == "sinusoidal":
            table = sinusoids(layout.positions, encoder.width).to(x)
            x = x + self.hook_pos_embed(table.expand_as(x), layout)
        if encoder.norm:
            x = self.embed.get_submodule("norm")(x)
        embedded: Tensor = self.embed_dropout(x)
        return embedded


def _table(rows: int, width: int, frozen: bool = False, padding: int | None = None) -> nn.Module:
    table: nn.Module = nn.Embedding(rows, width, padding, _weight=torch.empty(rows, width))
    return table.requires_grad_(not frozen)


def _token_width(encoder: EncoderSpec) -> int:
    if encoder.layout == "inputs":
        return encoder.dim
    is_padded = encoder.layout == "interleaved" and encoder.label_token == "padded"
    return max(encoder.dim, encoder.label_dim) if is_padded else encoder.dim + encoder.label_dim


def _raw_tokens(encoder: EncoderSpec, batch: Batch) -> Tensor:
    """Ids [B, tokens], or vectors [B, tokens, token width]."""
    if batch.tokens is not None:
        return pad(batch.tokens, (int(encoder.bos), 0), value=encoder.vocab)
    assert batch.x is not None and batch.y is not None
    if encoder.layout == "inputs":
        return batch.x
    n, width = batch.layout.examples, _token_width(encoder)
    inputs, y = pad(batch.x, (0, width - encoder.dim)), batch.y[:, :n]
    if encoder.layout == "stacked":
        return torch.cat([torch.cat([batch.x[:, :n], y], -1), inputs[:, n:]], 1)
    if encoder.label_token == "with-input":
        labels = torch.cat([batch.x[:, :n], y], -1)
    else:
        zeros = width - encoder.label_dim
        labels = pad(y, (0, zeros) if encoder.label_token == "padded" else (zeros, 0))
    examples = torch.stack([inputs[:, :n], labels], 2).flatten(1, 2)
    return torch.cat([examples, inputs[:, n:]], 1)
