"""The LSTM and the GRU of torch.nn, spelt out so that every token's state can be hooked."""

import torch
from torch import Tensor, nn

from iclab.nn.hooks import HookPoint
from iclab.nn.layers import Linear
from iclab.nn.spec import CellsSpec
from iclab.nn.split_heads import MixerInput


class Cells(nn.Module):
    """The LSTM's state is h and then c."""

    def __init__(self, kind: str, spec: CellsSpec, width: int) -> None:
        super().__init__()
        self.is_lstm, self.size = kind == "lstm", spec.size or width
        gates = (4 if self.is_lstm else 3) * self.size
        self.ih, self.hh = Linear(width, gates), Linear(self.size, gates)
        self.hook_pre, self.hook_state, self.hook_z = HookPoint(), HookPoint(), HookPoint()
        self.o = Linear(self.size, width, bias=False)

    def forward(self, given: MixerInput) -> Tensor:
        x, layout = given.x, given.layout
        step = self._lstm_step if self.is_lstm else self._gru_step
        first = x.new_zeros(len(x), (2 if self.is_lstm else 1) * self.size)
        states = layout.scan(step, first, self.hook_pre(self.ih(x), layout))
        h = self.hook_state(states, layout)[..., : self.size]
        y: Tensor = self.o(self.hook_z(h, layout))
        return y

    def _lstm_step(self, state: Tensor, pre: Tensor) -> Tensor:
        h, c = state.chunk(2, -1)
        write, forget, candidate, show = (pre + self.hh(h)).chunk(4, -1)
        c = forget.sigmoid() * c + write.sigmoid() * candidate.tanh()
        return torch.cat([show.sigmoid() * c.tanh(), c], -1)

    def _gru_step(self, h: Tensor, pre: Tensor) -> Tensor:
        x_reset, x_keep, x_candidate = pre.chunk(3, -1)
        h_reset, h_keep, h_candidate = self.hh(h).chunk(3, -1)
        candidate = torch.tanh(x_candidate + (x_reset + h_reset).sigmoid() * h_candidate)
        keep = torch.sigmoid(x_keep + h_keep)
        return candidate + keep * (h - candidate)
