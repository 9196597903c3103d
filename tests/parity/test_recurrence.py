"""The recurrent mixers and the short convolution against their formulas."""

import math

import pytest
import settings
import torch
from running import distance, load, run
from scipy import stats
from test_training import ADAM, PLAIN, TOLERANCE, adam, compare

import iclab


def hybrid(heads, *mixers, **others):
    return settings.LLAMA | {"heads": heads, "layers": len(mixers), "mixer": [*mixers]} | others


RULES = ("linear-recurrence", "mamba2", "deltanet", "gated-deltanet")
LONG = "sorting --alphabet 11 --length 70"  # three chunks, of which the last is short
SHORT = "histogram --alphabet 11 --length 9"
QUERIES = "linear-regression --dim 3 --examples 17 --queries 3"  # they follow the second chunk
LLAMA = "llama --width 12 --mlp-width 7 --positions none"
BARE = "llama --layers 1 --width 12 --mlp-width 0 --heads 1 --key-size 5"
CASES = {
    **{
        rule: (
            LONG,
            f"llama --layers 1 --width 12 --mlp-width 7 --mixer {rule} --key-size 5",
            hybrid(2, rule),
        )
        for rule in RULES
    },
    "the preset, with groups": (
        SHORT,
        "mamba2 --layers 2 --width 12 --heads 4 --key-size 3 --mixer mamba2:groups=2",
        hybrid(4, "mamba2", "mamba2", groups=2),
    ),
    "negative eigenvalues, no convolution": (
        LONG,
        f"{BARE} --mixer deltanet --negative-eigenvalues --conv 0",
        hybrid(1, "deltanet", negative_eigenvalues=True),
    ),
    "Mamba-2's rule alone": (
        SHORT,
        f"{BARE} --mixer mamba2:gate=false,passthrough=false --head-size 12 --conv 1",
        hybrid(1, "mamba2"),
    ),
    "shared keys, a gate and no norm": (
        SHORT,
        f"{BARE} --mixer deltanet:heads=3,groups=1,gate=true,output-norm=false,conv=2",
        hybrid(3, "deltanet", groups=1),
    ),
    "attention with a convolution": (
        SHORT,
        f"{BARE} --positions none --conv 4",
        hybrid(1, "attention"),
    ),
    "a hybrid, with several queries": (
        QUERIES,
        f"{LLAMA} --layers 3 --conv 3 --key-size 4 --layer 0:mixer=mamba2"
        " --layer 2:mixer=gated-deltanet",
        hybrid(2, "mamba2", "attention", "gated-deltanet"),
    ),
}


@pytest.mark.parametrize("dtype", TOLERANCE)
@pytest.mark.parametrize("case", CASES)
def test_training(tmp_path, case, dtype):
    compare(tmp_path, *CASES[case], dtype, ADAM, adam)


def trained(folder, task, arch, dtype="f64"):
    """Weights that have left their starting values, and two prompts."""
    run(
        f"""set -e
        gen-task {task} | train --arch {arch} --dtype {dtype} --steps 5 --batch 2 --lr 0.02 \\
            --warmup 0 -o model
        gen-task {task} --count 2 --split test -o prompts""",
        folder,
    )
    batch = {name: value.long() for name, value in load(folder / "prompts")[1].items()}
    return load(folder / "model")[1], batch


@pytest.mark.parametrize("case", [*RULES, "the preset, with groups"])
def test_hooks(tmp_path, case):
    task, arch, expected = CASES[case]
    weights, batch = trained(tmp_path, task, arch)
    run("attn-dump model prompts --hook '*.attn.*' -o hooks", tmp_path)
    ours = load(tmp_path / "hooks")[1]
    cache = iclab.load(tmp_path / "model").run_with_cache(batch, "*.attn.*")[1]
    assert ours.keys() == cache.keys()
    for name, value in ours.items():
        assert distance(value, cache[name]) < 1e-9, name
    pattern, q, v, state, z = (
        ours[f"blocks.0.attn.hook_{name}"] for name in ("pattern", "q", "v", "state", "z")
    )
    assert distance(pattern @ v.transpose(1, 2), z.transpose(1, 2)) < 1e-12
    # The twin forms the states token by token, so this holds z against the recurrence itself.
    q = q.repeat_interleave(v.shape[2] // q.shape[2], 2)
    read = (q[..., None, :] @ state.unflatten(-1, (q.shape[-1], -1)))[..., 0, :]
    if expected["mixer"][0] == "mamba2":
        assert distance(read + weights["blocks.0.attn.D"][:, None] * v, z) < 1e-9
    else:
        assert distance(read / math.sqrt(q.shape[-1]), z) < 1e-9


@pytest.mark.parametrize("optimizer", ["adamw", "adam", "sgd"])
def test_three_weights_do_not_decay(tmp_path, optimizer):
    """After one step, a weight differs with and without decay if and only if it decays."""
    train = f"train prompts --arch mamba2 --layers 1 --width 8 --steps 1 {PLAIN}"
    run(
        f"""set -e
        gen-task {SHORT} --count 64 -o prompts
        {train} --optimizer {optimizer} -o plain
        {train} --optimizer {optimizer} --weight-decay 100 -o decayed""",
        tmp_path,
    )
    plain, decayed = load(tmp_path / "plain")[1], load(tmp_path / "decayed")[1]
    same = {name.split(".attn.")[-1] for name in plain if torch.equal(plain[name], decayed[name])}
    assert same == {"A_log", "dt_bias", "D"} | {f"{part}_conv.bias" for part in "qkv"}  # still 0


@pytest.mark.parametrize(("rule", "least_rate"), [("mamba2", 1), ("gated-deltanet", 0)])
def test_starting_values(tmp_path, rule, least_rate):
    run(
        f"gen-task {SHORT} | train --arch llama --layers 1 --width 2 --mixer {rule} --heads 20000"
        " --head-size 1 --key-size 1 --steps 0 -o model",
        tmp_path,
    )
    w = {name.split(".attn.")[-1]: x.double() for name, x in load(tmp_path / "model")[1].items()}
    for values, low, high in [
        (w["A_log"].exp(), least_rate, 16),
        (torch.nn.functional.softplus(w["dt_bias"]).log(), math.log(0.001), math.log(0.1)),
        (w["v_conv.weight"].flatten(), -0.5, 0.5),
    ]:
        assert stats.kstest(values, stats.uniform(low, high - low).cdf).pvalue > 1e-4
    assert rule != "mamba2" or (w["D"] == 1).all()
