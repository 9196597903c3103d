"""Head scores, circuits, logits and effects, against PyTorch and NumPy on small models."""

import json

import numpy as np
import pytest
import torch
from agreeing import prompts_in
from pretrained import write_prompts
from running import distance, load, run

import iclab

LLAMA = "llama --heads 4 --kv-heads 2 --mlp-width 12"


def trained(folder, arch):
    """A float64 model, and clean and corrupt prompts that ask for their last target."""
    run(
        f"""set -e
        gen-task induction --length 10 --alphabet 7 |
          train --arch {arch} --layers 2 --width 16 --dtype f64 --steps 60 --lr 0.01 -o model
        gen-task --like model --count 9 -o cycles""",
        folder,
    )
    cycles = prompts_in(folder / "cycles")
    tokens, label = cycles["tokens"].long(), cycles["targets"][:, -1].long()
    corrupt = tokens.clone()
    corrupt[:, 2:5] = (corrupt[:, 2:5] + 3) % 7
    write_prompts(folder / "clean", tokens=tokens, label=label, foil=(label + 1) % 7)
    write_prompts(folder / "corrupt", tokens=corrupt)
    return iclab.load(folder / "model"), tokens, corrupt, label


def logit_diff(logits, label):
    last = logits[range(len(label)), -1]
    return last[range(len(label)), label] - last[range(len(label)), (label + 1) % 7]


def assert_row_is_mean(row, values):
    values = values.detach()
    assert distance([row["value"], row["se"]], [values.mean(), values.std() / 3]) < 1e-9


@pytest.mark.parametrize("arch", ["gpt2", LLAMA, "gpt2 --mixer gated-deltanet"])
@torch.no_grad()
def test_patching_a_head_a_position_and_a_path(tmp_path, arch):
    model, tokens, corrupt, label = trained(tmp_path, arch)
    names = ["*", "*.hook_result"]
    (plain, clean), (spoilt, other) = (model.run_with_cache(t, names) for t in (tokens, corrupt))
    gap = logit_diff(plain, label) - logit_diff(spoilt, label)

    def change(prompts, name, edit):
        edited = model.run_with_hooks(prompts, fwd_hooks=[(name, lambda x, hook: edit(x.clone()))])
        return logit_diff(edited, label) - logit_diff(model(prompts), label)

    def patched(name, place):
        def edit(x):
            x[place] = clean[name][place]
            return x

        return change(corrupt, name, edit)

    def effects(options):
        return run(f"attribute model clean --corrupt corrupt {options}", tmp_path)

    for row in effects("--by head"):
        values = patched(f"blocks.{row['layer']}.attn.hook_z", np.s_[:, :, row["head"]])
        assert_row_is_mean(row, values)
        share = values.mean() / gap.mean()
        error = (values - share * gap).std() / 3 / gap.mean().abs()  # the delta method
        assert distance([row["share"], row["share_se"]], [share, error]) < 1e-9
    for row in effects("--by head --hook pattern --position -1"):
        name = f"blocks.{row['layer']}.attn.hook_pattern"
        assert_row_is_mean(row, patched(name, np.s_[:, row["head"], -1]))
    for row in effects("--by position --hook resid_pre --hook mlp_out"):
        name = f"blocks.{row['layer']}.hook_{row['component']}"
        assert_row_is_mean(row, patched(name, np.s_[:, row["position"]]))
    for row in effects("--method path --receiver 1.1.k"):
        sent = (other["blocks.0.attn.hook_result"] - clean["blocks.0.attn.hook_result"])[
            :, :, row["head"]
        ]
        # The keys of a run in which the whole layer reads the changed stream, for that head only.
        with model.hooks(fwd_hooks=[("blocks.1.hook_resid_pre", lambda x, hook, s=sent: x + s)]):
            keys = model.run_with_cache(tokens)[1]["blocks.1.attn.hook_k"]

        def edit(x, keys=keys):
            x[:, :, 1] = keys[:, :, 1]
            return x

        assert_row_is_mean(row, change(tokens, "blocks.1.attn.hook_k", edit))


