"""A mixer and then an MLP, or the two side by side. Either may be absent."""

from torch import Tensor, nn

from iclab.nn.attention import Attention
from iclab.nn.cells import Cells
from iclab.nn.hooks import HookPoint
from iclab.nn.layers import Mlp, make_norm
from iclab.nn.layout import Layout
from iclab.nn.recurrence import Recurrence
from iclab.nn.spec import (
    AttentionSpec,
    BlockSpec,
    CellsSpec,
    RecurrenceSpec,
    Spec,
    TokenShiftSpec,
)
from iclab.nn.split_heads import MixerInput, unchanged
from iclab.nn.token_shift import TokenShift

_NORMED = ("pre-norm", "post-norm")


def make_mixer(block: BlockSpec, network: Spec, width: int) -> nn.Module:
    """A module that maps a MixerInput to [B, tokens, width]."""
    match block.kind, block.mixer:
        case _, AttentionSpec() as attention:
            return Attention(attention, network, width)
        case str(rule), RecurrenceSpec() as recurrence:
            return Recurrence(rule, recurrence, width)
        case str(kind), CellsSpec() as cells:
            return Cells(kind, cells, width)
        case _, TokenShiftSpec() as shift:
            return TokenShift(shift, width)
    raise ValueError(f"the mixer {block.kind} has no PyTorch module")


class Block(nn.Module):
    """Every mixer is named `attn`, so that one glob fits all models."""

    def __init__(self, spec: BlockSpec, network: Spec, width: int) -> None:
        super().__init__()
        self.spec = spec
        self.output_width = spec.mlp.outputs if spec.mlp else width
        self.hook_resid_pre = HookPoint()
        if spec.mixer:
            self.hook_attn_in = HookPoint(is_on_request=True)
            self.attn_norm = make_norm(network, width, spec.mixer.wiring in _NORMED)
            self.attn = make_mixer(spec, network, width)
            self.hook_attn_out = HookPoint()
            self.attn_dropout = nn.Dropout(spec.mixer.dropout)
            self.hook_resid_mid = HookPoint()
        if spec.mlp:
            self.hook_mlp_in = HookPoint(is_on_request=True)
            self.mlp_norm = make_norm(network, width, spec.mlp.wiring in _NORMED)
            self.mlp = Mlp(spec.mlp, width)
            self.hook_mlp_out = HookPoint()
            self.mlp_dropout = nn.Dropout(spec.mlp.dropout)
        self.hook_resid_post = HookPoint()

    def forward(self, x: Tensor, layout: Layout) -> Tensor:
        x = start = self.hook_resid_pre(x, layout)
        if mixer := self.spec.mixer:
            source = self.hook_attn_in(x, layout)
            norm = self.attn_norm if mixer.wiring == "pre-norm" else unchanged
            out = self.attn(MixerInput(source, norm, norm(source), layout))
            out = self.attn_dropout(self.hook_attn_out(out, layout))
            x = self.hook_resid_mid(out if mixer.wiring == "no-skip" else x + out, layout)
            x = self.attn_norm(x) if mixer.wiring == "post-norm" else x
        if mlp := self.spec.mlp:
            source = self.hook_mlp_in(start if self.spec.parallel else x, layout)
            out = self.mlp(self.mlp_norm(source) if mlp.wiring == "pre-norm" else source, layout)
            out = self.mlp_dropout(self.hook_mlp_out(out, layout))
            x = out if mlp.wiring == "no-skip" else x + out
            x = self.mlp_norm(x) if mlp.wiring == "post-norm" else x
        y: Tensor = self.hook_resid_post(x, layout)
        return y
