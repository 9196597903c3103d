"""The same weights and batches give PyTorch's loss, gradients and weights after 10 steps."""

import math
from functools import partial

import pytest
import settings
import torch
from agreeing import prompts_in
from running import distance, load, run
from torch.nn.functional import cross_entropy

import iclab

STEPS, BATCH = 10, 37
TOLERANCE = {"f64": 1e-9, "f32": 1e-4}
PLAIN = "--warmup 0 --schedule constant --clip 0"
ADAM = f"--optimizer adam --lr 0.003 --betas 0.9,0.99 --eps 1e-4 {PLAIN}"
adam = partial(torch.optim.Adam, lr=0.003, betas=(0.9, 0.99), eps=1e-4)

ONE_QUERY = "linear-regression --dim 3 --examples 6 --noise 0.1"
QUERIES = "sparse-regression --dim 5 --sparsity 2 --examples 7 --queries 3"
TOKENS = "histogram --alphabet 11 --length 9"
GPT2 = "gpt2 --layers 2 --heads 3 --width 21"
LINEAR = "linear --layers 3 --heads 4 --width 20"
gpt2 = settings.GPT2 | {"heads": 3}
linear = settings.LINEAR | {"layers": 3, "heads": 4}
POST_NORM = {"wiring": "post-norm", "mlp_wiring": "post-norm", "readout_norm": False}
RELU_MLP = {"mlp_wiring": "pre-norm", "mlp_activation": "relu"}


def counting(mixing, softmax):
    own = {"lin": {"scores": "learned"}, "dot": {}, "bos": {"bos": True}}[mixing]
    return settings.COUNTING | own | {"normaliser": "softmax" if softmax else "linear"}


CASES = [
    (ONE_QUERY, GPT2, gpt2),
    (ONE_QUERY, f"{GPT2} --norm post --tie-layers", gpt2 | POST_NORM | {"tied_to": [None, 0]}),
    *[
        (ONE_QUERY, f"{GPT2} --label-token {token}", gpt2 | {"label_token": token})
        for token in ("apart", "with-input")
    ],
    ("dynamics --dim 3 --features 4 --examples 6", GPT2, gpt2 | {"layout": "inputs"}),
    (TOKENS, GPT2, gpt2),
    (QUERIES, LINEAR, linear),
    (
        QUERIES,
        f"{LINEAR} --attention softmax --mlp-width 13",
        linear | RELU_MLP | {"normaliser": "softmax"},
    ),
    *[
        (
            QUERIES,
            f"lsa --layers 3 --heads {heads} --params {params}",
            settings.LSA
            | {"layers": 3, "heads": heads, "entries": params}
            | {"readout_negate": params in ("block", "last-row")},
        )
        for params, heads in [
            ("dense", 1),
            ("dense", 2),
            ("sparse", 1),
            ("block", 1),
            ("last-row", 2),
        ]
    ],
    *[
        (
            TOKENS,
            f"counting --width 11 --mlp-width 23 --mixing {mixing}{' --softmax' * softmax}",
            counting(mixing, softmax),
        )
        for mixing in ("lin", "dot", "bos")
        for softmax in (False, True)
    ],
    (
        f"{TOKENS} --causal",
        "counting --width 5 --mixing bos --softmax --layers 3 --mask causal",
        counting("bos", True) | {"layers": 3, "mask": "causal"},
    ),
    (
        "sorting --alphabet 5",
        "counting --width 7 --mixing lin --layers 2 --embeddings frozen --embedding-noise 0",
        counting("lin", False) | {"layers": 2, "frozen": True},
    ),
]


def batch_of(prompts, step, size=BATCH):
    return {
        name: value if name == "queries" else value[step * size : (step + 1) * size]
        for name, value in prompts.items()
    }


