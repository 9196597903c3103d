"""Where the points of a prompt stand among its tokens, and which tokens see which."""

from collections.abc import Callable

import torch
from torch import Tensor

from iclab.nn.spec import EncoderSpec, Mask


class Layout:
    """The tokens of a batch, whose prompts differ at most in their padding.

    interleaved  x1 y1 .. xn yn q1 q2 ..  every query has the position 2n
    stacked      (x1; y1) .. (xn; yn) (q1; 0) ..
    inputs       x1 .. xn q1 ..
    tokens       [BOS] t1 t2 ..
    """

    def __init__(
        self,
        encoder: EncoderSpec,
        points: int,
        examples: int,
        device: torch.device,
        lengths: Tensor | None = None,
    ) -> None:
        self.kind, self.examples, self.device = encoder.layout, examples, device
        extra = examples if self.kind == "interleaved" else 0
        self.tokens = encoder.bos + points + extra
        self.labelled = examples + extra  # the tokens of the examples
        # Each of the first `chained` tokens follows the one before. The others are queries that
        # all follow the last example, so that none depends on another.
        self.chained = self.labelled if self.kind in ("interleaved", "stacked") else self.tokens

        self.index = torch.arange(self.tokens, device=device)
        point = torch.arange(points, device=device)
        self.point_tokens = encoder.bos + point + point.clamp(max=extra)  # where each is predicted
        # On the CPU, where angles can be computed from them in float64 whatever the device.
        last = self.labelled if self.kind == "interleaved" else self.tokens
        self.positions = torch.arange(self.tokens, device="cpu").clamp(max=last)
        # [B, tokens]: which are not padding. None where all are real.
        self.real = None if lengths is None else self.index < lengths[:, None] + encoder.bos

    def key_count(self, mask: Mask) -> int:
        """The keys are the first tokens."""
        return self.labelled if mask == "labelled" else self.tokens

    def visible(self, mask: Mask, window: int = 0) -> Tensor:
        """[B or 1, 1, tokens, keys]: whether a token sees a key."""
        token, key = self.index[:, None], self.index[: self.key_count(mask)]
        if mask in ("full", "labelled"):
            seen = torch.ones(self.tokens, len(key), dtype=torch.bool, device=self.device)
        else:
            seen = self.ancestors() if self.kind == "interleaved" else key <= token
        if mask == "prefix":
            seen = seen | (key < self.labelled)
        if window:
            seen = seen & (key > self.positions.to(self.device)[:, None] - window)
        if self.real is None:
            return seen[None, None]
        # A padding token sees itself, so that no softmax is over nothing.
        return seen & (self.real[:, None, None] | (key == token))

    def ancestors(self) -> Tensor:
        """[tokens, tokens]: whether a token is the same as another, or goes on from it."""
        token = self.index[:, None]
        return (self.index < token.clamp(max=self.chained)) | (self.index == token)

    def before(self, x: Tensor, lag: int) -> Tensor:
        """For x [B, tokens, size], each token's x of `lag` steps earlier, or zeros."""
        if lag == 0:
            return x
        padded = torch.nn.functional.pad(x, (0, 0, lag, 0))
        return padded[:, self.index.clamp(max=self.chained)]

    def scan(self, step: Callable[..., Tensor], state: Tensor, *inputs: Tensor) -> Tensor:
        """[B, tokens, ..]: the state after each token, which is step(the one before, *inputs)."""
        states = []
        for token, own in enumerate(zip(*(x.unbind(1) for x in inputs), strict=True)):
            states.append(step(state, *own))
            if token < self.chained:
                state = states[-1]
        return torch.stack(states, 1)
