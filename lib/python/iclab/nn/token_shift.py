"""The simplest mixer."""

from torch import Tensor, nn

from iclab.nn.layers import Linear
from iclab.nn.spec import TokenShiftSpec
from iclab.nn.split_heads import MixerInput


class TokenShift(nn.Module):
    """y_t = W x_(t-1) + b, where zeros stand before the first token."""

    def __init__(self, spec: TokenShiftSpec, width: int) -> None:
        super().__init__()
        self.o = Linear(width, width, spec.bias)

    def forward(self, given: MixerInput) -> Tensor:
        y: Tensor = self.o(given.layout.before(given.x, 1))
        return y
