"""Random features and the modified attentions against PyTorch, from the paper's equations."""

import math
from functools import partial

import networks
import pytest
import torch
from test_training import ADAM, ONE_QUERY, TOLERANCE, adam, compare
from torch.nn import functional as nn


def augmented(w, name, x, projected, strength):
    if f"{name}.up.weight" not in w:
        return projected
    g = networks.mlp(
        w, name, projected if strength is None else x, partial(nn.gelu, approximate="tanh")
    )
    return g if strength is None else projected + strength * g


def kernel(w, name, q, k):
    if f"{name}.features" not in w:
        return (q @ k.mT / math.sqrt(q.shape[-1])).exp()
    omega = w[f"{name}.features"].detach() + 0 * w[f"{name}.features"]

    def phi(z):
        u = z / z.shape[-1] ** 0.25
        return (u @ omega.T - u.square().sum(-1, keepdim=True) / 2).exp() / math.sqrt(len(omega))

    return phi(q) @ phi(k).mT


def negatives_of(similarity, candidates, share):
    count = (share * candidates.sum(-1, keepdim=True).double() + 1e-9).floor().clamp(min=1)
    rank = similarity.where(candidates, math.inf).argsort(dim=-1, stable=True).argsort(-1)
    return (((rank < count) & candidates) / count).to(similarity.dtype)


def attend(
    w,
    name,
    x,
    heads,
    examples=None,
    strength=1,
    alpha=0,
    alpha_form="self",
    share=0,
    beta=0,
    dual=False,
):
    """Causal without `examples`, and otherwise under the prefix mask."""
    index = torch.arange(x.shape[1])
    own, seen = index[:, None] == index, index[:, None] >= index
    query_side = own if examples is None else (index >= examples).expand_as(own)
    if examples is not None:
        seen = seen | ~query_side
    q, k, v = (networks.dense(w, f"{name}.{part}", x) for part in "qkv")
    k = augmented(w, f"{name}.augment_k", x, k, strength)
    v = augmented(w, f"{name}.augment_v", x, v, strength)
    q, k, v = (networks.split_heads(part, heads) for part in (q, k, v))
    similarity = kernel(w, name, q, k) * seen
    pattern = similarity / similarity.sum(-1, keepdim=True)

    candidates = seen & ~own
    if dual and examples is not None:
        candidates = candidates & ~query_side & ~query_side.T
    chosen = negatives_of(similarity, candidates, share)
    if dual:
        v = v - beta * chosen @ v
    else:
        pattern = pattern - beta * chosen
    if alpha_form == "dual":
        pattern = torch.where(query_side, (1 - alpha) * pattern, pattern)
    else:
        pattern = (pattern - alpha * own.to(x.dtype)) / (1 - alpha if alpha_form == "self" else 1)
    return networks.join_heads(pattern @ v)


def bare(w, batch, **settings):
    x, examples = networks.stacked(batch, 2)
    for i in range(2):
        x = x + attend(w, f"blocks.{i}.attn", x, 1, examples, **settings)
    return x[:, examples:, -1], batch["y"][:, examples:]


def paper_layer(w, batch):
    x, examples = networks.stacked(batch, 1)
    return attend(w, "blocks.0.attn", x, 1, examples)[:, examples:, -1], batch["y"][:, examples:]


def decoder(w, batch, **settings):
    return networks.gpt2(w, batch, layers=2, heads=2, attend=partial(attend, **settings))


SAMPLES, NEGATIVES = "--negatives 0.4 --beta 0.3", {"share": 0.4, "beta": 0.3}
ALL, STRENGTHS = f"--alpha 0.2 --augment both {SAMPLES}", NEGATIVES | {"alpha": 0.2}
DUAL_FORMS = {"alpha_form": "dual", "dual": True}
MODIFICATIONS = {
    "--features 9": {},
    "--alpha -0.3": {"alpha": -0.3},
    "--alpha 0.3 --alpha-form self-undivided": {"alpha": 0.3, "alpha_form": "undivided"},
    "--alpha 0.3 --alpha-form dual": {"alpha": 0.3, "alpha_form": "dual"},
    "--augment values --augment-strength 0.5": {"strength": 0.5},
    "--augment keys": {},
    "--augment both --augment-form serial": {"strength": None},
    SAMPLES: NEGATIVES,
    f"{SAMPLES} --negatives-form dual": NEGATIVES | {"dual": True},
    f"{ALL} --features 9": STRENGTHS,
    f"{ALL} --alpha-form dual --negatives-form dual": STRENGTHS | DUAL_FORMS,
}
ARCHITECTURES = {
    "attention --layers 2 --skip": ("linear-map --dim 4 --examples 9 --queries 2", bare),
    "gpt2 --layers 2 --width 10": (ONE_QUERY, decoder),
}


@pytest.mark.parametrize("dtype", TOLERANCE)
@pytest.mark.parametrize("flags", MODIFICATIONS)
@pytest.mark.parametrize("arch", ARCHITECTURES)
def test_modification(tmp_path, arch, flags, dtype):
    task, network = ARCHITECTURES[arch]
    compare(
        tmp_path,
        task,
        f"{arch} {flags}",
        partial(network, **MODIFICATIONS[flags]),
        dtype,
        ADAM,
        adam,
    )


@pytest.mark.parametrize("dtype", TOLERANCE)
def test_the_papers_layer(tmp_path, dtype):
    compare(
        tmp_path, "trigonometric-map --examples 12", "attention", paper_layer, dtype, ADAM, adam
    )
