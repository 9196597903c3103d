"""A model's stored `architecture`, typed. The fields and their defaults are those of lib/nn/spec.h.

Parsing refuses any field or value that is not declared here, so that a setting which the tools have
gained is never silently left out of the computation.
"""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from types import UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin

Mask = Literal["full", "causal", "prefix", "labelled"]
Activation = Literal["gelu", "relu", "exact-gelu", "silu", "swiglu"]


@dataclass(frozen=True)
class EncoderSpec:
    layout: Literal["interleaved", "stacked", "tokens", "inputs"] = "stacked"
    label_token: Literal["padded", "apart", "with-input"] = "padded"
    dim: int = 0
    label_dim: int = 1
    vocab: int = 0
    width: int = 1
    read_in: bool = True
    bias: bool = False
    bos: bool = False
    frozen: bool = False
    noise: float = 0
    positions: Literal["none", "learned", "sinusoidal"] = "none"
    context: int = 0
    token_types: int = 0
    norm: bool = False
    dropout: float = 0
    padding: int | None = None


@dataclass(frozen=True)
class NormSpec:
    norm_eps: float = 1e-5
    norm_kind: Literal["layer", "rms"] = "layer"


@dataclass(frozen=True)
class ResidualSpec:
    """How a sublayer joins the residual stream. Every sublayer's specification has these fields."""

    wiring: Literal["skip", "pre-norm", "post-norm", "no-skip"] = "skip"
    dropout: float = 0


@dataclass(frozen=True)
class MlpSpec(ResidualSpec):
    hidden: int = 0
    outputs: int = 1
    activation: Activation = "gelu"
    bias: bool = True


@dataclass(frozen=True)
class RopeSpec:
    rope_size: int = 0
    rope_base: float = 10000
    rope_layout: Literal["halves", "interleaved"] = "halves"
    rope_scaling: Literal["none", "linear", "llama3"] = "none"
    rope_factor: float = 1
    rope_context: int = 8192
    rope_low_turns: float = 1
    rope_high_turns: float = 4


@dataclass(frozen=True)
class EditSpec:
    """The modifications of softmax attention. Each is off while its first field is None."""

    features: int | None = None
    augment: Literal["values", "keys", "both"] | None = None
    augment_form: Literal["parallel", "serial"] = "parallel"
    augment_strength: float = 1
    negatives: float | None = None
    beta: float = 0.1
    negatives_form: Literal["score", "dual"] = "score"
    alpha: float | None = None
    alpha_form: Literal["self", "self-undivided", "dual"] = "self"
    uniform: float | None = None

    @property
    def is_edited(self) -> bool:
        switches = (self.features, self.augment, self.negatives, self.alpha, self.uniform)
        return any(switch is not None for switch in switches)


@dataclass(frozen=True)
class AttentionSpec(ResidualSpec, RopeSpec, EditSpec):
    heads: int = 0
    key_size: int = 1
    value_size: int = 1
    scores: Literal["dot", "learned", "pq"] = "dot"
    scale: float = 1
    normaliser: Literal["softmax", "linear", "relu"] = "softmax"
    divisor: Literal["one", "keys"] = "one"
    mask: Mask = "full"
    value_projection: bool = True
    output_projection: bool = True
    bias: bool = False
    entries: Literal["dense", "sparse", "block", "last-row"] = "dense"
    pattern_dropout: float = 0
    output_bias: bool = True
    kv_heads: int = 0
    qk_norm: bool = False
    alibi_slopes: tuple[float, ...] = ()
    window: int = 0
    conv: int = 0


@dataclass(frozen=True)
class TokenShiftSpec(ResidualSpec):
    bias: bool = False


@dataclass(frozen=True)
class RecurrenceSpec(ResidualSpec):
    """What is None takes the rule's own value."""

    heads: int = 1
    groups: int | None = None
    head_size: int | None = None
    key_size: int | None = None
    conv: int = 4
    gate: bool | None = None
    output_norm: bool = True
    passthrough: bool | None = None
    negative_eigenvalues: bool = False


