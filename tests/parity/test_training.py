"""The same weights and batches give PyTorch's loss, gradients and weights after 10 steps."""

import math
from functools import partial

import networks
import pytest
import torch
from running import distance, load, run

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
gpt2 = partial(networks.gpt2, layers=2, heads=3)
linear = partial(networks.linear, layers=3, heads=4, queries=3)
CASES = [
    (ONE_QUERY, GPT2, gpt2),
    (ONE_QUERY, f"{GPT2} --norm post --tie-layers", partial(gpt2, post_norm=True, tied=True)),
    *[
        (ONE_QUERY, f"{GPT2} --label-token {token}", partial(gpt2, label_token=token))
        for token in ("apart", "with-input")
    ],
    ("dynamics --dim 3 --features 4 --examples 6", GPT2, partial(gpt2, label_token=None)),
    (TOKENS, GPT2, gpt2),
    (QUERIES, LINEAR, linear),
    (QUERIES, f"{LINEAR} --attention softmax --mlp-width 13", partial(linear, softmax=True)),
    *[
        (
            QUERIES,
            f"lsa --layers 3 --heads {heads} --params {params}",
            partial(networks.lsa, layers=3, queries=3, params=params),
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
            partial(networks.counting, mixing=mixing, softmax=softmax),
        )
        for mixing in ("lin", "dot", "bos")
        for softmax in (False, True)
    ],
    (
        f"{TOKENS} --causal",
        "counting --width 5 --mixing bos --softmax --layers 3 --mask causal",
        partial(networks.counting, mixing="bos", softmax=True, layers=3, causal=True),
    ),
    (
        "sorting --alphabet 5",
        "counting --width 7 --mixing lin --layers 2 --embeddings frozen --embedding-noise 0",
        partial(networks.counting, mixing="lin", softmax=False, layers=2, frozen=True),
    ),
]


def compare(folder, task, arch, network, dtype, options, make_optimizer, rate=None, clip=math.inf):
    train = f"train prompts --arch {arch} --dtype {dtype} --batch {BATCH}"
    log = run(
        f"""set -e
        gen-task {task} --count {STEPS * BATCH} -o prompts
        {train} --steps 0 -o start
        {train} --steps 1 --optimizer sgd --lr 0 {PLAIN} --checkpoint first -o /dev/null
        {train} --steps {STEPS} {options} -o end --log -""",
        folder,
    )
    weights = {name: value.requires_grad_() for name, value in load(folder / "start")[1].items()}
    number_type = next(iter(weights.values())).dtype
    assert number_type == {"f32": torch.float32, "f64": torch.float64}[dtype]
    prompts = {
        name: value.to(number_type if value.is_floating_point() else torch.int64)
        for name, value in load(folder / "prompts")[1].items()
    }
    first, end = load(folder / "first")[1], load(folder / "end")[1]
    optimizer = make_optimizer(weights.values())

    def check(ours, theirs, what):
        assert distance(ours, theirs.detach()) < TOLERANCE[dtype], what

    for step in range(STEPS):
        batch = {name: value[step * BATCH : (step + 1) * BATCH] for name, value in prompts.items()}
        optimizer.zero_grad()
        loss = networks.loss_of(*network(weights, batch))
        loss.backward()
        check(log[step]["loss"], loss, f"loss {step}")
        if step == 0:  # SGD's momentum after one step is the gradient
            for name, value in weights.items():
                check(first[f"optimizer.m.{name}"], value.grad, f"gradient of {name}")
        check(
            log[step]["grad_norm"], torch.nn.utils.clip_grad_norm_(weights.values(), clip), "norm"
        )
        if rate:
            optimizer.param_groups[0]["lr"] = rate(step)
        optimizer.step()
    for name, value in weights.items():
        check(end[name], value, name)

    rows = run("eval-risk end prompts --per-prompt", folder)
    predictions, labels = network(end, prompts)
    if labels.is_floating_point():
        check([row["prediction"] for row in rows], predictions.flatten(), "predictions")
    else:
        risks = {row["metric"]: row["value"] for row in run("eval-risk end prompts", folder)}
        check(risks["cross_entropy"], networks.loss_of(predictions, labels), "cross-entropy")
        check(risks["accuracy"], (predictions.argmax(-1) == labels).double().mean(), "accuracy")


@pytest.mark.parametrize("dtype", TOLERANCE)
@pytest.mark.parametrize(("task", "arch", "network"), CASES, ids=[case[1] for case in CASES])
def test_preset(tmp_path, task, arch, network, dtype):
    compare(tmp_path, task, arch, network, dtype, ADAM, adam)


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
