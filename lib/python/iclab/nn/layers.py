"""The small parts of a block: linear maps, norms, the MLP and the short convolution."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

from iclab.nn.hooks import HookPoint
from iclab.nn.layout import Layout
from iclab.nn.spec import Activation, MlpSpec, NormSpec

ACTIVATIONS: dict[Activation, Callable[[Tensor], Tensor]] = {
    "gelu": partial(functional.gelu, approximate="tanh"),
    "relu": functional.relu,
    "exact-gelu": functional.gelu,
    "silu": functional.silu,
    "swiglu": functional.silu,
}


def parameter(*shape: int, trained: bool = True) -> nn.Parameter:
    """A place for a weight of the model's file."""
    return nn.Parameter(torch.empty(shape), requires_grad=trained)


def split_heads(x: Tensor, size: int) -> Tensor:
    """[.., heads * size] to [.., heads, size]"""
    return x.reshape(*x.shape[:-1], x.shape[-1] // size, size)


def by_head(x: Tensor, heads: int) -> Tensor:
    """[B, tokens, groups, size] to [B, heads, tokens, size]. A group's heads are neighbours."""
    return x.repeat_interleave(heads // x.shape[2], 2).transpose(1, 2)


class Linear(nn.Linear):
    """One that draws no weights, since those of the file replace them."""

    def __init__(self, inputs: int, outputs: int, bias: bool = True) -> None:
        nn.Module.__init__(self)
        self.in_features, self.out_features = inputs, outputs
        self.weight = parameter(outputs, inputs)
        self.register_parameter("bias", parameter(outputs) if bias else None)


class LayerNorm(nn.Module):
    def __init__(self, width: int, eps: float) -> None:
        super().__init__()
        self.gain, self.bias, self.eps = parameter(width), parameter(width), eps

    def forward(self, x: Tensor) -> Tensor:
        return functional.layer_norm(x, x.shape[-1:], self.gain, self.bias, self.eps)


class RmsNorm(nn.Module):
    """Of the whole last axis, or of each `group` entries of it."""

    def __init__(self, width: int, eps: float, group: int | None = None) -> None:
        super().__init__()
        self.gain, self.eps, self.group = parameter(width), eps, group or width

    def forward(self, x: Tensor) -> Tensor:
        # The squares of a residual stream overflow float16.
        groups = split_heads(x, self.group).to(torch.promote_types(x.dtype, torch.float32))
        normed = groups / (groups.square().mean(-1, keepdim=True) + self.eps).sqrt()
        return self.gain * normed.flatten(-2).to(x.dtype)


def make_norm(spec: NormSpec, width: int, is_present: bool) -> nn.Module:
    if not is_present:
        return nn.Identity()
    return (LayerNorm if spec.norm_kind == "layer" else RmsNorm)(width, spec.norm_eps)


class Mlp(nn.Module):
    """down(activation(up(x))), or with SwiGLU down(silu(gate(x)) * up(x))."""

    def __init__(self, spec: MlpSpec, width: int) -> None:
        super().__init__()
        self.activation = spec.activation
        self.hook_pre = HookPoint()
        if spec.activation == "swiglu":
            self.gate = Linear(width, spec.hidden, spec.bias)
            self.hook_pre_linear = HookPoint()
        self.up = Linear(width, spec.hidden, spec.bias)
        self.hook_post = HookPoint()
        self.down = Linear(spec.hidden, spec.outputs, spec.bias)

    def forward(self, x: Tensor, layout: Layout) -> Tensor:
        is_gated = self.activation == "swiglu"
        pre = self.hook_pre(self.gate(x) if is_gated else self.up(x), layout)
        post = ACTIVATIONS[self.activation](pre)
        if is_gated:
            post = post * self.hook_pre_linear(self.up(x), layout)
        y: Tensor = self.down(self.hook_post(post, layout))
        return y


class ShortConvolution(nn.Module):
    """silu of a causal convolution in each channel. With no taps, it passes its input on."""

    def __init__(self, channels: int, taps: int, bias: bool) -> None:
        super().__init__()
        self.weight = parameter(channels, 1, taps) if taps else None
        self.bias = parameter(channels) if taps and bias else None

    def forward(self, x: Tensor, layout: Layout) -> Tensor:
        if self.weight is None:
            return x
        y = torch.zeros_like(x) if self.bias is None else self.bias
        for lag, tap in enumerate(reversed(self.weight[:, 0].unbind(-1))):
            y = y + tap * layout.before(x, lag)
        return functional.silu(y)
