"""Each part of a modern block against its formula: losses, gradients, trained weights and hooks."""

import json
import math

import pytest
import settings
import torch
from agreeing import prompts_in
from running import distance, load, run
from test_training import ADAM, ONE_QUERY, QUERIES, TOKENS, TOLERANCE, adam, compare

import iclab
from iclab.nn.positions import frequencies
from iclab.nn.spec import RopeSpec


def alibi_slopes(heads):
    """As in the paper's code: a geometric series, filled up from that of twice as many heads."""
    whole = 2 ** math.floor(math.log2(heads))
    series = tuple((2 ** (-8 / whole)) ** (h + 1) for h in range(whole))
    return series + (alibi_slopes(2 * whole)[::2][: heads - whole] if heads > whole else ())


def alibi(heads):
    return {"heads": heads, "alibi_slopes": alibi_slopes(heads)}


LONG = "markov-tokens --length 54"  # attention then takes two strips
LLAMA = "llama --layers 2 --width 12 --mlp-width 11"
GPT2 = "gpt2 --layers 2 --width 12 --mlp-width 11"
GROUPED = f"{LLAMA} --heads 6 --kv-heads 2 --head-size 4"
llama, gpt2 = settings.LLAMA, settings.GPT2
grouped = llama | {"heads": 6, "kv_heads": 2, "rope_size": 4}
CASES = {
    "llama on tokens": (TOKENS, LLAMA, llama | {"rope_size": 6}),
    "llama on vectors": (ONE_QUERY, LLAMA, llama | {"rope_size": 6}),
    "interleaved, partial and a base": (
        TOKENS,
        f"{LLAMA} --head-size 7 --rope-layout interleaved --rope-size 4 --rope-base 50",
        llama | {"rope_size": 4, "rope_base": 50, "rope_layout": "interleaved"},
    ),
    "llama3 scaling": (  # one pair is kept, two are blended and three are scaled
        TOKENS,
        f"{LLAMA} --heads 1 --rope-base 100 --rope-scaling llama3 --rope-factor 8 --rope-context 50"
        " --rope-low-turns 1.5 --rope-high-turns 5",
        llama
        | {"heads": 1, "rope_size": 12, "rope_base": 100, "rope_scaling": "llama3"}
        | {"rope_factor": 8, "rope_context": 50, "rope_low_turns": 1.5, "rope_high_turns": 5},
    ),
    "linear scaling": (
        TOKENS,
        f"{LLAMA} --rope-scaling linear --rope-factor 3",
        llama | {"rope_size": 6, "rope_scaling": "linear", "rope_factor": 3},
    ),
    "groups and QK-norm": (LONG, f"{GROUPED} --qk-norm", grouped),
    "one key-value head": (
        ONE_QUERY,
        f"{GPT2} --heads 3 --kv-heads 1",
        gpt2 | {"heads": 3, "kv_heads": 1},
    ),
    "a window in one layer": (
        LONG,
        f"{GROUPED} --layer 1:attention-window=5",
        grouped | {"window": [0, 5]},
    ),
    "a window and several queries": (
        QUERIES,
        f"{GROUPED} --attention-window 6 --qk-norm",
        grouped | {"window": 6},
    ),
    "a window without softmax": (
        LONG,
        f"{GROUPED} --attention-window 4 --attention linear",
        grouped | {"window": 4, "normaliser": "linear"},
    ),
    "alibi": (
        LONG,
        f"{LLAMA} --heads 6 --kv-heads 3 --positions alibi --layer 0:attention-window=9",
        llama | alibi(6) | {"kv_heads": 3, "window": [9, 0]},
    ),
    "alibi and several queries": (
        QUERIES,
        f"{GPT2} --heads 3 --positions alibi --activation silu",
        gpt2 | alibi(3) | {"positions": "none", "mlp_activation": "silu"},
    ),
    "sinusoidal": (
        QUERIES,
        f"{GPT2} --positions sinusoidal --norm-kind rms --activation swiglu",
        llama | {"positions": "sinusoidal"},
    ),
    "sinusoidal, of an odd width": (
        TOKENS,
        f"{LLAMA} --width 9 --heads 3 --positions sinusoidal",
        llama | {"heads": 3, "positions": "sinusoidal"},
    ),
    "the block of GPT-NeoX": (
        ONE_QUERY,
        f"{GPT2} --positions rope --rope-size 2 --parallel-residual",
        gpt2 | {"positions": "none", "rope_size": 2, "parallel": True},
    ),
}