@torch.no_grad()
def test_logits_and_head_scores(tmp_path):
    model, tokens, _, label = trained(tmp_path, LLAMA)
    logits, cache = model.run_with_cache(tokens)
    best = logits[:, -1].softmax(1).topk(3)
    rows = run("eval-risk model clean --per-prompt --top 3 --metric logit_diff", tmp_path)
    assert [row["prediction"] for row in rows] == best.indices.flatten().tolist()
    assert distance([row["probability"] for row in rows], best.values.flatten()) < 1e-9
    assert distance([row["logit_diff"] for row in rows[::3]], logit_diff(logits, label)) < 1e-9

    fields, w = load(tmp_path / "model")
    eps = fields["architecture"].get("norm-eps", 1e-5)
    lens = [r for r in run("probe model clean --lens", tmp_path) if r["metric"] == "logit_diff"]
    assert [row["layer"] for row in lens] == [0, 1, 2]
    for row in lens:
        normed = torch.rms_norm(cache[row["hook"]], [16], w["final_norm.gain"], eps)
        assert_row_is_mean(row, logit_diff(normed @ w["readout.weight"].T, label))

    copies = (tokens[:, :, None] == tokens[:, None, :]).tril(-1)
    masks = {"duplicate_token": copies, "induction": copies.roll(1, 2)}
    masks["previous_token"] = torch.diag(torch.ones(9), -1).bool().expand(9, 10, 10)
    rows = run("attn-dump model clean --head-scores", tmp_path)
    assert len(rows) == 24
    for row in rows:
        mask, pattern = masks[row["quantity"]], cache[f"blocks.{row['layer']}.attn.hook_pattern"]
        assert_row_is_mean(row, (pattern[:, row["head"]] * mask).sum((1, 2)) / mask.any(2).sum(1))


@pytest.mark.parametrize(
    "arch, fold", [("gpt2", ""), ("gpt2", "--fold-norms"), (LLAMA, "--fold-norms")]
)
def test_circuits_and_composition(tmp_path, arch, fold):
    trained(tmp_path, arch)
    w = {name: tensor.numpy() for name, tensor in load(tmp_path / "model")[1].items()}
    heads = 4 if arch == LLAMA else 2
    centring = np.eye(16) - (1 / 16 if fold and arch == "gpt2" else 0)

    def reading(matrix, norm):
        return (matrix * w[f"{norm}.gain"]) @ centring if fold else matrix

    def circuit(kind, layer, head):
        def part(name):
            rows = reading(w[f"blocks.{layer}.attn.{name}.weight"], f"blocks.{layer}.attn_norm")
            blocks = rows.reshape(-1, 16 // heads, 16)
            return blocks[head * len(blocks) // heads]

        output = w[f"blocks.{layer}.attn.o.weight"].T.reshape(heads, -1, 16)[head] @ centring
        return part("q").T @ part("k") if kind == "qk" else part("v").T @ output

    for kind, ends in ("qk", w["embed.weight"]), ("ov", reading(w["readout.weight"], "final_norm")):
        command = f"attn-dump model --circuit {kind} {fold} --layer 1 --head {heads - 1}"
        expected = circuit(kind, 1, heads - 1)
        assert distance(run(f"{command} --format ndjson", tmp_path)[0][kind], expected) < 1e-12
        values = [row["value"] for row in run(f"{command} --token all", tmp_path)]
        assert distance(values, (w["embed.weight"] @ expected @ ends.T).flatten()) < 1e-12
    for kind in "qkv":
        rows = run(f"attn-dump model --composition {kind} {fold}", tmp_path)
        assert len(rows) == heads * heads
        for row in rows:
            a = circuit("ov", *json.loads(f"[{row['sender'].replace('.', ',')}]"))
            b = circuit("ov" if kind == "v" else "qk", 1, int(row["receiver"][2:]))
            b = b.T if kind == "k" else b
            norm = np.linalg.norm
            assert distance(row["value"], norm(a @ b) / norm(a) / norm(b)) < 1e-12
