"""Given a benchmark workload's sizes, a preset's defaults are the peers' network and loss."""

import re
import sys
from pathlib import Path

import pytest
import torch
from running import distance, load, run

sys.path.insert(0, str(Path(__file__).parents[1] / "bench"))
import peers  # noqa: E402
from workloads import WORKLOADS  # noqa: E402

RENAMES = {
    "counting": {
        r"embed.weight": "embed",
        r".*attn.(.).weight": r"\1",
        r".*up.weight": "w1",
        r".*up.bias": "b1",
        r".*down.weight": "w2",
        r".*down.bias": "b2",
    },
    "lsa": {r"blocks.(\d).attn.P": r"p\1", r"blocks.(\d).attn.Q": r"q\1"},
    "other": {
        r"embed": "in",
        r"readout": "out",
        r"positions": "position",
        r"final_": "",
        r"blocks.(\d).attn.o": r"mix\1",
        r"blocks.(\d).(?:attn|mlp)\.(\w+)": r"\2\1",
        r"blocks.(\d).(\w+)": r"\2\1",
        r"\.weight": "",
    },
}


def peer_weights(workload, weights):
    """Ours are [out, in], and the peers' [in, out]."""
    renamed = {}
    for name, value in weights.items():
        for pattern, replacement in RENAMES.get(workload, RENAMES["other"]).items():
            name = re.sub(pattern, replacement, name)
        name = name.replace("attn_norm", "norm") if workload == "linear" else name
        keep = name in ("embed", "position") or value.ndim == 1
        renamed[name] = value if keep else value.reshape(-1, value.shape[-1]).T
    if workload == "linear":
        renamed["out"] = renamed["out"][:, 0]
    for i in range(peers.WORKLOADS[workload].layers if workload.startswith("gpt2") else 0):
        for part in ("", ".bias"):
            renamed[f"qkv{i}{part}"] = torch.cat([renamed.pop(f"{p}{i}{part}") for p in "qkv"], -1)
    for i in range(peers.WORKLOADS[workload].layers if workload == "llama" else 0):
        for joined, parts in (("qkv", "qkv"), ("gate_up", ("gate", "up"))):
            renamed[f"{joined}{i}"] = torch.cat([renamed.pop(f"{p}{i}") for p in parts], -1)
    return {name: value.contiguous().numpy() for name, value in renamed.items()}


def peer_batch(workload, prompts):
    if workload == "counting":
        return prompts["tokens"].long(), prompts["targets"].long()
    x, y = prompts["x"], prompts["y"]
    if workload.startswith(("gpt2", "llama")):
        labels = torch.nn.functional.pad(y[..., None], (0, x.shape[-1] - 1))
        tables = peers.WORKLOADS[workload].tables() if workload == "llama" else ()
        return torch.stack([x, labels], 2).flatten(1, 2), y, *map(torch.tensor, tables)
    n = peers.WORKLOADS[workload].examples
    z = torch.cat([x, y[..., None]], -1)
    z[:, n:, -1] = 0
    return (z.permute(1, 2, 0), y[:, -1]) if workload == "lsa" else (z, y[:, n:])


# gpt2-standard differs from gpt2-small only in its sizes.
@pytest.mark.parametrize("workload", [name for name in WORKLOADS if name != "gpt2-standard"])
def test_benchmark_is_the_same_work(tmp_path, workload):
    ours, work = WORKLOADS[workload], peers.WORKLOADS[workload]
    run(
        f"""set -e
        gen-task {ours.task} | train {ours.train} --steps 3 --warmup 0 -o model
        gen-task {ours.task} --count {work.batch} --seed 1 --format ndjson >prompts""",
        tmp_path,
    )
    fields, weights = load(tmp_path / "model")
    assert (fields["options"]["batch"], fields["dtype"]) == (work.batch, "f32")
    start = peer_weights(workload, weights)
    assert {name: value.shape for name, value in start.items()} == work.shapes()

    lines = run("cat prompts", tmp_path)
    arrays = {"x", "y", "tokens", "targets"} & set(lines[0])
    prompts = {name: torch.tensor([line[name] for line in lines]) for name in arrays}
    batch = tuple(part.numpy() for part in peer_batch(workload, prompts))
    log = run(f"train --from model prompts --steps 1 --batch {work.batch} -o end --log -", tmp_path)
    assert distance(log[0]["loss"], peers.torch_steps(work, start, [batch], False)()) < 1e-5
