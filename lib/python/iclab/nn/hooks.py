"""Named activations that can be read and changed, in the manner of TransformerLens."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from fnmatch import fnmatchcase
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from iclab.nn.batch import Prompts
from iclab.nn.layout import Layout

# A hook is called as hook(activation, hook=its point), and returns a new activation or None.
Hook = Callable[..., Tensor | None]
# A name or a glob, several of them, or a test of a name.
Names = str | Iterable[str] | Callable[[str], bool]


class HookPoint(nn.Module):
    """The identity on an activation [B, tokens, ..], or with `is_pattern` [B, heads, tokens, keys].

    Hooks get a copy, which they may change in place, and in which padding is zeros. A point that
    `is_on_request` is found only by a glob that ends with its name, so not by `*`.
    """

    def __init__(self, is_pattern: bool = False, is_on_request: bool = False) -> None:
        super().__init__()
        self.is_pattern, self.is_on_request = is_pattern, is_on_request
        self.name = ""

    @property
    def is_hooked(self) -> bool:
        return bool(self._forward_hooks)

    def layer(self) -> int:
        if not self.name.startswith("blocks."):
            raise ValueError(f"{self.name} is in no layer")
        return int(self.name.split(".")[1])

    def matches(self, glob: str) -> bool:
        is_named = glob.endswith(self.name.rpartition("hook_")[2])
        return fnmatchcase(self.name, glob) and (is_named or not self.is_on_request)

    def forward(self, x: Tensor, layout: Layout) -> Tensor:
        if not self.is_hooked:
            return x
        if (real := layout.real) is None:
            return x.clone()
        if self.is_pattern:
            return x.where(real[:, None, :, None] & real[:, None, None], 0)
        return x.where(real.view(real.shape + (1,) * (x.ndim - 2)), 0)


class Hooked(nn.Module):
    """A module whose hook points are named by their places in it."""

    def name_hook_points(self) -> None:
        for name, point in self.hook_dict.items():
            point.name = name

    @property
    def hook_dict(self) -> dict[str, HookPoint]:
        return {name: part for name, part in self.named_modules() if isinstance(part, HookPoint)}

    @contextmanager
    def hooks(
        self,
        fwd_hooks: Iterable[tuple[Names, Hook]] = (),
        bwd_hooks: Iterable[tuple[Names, Hook]] = (),
    ) -> Iterator[None]:
        """Within a `with`, every run has these hooks. Backward ones get the gradient."""
        with ExitStack() as stack:
            for pairs, call in ((fwd_hooks, _on_activation), (bwd_hooks, _on_gradient)):
                for names, hook in pairs:
                    for point in self._points(names):
                        stack.enter_context(point.register_forward_hook(partial(call, hook)))
            yield

    def run_with_hooks(
        self,
        prompts: Prompts,
        fwd_hooks: Iterable[tuple[Names, Hook]] = (),
        bwd_hooks: Iterable[tuple[Names, Hook]] = (),
    ) -> Tensor:
        """The predictions of one run with these hooks."""
        with self.hooks(fwd_hooks, bwd_hooks):
            predictions: Tensor = self(prompts)
        return predictions

    def run_with_cache(
        self, prompts: Prompts, names_filter: Names = "*"
    ) -> tuple[Tensor, dict[str, Tensor]]:
        """The predictions, and the activations by name, detached from the graph."""
        cache: dict[str, Tensor] = {}

        def keep(activation: Tensor, hook: HookPoint) -> None:
            cache[hook.name] = activation.detach()

        return self.run_with_hooks(prompts, [(names_filter, keep)]), cache

    def _points(self, names: Names) -> list[HookPoint]:
        points = self.hook_dict
        if callable(names):
            return [point for name, point in points.items() if names(name)]
        found: dict[str, HookPoint] = {}
        for glob in [names] if isinstance(names, str) else names:
            own = {name: point for name, point in points.items() if point.matches(glob)}
            if not own:
                raise ValueError(f"the model has no hook '{glob}'; its hook_dict lists them")
            found |= own
        return list(found.values())


def _on_activation(hook: Hook, point: HookPoint, _inputs: Any, x: Tensor) -> Tensor | None:
    changed = hook(x, hook=point)
    if changed is not None and (not isinstance(changed, Tensor) or changed.shape != x.shape):
        given = list(changed.shape) if isinstance(changed, Tensor) else type(changed).__name__
        raise ValueError(f"{point.name} is a tensor {list(x.shape)}, but its hook gave {given}")
    return changed


def _on_gradient(hook: Hook, point: HookPoint, _inputs: Any, x: Tensor) -> Tensor:
    if torch.is_grad_enabled():
        x = x.view_as(x).requires_grad_()  # also where no weight before it is trained
        x.register_hook(partial(hook, hook=point))  # type: ignore[no-untyped-call]
    return x
