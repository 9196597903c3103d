"""What each preset's flags must come to.

`iclab.load` follows the stored architecture, as the tools do, so a comparison of the two would not
notice a flag that was stored wrongly. Each case therefore also states its settings.
"""

import math
from dataclasses import fields

import pytest

# The shapes of the weights, and which of them exist, say these. `init` only draws them.
IN_THE_WEIGHTS = {
    *("dim", "label_dim", "vocab", "width", "context", "hidden", "outputs", "bias", "init"),
    *("key_size", "value_size", "head_size", "size", "features", "augment"),
    *("conv", "gate", "passthrough", "output_norm", "qk_norm"),
}
DECODER = {
    "layers": 2,
    "layout": "interleaved",
    "mixer": "attention",
    "heads": 2,
    "mask": "causal",
    "divisor": "keys",
    "wiring": "pre-norm",
    "mlp_wiring": "pre-norm",
    "readout_norm": True,
    "readout_loss_on": "all",
}
GPT2 = DECODER | {"positions": "learned"}
LLAMA = DECODER | {"norm_kind": "rms", "mlp_activation": "swiglu"}
STACKED = {"mixer": "attention", "heads": 1, "divisor": "keys", "mask": "labelled"}
LINEAR = STACKED | {"normaliser": "linear", "wiring": "pre-norm"}
RAW = STACKED | {"read_in": False, "readout_kind": "last-columns"}
LSA = RAW | {"normaliser": "linear", "scores": "pq", "scale": 1, "output_projection": False}
ATTENTION = RAW | {"mask": "prefix", "output_projection": False}
COUNTING = {
    "layers": 1,
    "mixer": "attention",
    "heads": 1,
    "value_projection": False,
    "output_projection": False,
    "mlp_activation": "relu",
    "mlp_wiring": "no-skip",
    "readout_kind": "last-columns",
}


def assert_settings(model, expected):
    """Every setting is as expected, or else at its default. A list has a value for each layer."""
    spec = model.spec
    if spec.encoder.vocab:
        expected = expected | {"layout": "tokens", "readout_loss": "cross-entropy"}
        expected["readout_loss_on"] = spec.readout.loss_on  # with tokens the two are the same
    assert len(spec.blocks) == expected["layers"]
    checked = {"layers", "mixer"}

    def wanted(name, default, layer):
        checked.add(name)
        value = expected.get(name, default)
        return value[layer % len(value)] if isinstance(value, list) else value

    def check(part, prefix="", layer=0, skip=()):
        for field in fields(part) if part else ():
            if field.name in IN_THE_WEIGHTS or field.name in skip:
                continue
            default = 1 / math.sqrt(part.key_size) if field.name == "scale" else field.default
            value = wanted(prefix + field.name, default, layer)
            if isinstance(value, float | tuple):
                value = pytest.approx(value, rel=1e-12)
            assert getattr(part, field.name) == value, f"{prefix}{field.name}, in layer {layer}"

    check(spec, skip=("encoder", "blocks", "readout"))
    check(spec.encoder)
    check(spec.readout, "readout_")
    for layer, block in enumerate(spec.blocks):
        assert block.kind == wanted("mixer", None, layer)
        check(block, "", layer, skip=("kind", "mixer", "mlp"))
        check(block.mixer, "", layer)
        check(block.mlp, "mlp_", layer)
    assert expected.keys() <= checked | LLAMA.keys()  # a recurrence has no mask, for one
