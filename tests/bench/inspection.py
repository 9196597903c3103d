"""Looking inside distilgpt2, beside transformers in float32.

Ours is timed as a whole command, loading included. The peer's loading and a first call are left
out, and it computes logits only where they are scored. Run as a script, this is the peer.
"""

import json
import random
import shlex
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

from timing import measure

MODEL = "distilbert/distilgpt2"
SHAPES = {"masking": (8, 15), "text": (32, 128), "gradient": (128, 15)}  # prompts, tokens
TARGETS = {"masking": 3, "text": 1.5}
MOST_PASSES = 4
NAMES = tuple(SHAPES)


def token_ids(name: str, seed: int = 0) -> list[list[int]]:
    """Random, so that no two prompts start alike."""
    prompts, tokens = SHAPES[name]
    rng = random.Random(seed)
    return [[rng.randrange(50257) for _ in range(tokens)] for _ in range(prompts)]


def peer(name: str, folder: str) -> None:
    """Prints the seconds of the workload, at the better of its batch sizes."""
    import torch
    from transformers import GPT2LMHeadModel

    model: Any = GPT2LMHeadModel.from_pretrained(folder, dtype=torch.float32)
    ids = torch.tensor(token_ids(name))

    def last_loss() -> float:
        logits = model(ids, logits_to_keep=1, use_cache=False).logits[:, 0]
        return float(torch.nn.functional.cross_entropy(logits, ids[:, 0]))

    def zero(head: int, _: Any, inputs: tuple[torch.Tensor]) -> None:
        inputs[0].unflatten(2, (model.config.n_head, -1))[:, :, head] = 0

    def mask_each_head() -> None:
        last_loss()
        for block in model.transformer.h:
            for head in range(model.config.n_head):
                with block.attn.c_proj.register_forward_pre_hook(partial(zero, head)):
                    last_loss()

    def score_text(batch: int) -> None:
        for part in ids.split(batch):
            float(model(part, labels=part, use_cache=False).loss)

    ways = [mask_each_head] if name == "masking" else [partial(score_text, n) for n in (1, 4, 16)]
    seconds = []
    with torch.inference_mode():
        last_loss()
        for way in ways:
            began = time.perf_counter()
            way()
            seconds.append(time.perf_counter() - began)
    print(min(seconds))


def write_prompts(path: Path, name: str, seed: int = 0) -> None:
    with path.open("w") as file:
        for ids in token_ids(name, seed):
            asked = {"targets": [*ids[1:], -1]} if name == "text" else {"label": ids[0]}
            print(json.dumps({"tokens": ids} | asked), file=file)


def report_line(name: str, rounds: int) -> str:
    from huggingface_hub import snapshot_download

    patterns = ["config.json", "model.safetensors", "tokenizer*.json"]
    folder = shlex.quote(snapshot_download(MODEL, allow_patterns=patterns))
    script = shlex.join([sys.executable, str(Path(__file__).resolve()), name])
    with tempfile.TemporaryDirectory() as scratch:
        model, clean, corrupt = (Path(scratch, part) for part in ("model", "clean", "corrupt"))
        measure(f"{{time}} edit-model --import {folder} -o {model}")
        write_prompts(clean, name)
        write_prompts(corrupt, name, seed=1)
        plain = f"{{time}} eval-risk {model} {clean}"
        ours = {
            "masking": f"{plain} --mask-each-head",
            "text": plain,
            "gradient": f"{{time}} attribute {model} {clean} --corrupt {corrupt} --method gradient",
        }[name]

        def other() -> float:
            if name == "gradient":  # without loading, which would flatter the ratio
                return measure(plain)[1] - measure(f"{plain} --count 1")[1]
            return float(measure(f"{{time}} {script} {folder}")[0])

        runs = [(measure(ours)[1], other()) for _ in range(rounds)]
    own, theirs = (median(side) for side in zip(*runs, strict=True))
    if name == "gradient":
        line = (
            f"gradient: {own:.2f} s, or {own / theirs:.2f} forward passes (at most {MOST_PASSES})"
        )
        return line + ("" if own <= MOST_PASSES * theirs else "  below target")
    line = f"{name}: iclab {own:.2f} s, transformers {theirs:.2f} s; ratio {theirs / own:.2f}"
    missed = "" if theirs >= TARGETS[name] * own else "  below target"
    return f"{line} (target {TARGETS[name]}){missed}"


if __name__ == "__main__":
    peer(*sys.argv[1:])