def compare(folder, task, arch, expected, dtype, options, make_optimizer, rate=None, clip=math.inf):
    train = f"train prompts --arch {arch} --dtype {dtype} --batch {BATCH}"
    log = run(
        f"""set -e
        gen-task {task} --count {STEPS * BATCH} -o prompts
        {train} --steps 0 -o start
        {train} --steps 1 --optimizer sgd --lr 0 {PLAIN} --checkpoint first -o /dev/null
        {train} --steps {STEPS} {options} -o end --log -""",
        folder,
    )
    model, prompts = iclab.load(folder / "start"), prompts_in(folder / "prompts")
    settings.assert_settings(model, expected)
    weights = dict(model.named_parameters())
    assert model.dtype == {"f32": torch.float32, "f64": torch.float64}[dtype]
    assert {name: value.dtype for name, value in load(folder / "start")[1].items()} == {
        name: model.dtype for name in weights
    }
    first, end = load(folder / "first")[1], load(folder / "end")[1]
    optimizer = make_optimizer(weights.values())

    def check(ours, theirs, what):
        assert distance(ours, theirs.detach()) < TOLERANCE[dtype], what

    for step in range(STEPS):
        optimizer.zero_grad()
        loss = model.loss(batch_of(prompts, step))
        loss.backward()
        check(log[step]["loss"], loss, f"loss {step}")
        if step == 0:  # SGD's momentum after one step is the gradient
            for name, value in weights.items():
                gradient = value.grad if value.requires_grad else torch.zeros_like(value)
                check(first[f"optimizer.m.{name}"], gradient, f"gradient of {name}")
        check(
            log[step]["grad_norm"], torch.nn.utils.clip_grad_norm_(weights.values(), clip), "norm"
        )
        if rate:
            optimizer.param_groups[0]["lr"] = rate(step)
        optimizer.step()
    for name, value in weights.items():
        check(end[name], value, name)

    rows = run("eval-risk end prompts --per-prompt", folder)
    predictions = iclab.load(folder / "end")(prompts)
    if "y" in prompts:
        first_scored = 0 if model.spec.readout.loss_on == "all" else -prompts["queries"]
        scored = predictions[:, first_scored:].flatten()
        check([row["prediction"] for row in rows], scored, "predictions")
    else:
        labels = prompts["targets"].long()
        risks = {row["metric"]: row["value"] for row in run("eval-risk end prompts", folder)}
        check(risks["cross_entropy"], cross_entropy(predictions.mT, labels), "cross-entropy")
        check(risks["accuracy"], (predictions.argmax(-1) == labels).double().mean(), "accuracy")


@pytest.mark.parametrize("dtype", TOLERANCE)
@pytest.mark.parametrize(("task", "arch", "expected"), CASES, ids=[case[1] for case in CASES])
def test_preset(tmp_path, task, arch, expected, dtype):
    compare(tmp_path, task, arch, expected, dtype, ADAM, adam)


@pytest.mark.parametrize("params", ["sparse", "block", "last-row"])
def test_the_entries_of_p_and_q_that_are_not_trained(tmp_path, params):
    run(f"gen-task {QUERIES} | train --arch lsa --params {params} --steps 9 -o model", tmp_path)
    p, q = (load(tmp_path / "model")[1][f"blocks.0.attn.{name}"][0] for name in "PQ")
    assert not q[:, -1].any()
    if params == "block":
        assert not q[-1].any() and p[-1].tolist() == p[:, -1].tolist() == [0] * 5 + [1]
    else:
        assert not p[:-1].any()


@pytest.mark.parametrize("dtype", TOLERANCE)
@pytest.mark.parametrize(
    ("options", "optimizer"),
    [
        (f"{ADAM} --weight-decay 0.1", partial(adam, weight_decay=0.1)),
        (
            f"{ADAM} --optimizer adamw --weight-decay 0.1",
            partial(torch.optim.AdamW, **adam.keywords, weight_decay=0.1),
        ),
        (
            f"--optimizer sgd --lr 0.01 --momentum 0.9 --weight-decay 0.1 {PLAIN}",
            partial(torch.optim.SGD, lr=0.01, momentum=0.9, weight_decay=0.1),
        ),
    ],
    ids=["adam", "adamw", "sgd"],
)
def test_optimizer(tmp_path, options, optimizer, dtype):
    compare(tmp_path, ONE_QUERY, GPT2, gpt2, dtype, options, optimizer)


def test_warmup_cosine_and_clipping(tmp_path):
    def rate(step):
        return 0.003 * ((step + 1) / 3 if step < 3 else math.cos(math.pi * (step - 3) / 14) ** 2)

    options = f"{ADAM} --warmup 3 --schedule cosine --clip 0.05"
    compare(tmp_path, ONE_QUERY, GPT2, gpt2, "f64", options, adam, rate, clip=0.05)
