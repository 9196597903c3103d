"""`iclab.load` predicts as eval-risk does, and its cache is attn-dump's, for every kind of model.

The lists of presets, mixers, constructions and choices are the tools' own.
"""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
import torch
from agreeing import assert_agrees
from pretrained import write_prompts
from running import run

from iclab.nn import spec

ROOT = Path(__file__).parents[2]
VECTORS = "linear-regression --dim 3 --examples 5 --queries 3 --noise 0.1"
TRAIN = "train prompts --steps 3 --epochs 3 --batch 3 --lr 0.02 --warmup 0"


def listed(tool, heading):
    text = subprocess.check_output([tool, "--help"], text=True)
    names = re.findall(r"^  (\w[\w-]*)", text.split(f"\n{heading}:\n")[1].split("\n\n")[0], re.M)
    assert len(names) > 5
    return names


def choices(flag):
    text = subprocess.check_output(["train", "--help"], text=True)
    return [f"{flag} {name}" for name in re.search(rf"^  {flag} (\S+)", text, re.M)[1].split("|")]


def draw(folder, task):
    if task != "tokens":
        run(f"gen-task {task} --count 3 -o prompts", folder)
        return
    torch.manual_seed(0)
    tokens, targets = torch.randint(7, (2, 3, 9))
    tokens[0, 0], targets[0, 0], targets[1, 2] = 6, 6, -1
    write_prompts(folder / "prompts", tokens=tokens, targets=targets, lengths=[9, 4, 1])


def check(folder, task, options, tolerance=1e-5, then=""):
    draw(folder, task)
    run(f"set -o pipefail; {TRAIN} {options} {then} -o model", folder)
    assert_agrees(folder, tolerance)


@pytest.mark.parametrize("preset", listed("train", "Architectures"))
def test_preset(tmp_path, preset):
    check(tmp_path, "tokens" if preset == "counting" else VECTORS, f"--arch {preset}")


@pytest.mark.parametrize(
    ("task", "layout"),
    [("tokens", ""), (VECTORS, ""), (VECTORS, "--layout stacked")],
    ids=["tokens", "interleaved", "stacked"],
)
@pytest.mark.parametrize("mixer", listed("train", "Mixers"))
def test_mixer(tmp_path, mixer, task, layout):
    check(tmp_path, task, f"--arch gpt2 --layers 2 --width 8 --mixer {mixer} {layout}")


def test_the_twin_has_every_mixer_and_no_other():
    assert list(spec.MIXER_SPECS) == listed("train", "Mixers")


SMALL = "--layers 2 --width 12 --dtype f64"
EDITS = "--features 5 --augment both --negatives 0.4 --beta 0.3 --alpha 0.2 --uniform 0.3"
DUAL = "--negatives 0.4 --negatives-form dual --alpha 0.2 --alpha-form dual --uniform 0.1"
SEEING = [choice for choice in choices("--mask") if choice != "--mask labelled"]
ON_VECTORS = [
    *(f"gpt2 {c}" for flag in ("--mask", "--label-token", "--positions") for c in choices(flag)),
    *(f"linear --heads 3 {c}" for flag in ("--mask", "--attention") for c in choices(flag)),
    *(f"linear --heads 3 --attention softmax {EDITS} {mask}" for mask in choices("--mask")),
    *(f"linear --heads 3 --attention softmax {DUAL} {mask}" for mask in SEEING),
    *(f"gpt2 {DUAL} {mask}" for mask in SEEING),
    "linear --heads 3 --attention softmax --negatives 0.5 --negatives-form dual --conv 3",
    "linear --heads 2 --mask causal --attention-window 3 --positions rope",
    "linear --heads 2 --attention softmax --positions alibi",
    "llama --heads 4 --kv-heads 2 --head-size 4 --qk-norm --conv 2 --attention-window 4",
    "gpt2 --loops 3",
]
ON_TOKENS = [
    *(
        f"gpt2 {choice}"
        for flag in ("--activation", "--norm", "--norm-kind", "--positions", "--init")
        for choice in choices(flag)
    ),
    *(f"llama --rope-size 4 {choice}" for choice in choices("--rope-layout")),
    *(f"gpt2 --alpha 0.3 {choice}" for choice in choices("--alpha-form")),
    *(f"gpt2 --mask full --negatives 0.5 {choice}" for choice in choices("--negatives-form")),
    *(f"gpt2 --augment both {choice}" for choice in choices("--augment-form")),
    *(f"counting {choice}" for choice in choices("--mixing")),
    "counting --mixing bos --softmax --embeddings frozen --augment both --uniform 0.5",
    "counting --mixing bos --mask causal --mixer gated-deltanet",
    f"llama --heads 4 --kv-heads 2 --head-size 4 --mask full {EDITS}",
    "llama --rope-scaling llama3 --rope-factor 4 --rope-context 20 --attention-window 2",
    "gpt2 --parallel-residual --dropout 0.3 --loss mse",
    "gpt2 --mask full --attention relu",
    "gpt2 --tie-layers --layer 1:augment=keys",
    "gpt2 --layer 0:mlp-width=0 --layer 1:mixer=token-shift,bias=true --loops 2",
]


