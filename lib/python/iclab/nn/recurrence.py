"""Linear attention, Mamba-2, DeltaNet and Gated DeltaNet, as in docs/recurrence.md.

Each head has a state S [key size, value size], and at each token
    S = a S + b k (v - e a S'k)',    z = scale S'q + D v
where e is 1 for the delta rule and otherwise 0. z is linear in the values, so it is computed for
all tokens at once from the pattern. The states are formed, token by token, only for their hook.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from iclab.nn.hooks import HookPoint
from iclab.nn.layers import Linear, RmsNorm, ShortConvolution, by_head, parameter, split_heads
from iclab.nn.layout import Layout
from iclab.nn.spec import RecurrenceSpec
from iclab.nn.split_heads import HeadInputs, HeadOutputs, MixerInput

_NORM_EPS = 1e-5
_MAMBA_KEY_SIZE = 128


class Recurrence(nn.Module):
    def __init__(self, rule: str, spec: RecurrenceSpec, width: int) -> None:
        super().__init__()
        self.spec = spec
        self.is_mamba, self.is_delta = rule == "mamba2", rule in ("deltanet", "gated-deltanet")
        self.decays = rule in ("mamba2", "gated-deltanet")
        heads = spec.heads
        groups = spec.groups or (1 if self.is_mamba else heads)
        self.value_size = spec.head_size or (2 * width if self.decays else width) // heads
        usual = math.ceil(self.value_size / 2) if self.decays else self.value_size
        self.key_size = spec.key_size or (_MAMBA_KEY_SIZE if self.is_mamba else usual)
        values = heads * self.value_size

        def projection(outputs: int) -> tuple[Linear, ShortConvolution]:
            convolution = ShortConvolution(outputs, spec.conv, self.is_mamba)
            return Linear(width, outputs, bias=False), convolution

        self.q, self.q_conv = projection(groups * self.key_size)
        self.k, self.k_conv = projection(groups * self.key_size)
        self.v, self.v_conv = projection(values)
        self.hook_q_input, self.hook_k_input = HeadInputs(groups), HeadInputs(groups)
        self.hook_v_input = HeadInputs(heads)
        self.hook_q, self.hook_k, self.hook_v = HookPoint(), HookPoint(), HookPoint()
        if self.decays:
            self.dt = Linear(width, heads, bias=False)
            self.dt_bias, self.A_log = parameter(heads), parameter(heads)
            self.hook_log_decay = HookPoint()
        if self.is_delta:
            self.b = Linear(width, heads, bias=False)
        if self.is_delta or self.is_mamba:
            self.hook_strength = HookPoint()
        has_passthrough = self.is_mamba if spec.passthrough is None else spec.passthrough
        self.D = parameter(heads) if has_passthrough else None
        self.hook_pattern = HookPoint(is_pattern=True)
        self.hook_state, self.hook_z = HookPoint(), HookPoint()

        has_gate = self.decays if spec.gate is None else spec.gate
        self.gate = Linear(width, values, bias=False) if has_gate else None
        self.hook_gates_input = None
        if self.decays or self.is_delta or has_gate:
            self.hook_gates_input = HookPoint(is_on_request=True)
        self.norm: nn.Module = nn.Identity()
        if spec.output_norm and self.is_mamba:
            self.norm = RmsNorm(values, _NORM_EPS, group=values // groups)
        elif spec.output_norm:
            self.norm = RmsNorm(self.value_size, _NORM_EPS)
        self.o = Linear(values, width, bias=False)
        self.hook_result = HeadOutputs()

    def forward(self, given: MixerInput) -> Tensor:
        x, layout = given.x, given.layout  # x is what the gates read
        if self.hook_gates_input is not None and self.hook_gates_input.is_hooked:
            x = given.norm(self.hook_gates_input(given.stream, layout))
        z = self.hook_z(self._heads_outputs(given, x), layout)
        gate = 1 if self.gate is None else functional.silu(self.gate(x))
        z = self.norm(z.flatten(2) * gate) if self.is_mamba else self.norm(z).flatten(2) * gate
        return self.hook_result.project(split_heads(z, self.value_size), self.o, layout)

    def _heads_outputs(self, given: MixerInput, x: Tensor) -> Tensor:
        """[B, tokens, heads, value size]"""
        heads, layout = self.spec.heads, given.layout
        q = self.q_conv(self.hook_q_input.project(given, self.q), layout)
        k = self.k_conv(self.hook_k_input.project(given, self.k), layout)
        v = self.v_conv(self.hook_v_input.project(given, self.v), layout)
        q = by_head(self.hook_q(self._key_like(q), layout), heads)
        k = by_head(self.hook_k(self._key_like(k), layout), heads)
        v = self.hook_v(split_heads(v, self.value_size), layout)
        q = q if self.is_mamba else q / math.sqrt(self.key_size)
        log_a, b = self._gates(x, layout)

        pattern = self._pattern(q, k, by_head(log_a, heads).mT, by_head(b, heads), layout)
        pattern = self.hook_pattern(pattern, layout)
        if self.hook_pattern.is_hooked and layout.real is not None:
            pattern = pattern.where(layout.real[:, None, None], 0)  # even a hook sees no padding
        z: Tensor = (pattern @ v.transpose(1, 2)).transpose(1, 2)
        if not self.hook_state.is_hooked:
            return z
        # As in the tools, an edited state changes its own token's output, and not later states.
        first = x.new_zeros(len(x), heads, self.key_size, self.value_size)
        states = layout.scan(self._step, first, k.transpose(1, 2), v, log_a.exp(), b)
        change = self.hook_state(states.flatten(-2), layout).reshape(states.shape) - states
        return z + torch.einsum("bhtk,bthkv->bthv", q, change)

    def _key_like(self, x: Tensor) -> Tensor:
        x = split_heads(x, self.key_size)
        return x / (x.square().sum(-1, keepdim=True) + 1e-6).sqrt() if self.is_delta else x

    def _gates(self, x: Tensor, layout: Layout) -> tuple[Tensor, Tensor]:
        """log a and b, each [B, tokens, heads, 1]."""
        b = x.new_ones(*x.shape[:2], self.spec.heads, 1)
        log_a = torch.zeros_like(b)
        if self.decays:
            # Above 40, softplus is the identity even in float64.
            b = functional.softplus(self.dt(x) + self.dt_bias, threshold=40)[..., None]
            log_a = self.hook_log_decay(-self.A_log.exp()[:, None] * b, layout)
        if self.is_delta:
            b = (2 if self.spec.negative_eigenvalues else 1) * self.b(x).sigmoid()[..., None]
        return log_a, self.hook_strength(b, layout) if self.is_delta or self.is_mamba else b

    def _pattern(self, q: Tensor, k: Tensor, log_a: Tensor, b: Tensor, layout: Layout) -> Tensor:
        """(Q K' * G)(I + e B L)^-1 B + D I, where G holds the decay from each key to each token,
        and L is K K' * G below the diagonal. log_a is a row for each head, and b a column."""
        ancestors = layout.ancestors()
        # Each sum starts at its own token, as a difference of running sums would lose digits.
        sums = log_a.where(ancestors, 0).flip(-1).cumsum(-1).flip(-1)
        decays = functional.pad(sums[..., 1:], (0, 1)).exp() * ancestors
        pattern = q @ k.mT * decays
        if self.is_delta:
            solved = torch.promote_types(q.dtype, torch.float32)  # there is no solver for 16 bits
            lower = (b * (k @ k.mT) * decays).tril(-1).to(solved)
            pattern = torch.linalg.solve_triangular(
                lower, pattern.to(solved), upper=False, left=False, unitriangular=True
            ).to(q.dtype)
        pattern = pattern * b.mT
        if self.D is None:
            return pattern
        return pattern + self.D[:, None, None] * (layout.index[:, None] == layout.index)

    def _step(self, state: Tensor, k: Tensor, v: Tensor, a: Tensor, b: Tensor) -> Tensor:
        """The state is [B, heads, key size, value size], and the others [B, heads, size]."""
        state = a[..., None] * state
        if self.is_delta:
            v = v - (k[..., None] * state).sum(-2)
        return state + k[..., None] * (b * v)[..., None, :]
