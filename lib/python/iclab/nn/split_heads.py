"""A mixer's first and last projections, head by head: the two ends of an edge of a circuit.

Their hooks take `heads` times the memory of the stream, so they act only on request.
"""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from iclab.nn.hooks import HookPoint
from iclab.nn.layout import Layout

Map = Callable[[Tensor], Tensor]


def unchanged(x: Tensor) -> Tensor:
    return x


@dataclass(frozen=True)
class MixerInput:
    stream: Tensor  # [B, tokens, width]
    norm: Map
    x: Tensor  # norm(stream)
    layout: Layout


class HeadInputs(HookPoint):
    """[B, tokens, heads, width]: each head's own copy of the stream, from before the norm."""

    def __init__(self, heads: int) -> None:
        super().__init__(is_on_request=True)
        self.heads = heads

    def project(self, given: MixerInput, projection: Map) -> Tensor:
        """[B, tokens, heads * size]"""
        if not self.is_hooked:
            return projection(given.x)
        copies = self(given.stream[:, :, None].expand(-1, -1, self.heads, -1), given.layout)
        of_every_copy = projection(given.norm(copies))
        by_head = of_every_copy.reshape(*copies.shape[:3], self.heads, -1)
        return by_head.diagonal(dim1=2, dim2=3).mT.flatten(2)


class HeadOutputs(HookPoint):
    """[B, tokens, heads, width]: what each head adds to the stream, without any bias."""

    def __init__(self) -> None:
        super().__init__(is_on_request=True)

    def project(self, z: Tensor, projection: nn.Linear | None, layout: Layout) -> Tensor:
        """z is [B, tokens, heads, size]. Without a projection, the heads are summed."""
        if projection is not None:
            if not self.is_hooked:
                whole: Tensor = projection(z.flatten(2))
                return whole
            z = torch.einsum("bths,whs->bthw", z, projection.weight.reshape(-1, *z.shape[2:]))
        total: Tensor = self(z, layout).sum(2)
        return total if projection is None or projection.bias is None else total + projection.bias