@pytest.mark.parametrize(
    ("task", "arch"),
    [*((VECTORS, arch) for arch in ON_VECTORS), *(("tokens", arch) for arch in ON_TOKENS)],
    ids=[*(f"vectors: {arch}" for arch in ON_VECTORS), *(f"tokens: {arch}" for arch in ON_TOKENS)],
)
def test_setting(tmp_path, task, arch):
    check(tmp_path, task, f"--arch {arch} {SMALL}", 1e-9)


@pytest.mark.parametrize(
    ("task", "arch"),
    [
        *((VECTORS, f"lsa --layers 2 --heads 2 {choice}") for choice in choices("--params")),
        (VECTORS, f"attention --heads 2 --layers 2 {EDITS}"),
        (VECTORS, f"lsa --heads 2 --attention softmax {EDITS}"),
        ("linear-regression --dim 2 --examples 0", "linear --attention softmax"),
        ("linear-regression --dim 2 --examples 0", "gpt2 --mixer mamba2"),
        ("linear-classification --dim 2 --examples 4", "gpt2"),
        ("dynamics --dim 3 --features 4 --examples 6", "gpt2 --conv 2"),
        ("dynamics --dim 3 --features 4 --examples 6", "lsa --params block"),
    ],
)
def test_other_tasks_and_raw_tokens(tmp_path, task, arch):
    check(tmp_path, task, f"--arch {arch} --dtype f64", 1e-9)


@pytest.mark.parametrize(
    ("arch", "edit"),
    [
        ("linear --heads 2", "--prune 0.0 --prune 0.1 --keep 1.1"),
        ("llama --heads 6 --kv-heads 2 --positions alibi --tie-layers", "--prune 0.1 --keep 1.4"),
        ("gpt2", "--attention relu --layers 1"),
        ("gpt2", "--cut 1 --embedding transformer --dim 3"),
        ("gpt2", "--cut 1 --paste-layers 2 --paste lower"),
    ],
)
def test_edited(tmp_path, arch, edit):
    draw(tmp_path, VECTORS)
    run(f"{TRAIN} --arch gpt2 --mixer gru {SMALL} -o lower", tmp_path)
    check(tmp_path, VECTORS, f"--arch {arch} {SMALL}", 1e-9, f"| edit-model {edit}")


SMALLER = {
    "ridge-decoder": "--dim 3 --features 3 --examples 5 --steps 3",
    "markov-optimum": "--starts 2",
}


@pytest.mark.parametrize("construction", listed("gen-model", "Constructions"))
def test_construction(tmp_path, construction):
    run(f"gen-model {construction} {SMALLER.get(construction, '')} -o model", tmp_path)
    draw(tmp_path, "--like model")
    assert_agrees(tmp_path, 1e-9)


RELEASED = sorted(
    path for path in ROOT.glob("tests/formats/*/*") if path.suffix in (".model", ".checkpoint")
)


@pytest.mark.parametrize("path", RELEASED, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_released_file(tmp_path, path):
    kind = "tokens" if path.name.startswith(("tokens", "bert")) else "vectors"
    shutil.copy(path, tmp_path / "model")
    shutil.copy(path.with_name(f"{kind}.prompts"), tmp_path / "prompts")
    assert_agrees(tmp_path)
