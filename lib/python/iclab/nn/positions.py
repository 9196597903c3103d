"""Sinusoidal and rotary positions. Their angles are computed in float64, and rounded once."""

import math

import torch
from torch import Tensor

from iclab.nn.spec import RopeSpec


def frequencies(rope: RopeSpec) -> Tensor:
    """The angle by which each pair turns from one position to the next."""
    size = rope.rope_size
    plain = rope.rope_base ** (-torch.arange(0, size, 2, dtype=torch.float64, device="cpu") / size)
    kept: Tensor | float = 0
    if rope.rope_scaling == "llama3":
        turns = rope.rope_context * plain / (2 * math.pi)
        low, high = rope.rope_low_turns, rope.rope_high_turns
        kept = ((turns - low) / (high - low)).clamp(0, 1)
    scaled: Tensor = plain * (kept + (1 - kept) / rope.rope_factor)
    return scaled


def sinusoids(positions: Tensor, width: int) -> Tensor:
    """Vaswani et al.'s table [positions, width]. An odd width is the next even one, cut short."""
    angles = positions[:, None] * frequencies(RopeSpec(rope_size=width + width % 2))
    return torch.stack([angles.sin(), angles.cos()], -1).flatten(1)[:, :width]


def rotate(x: Tensor, positions: Tensor, rope: RopeSpec) -> Tensor:
    """Turns the first entries of x [B, tokens, heads, size], in pairs."""
    angles = positions[: x.shape[1], None, None] * frequencies(rope)
    cos, sin = angles.cos().to(x), angles.sin().to(x)
    turned, rest = x[..., : rope.rope_size], x[..., rope.rope_size :]
    in_halves = rope.rope_layout == "halves"
    a, b = turned.chunk(2, -1) if in_halves else (turned[..., ::2], turned[..., 1::2])
    pairs = torch.stack([a * cos - b * sin, a * sin + b * cos], -2 if in_halves else -1)
    return torch.cat([pairs.flatten(-2), rest], -1)