@dataclass(frozen=True)
class CellsSpec(ResidualSpec):
    size: int | None = None


MIXER_SPECS: dict[str, type[ResidualSpec]] = {
    "attention": AttentionSpec,
    "token-shift": TokenShiftSpec,
    "linear-recurrence": RecurrenceSpec,
    "mamba2": RecurrenceSpec,
    "deltanet": RecurrenceSpec,
    "gated-deltanet": RecurrenceSpec,
    "lstm": CellsSpec,
    "gru": CellsSpec,
}


@dataclass(frozen=True)
class BlockSpec:
    kind: str | None  # the mixer's name in MIXER_SPECS
    mixer: ResidualSpec | None
    mlp: MlpSpec | None
    tied_to: int | None = None
    parallel: bool = False


@dataclass(frozen=True)
class ReadoutSpec:
    kind: Literal["linear", "last-columns", "tied", "none"] = "linear"
    outputs: int = 1
    norm: bool = False
    bias: bool = False
    negate: bool = False
    loss: Literal["mse", "cross-entropy"] = "mse"
    loss_on: Literal["queries", "all"] = "queries"
    pooler: bool = False
    dropout: float = 0
    padding: int | None = None


@dataclass(frozen=True, kw_only=True)
class Spec(NormSpec):
    encoder: EncoderSpec
    blocks: tuple[BlockSpec, ...]
    readout: ReadoutSpec
    init: Literal["fan-in", "small", "torch", "unit"] = "fan-in"
    loop_layers: int | None = None


def parse_spec(architecture: Mapping[str, Any]) -> Spec:
    rest = dict(architecture)
    encoder = _parse(EncoderSpec, rest.pop("encoder"), "the encoder")
    readout = _parse(ReadoutSpec, rest.pop("readout"), "the read-out")
    blocks = tuple(_parse_block(block, f"layer {i}") for i, block in enumerate(rest.pop("blocks")))
    return _parse(Spec, rest, "the architecture", encoder=encoder, blocks=blocks, readout=readout)


def _parse_block(stored: Mapping[str, Any], place: str) -> BlockSpec:
    rest = dict(stored)
    mlp = _parse(MlpSpec, rest.pop("mlp"), f"the MLP of {place}") if "mlp" in rest else None
    kind = next((name for name in rest if name in MIXER_SPECS), None)
    mixer = None
    if kind is not None:
        own = dict(rest.pop(kind))
        own |= own.pop("settings", {})
        mixer = _parse(MIXER_SPECS[kind], own, f"the {kind} of {place}")
    return _parse(BlockSpec, rest, place, kind=kind, mixer=mixer, mlp=mlp)


_Part = TypeVar("_Part")


def _parse(part: type[_Part], stored: Mapping[str, Any], place: str, **parsed: object) -> _Part:
    """A dataclass from the stored fields, and from those that are parsed already."""
    declared = {
        field.name.replace("_", "-"): field
        for field in fields(part)  # type: ignore[arg-type]
        if field.name not in parsed
    }
    for key, value in stored.items():
        if key not in declared:
            raise ValueError(f"{place} has '{key}', which iclab's PyTorch models do not know")
        if not _is_of_type(value, declared[key].type):
            raise ValueError(
                f"{place} has the {key} {value!r}, which iclab's PyTorch models do not know"
            )
        parsed[declared[key].name] = tuple(value) if isinstance(value, list) else value
    return part(**parsed)


def _is_of_type(value: object, annotation: object) -> bool:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Literal:
        return value in arguments
    if origin in (Union, UnionType):
        return any(_is_of_type(value, choice) for choice in arguments)
    if origin is tuple:
        return isinstance(value, list) and all(_is_of_type(item, arguments[0]) for item in value)
    return type(value) is annotation or (annotation is float and type(value) is int)