@pytest.mark.parametrize("dtype", TOLERANCE)
@pytest.mark.parametrize("case", CASES)
def test_training(tmp_path, case, dtype):
    compare(tmp_path, *CASES[case], dtype, ADAM, adam)


@pytest.mark.parametrize(
    ("arch", "expected"),
    [
        (f"{GROUPED} --qk-norm --attention-window 4", grouped | {"window": 4}),
        (f"{LLAMA} --positions sinusoidal", llama | {"positions": "sinusoidal"}),
        (f"{LLAMA} --heads 3 --positions alibi --mask full", llama | alibi(3) | {"mask": "full"}),
    ],
    ids=["rope", "sinusoidal", "alibi both ways"],
)
def test_hooks(tmp_path, arch, expected):
    run(
        f"""set -e
        gen-task {TOKENS} | train --arch {arch} --loss-on queries --dtype f64 --steps 20 -o model
        gen-task {TOKENS} --count 5 -o prompts
        attn-dump model prompts --hook '*' -o states""",
        tmp_path,
    )
    states, model = load(tmp_path / "states")[1], iclab.load(tmp_path / "model")
    settings.assert_settings(model, expected)
    for name, theirs in model.run_with_cache(prompts_in(tmp_path / "prompts"))[1].items():
        assert distance(states[name].exp(), theirs.exp()) < 1e-9, name  # a hidden score is -inf


def test_qwen2_has_biases_but_for_the_output(tmp_path):
    """No flag makes such a model, so its specification is edited."""
    model = run(
        f"gen-task {TOKENS} | train --arch {GPT2} --dtype f64 --steps 20 --format ndjson", tmp_path
    )[0]
    del model["checksum"]
    for i, block in enumerate(model["architecture"]["blocks"]):
        block["attention"]["output-bias"] = False
        del model[f"blocks.{i}.attn.o.bias"]
    (tmp_path / "edited").write_text(json.dumps(model))
    rows = run(
        f"""set -e
        cat-records edited -o model --format binary
        gen-task {TOKENS} --count 5 -o prompts
        eval-risk model prompts""",
        tmp_path,
    )
    twin = iclab.load(tmp_path / "model")
    settings.assert_settings(twin, gpt2 | {"output_bias": False})
    expected = twin.loss(prompts_in(tmp_path / "prompts")).item()
    ours = next(row["value"] for row in rows if row["metric"] == "cross_entropy")
    assert distance(ours, expected) < 1e-9


def test_the_twin_has_the_constants_of_transformers():
    """Theirs are float32."""
    from transformers import LlamaConfig
    from transformers.models.bloom.modeling_bloom import build_alibi_tensor
    from transformers.models.llama.modeling_llama import LlamaRotaryEmbedding

    for heads in (1, 2, 3, 6, 8, 12):
        theirs = build_alibi_tensor(torch.ones(1, 2), heads, torch.float32)[:, 0, 1]
        assert distance(alibi_slopes(heads), theirs) < 1e-6
    scaling = {"factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0, "rope_theta": 5e5}
    scaling |= {"rope_type": "llama3", "original_max_position_embeddings": 8192}
    config = LlamaConfig(head_dim=128, max_position_embeddings=131072, rope_parameters=scaling)
    rope = RopeSpec(rope_size=128, rope_base=5e5, rope_scaling="llama3", rope_factor=8)
    ratios = frequencies(rope) / LlamaRotaryEmbedding(config).inv_freq
    assert distance(ratios, torch.ones(64)) < 1e-6
