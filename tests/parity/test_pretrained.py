"""Imported and exported models against transformers."""

import json
import subprocess

import numpy as np
import pytest
import torch
import transformers as hf
from pretrained import BERT, GPT2, fetch, inputs_of, is_real, shaken, write_prompts
from running import distance, load, run
from safetensors.torch import load_file, save_file
from scipy.stats import ks_2samp

TEXTS = (
    "The cat sat on the mat.\tA naïve café owner paid €5 for 寿司.\n"
    "hot: cold; tall: short; early:\tlate\n"
    "Yes.\n"
)
TINY_BERT = {
    "vocab_size": 19,
    "hidden_size": 12,
    "num_hidden_layers": 2,
    "num_attention_heads": 3,
    "intermediate_size": 20,
    "max_position_embeddings": 9,
}
TINY_GPT2 = {"vocab_size": 19, "n_embd": 12, "n_layer": 2, "n_head": 3, "n_positions": 9}


def tiny(architecture, **settings):
    is_bert = architecture.startswith("Bert")
    config = hf.BertConfig if is_bert else hf.GPT2Config
    sizes = TINY_BERT if is_bert else TINY_GPT2
    return shaken(getattr(hf, architecture)(config(**sizes, **settings)))


def random_prompts(count=6):
    torch.manual_seed(1)
    return {
        "tokens": torch.randint(1, 19, (count, 7)),
        "lengths": torch.randint(2, 8, (count,)),
        "token_types": torch.randint(2, (count, 7)),
    }


def reloaded(architecture, folder):
    model, notes = getattr(hf, architecture).from_pretrained(folder, output_loading_info=True)
    assert not any(notes.values()), notes
    return model.eval()


def assert_bytes_kept(original, folder):
    """Every key of the original is in the export with its bytes, or is listed as skipped."""
    skipped = load(folder / "model")[0]["imported"]["skipped"]
    before, after = load_file(original), load_file(folder / "exported" / "model.safetensors")
    assert sorted([*after, *skipped]) == sorted(before)
    for key, tensor in after.items():
        assert tensor.dtype == before[key].dtype and tensor.shape == before[key].shape
        assert torch.equal(tensor.view(torch.uint8), before[key].view(torch.uint8)), key
    return skipped


@pytest.mark.parametrize("name", [BERT, GPT2])
def test_real_models(name, tmp_path):
    source = fetch(name)
    (tmp_path / "texts").write_text(TEXTS)
    run(
        f"edit-model --import {source} -o model && edit-model model --export exported &&"
        " gen-task text --data texts --vocabulary model --count 3 -o prompts &&"
        " attn-dump model prompts --hook 'blocks.*.hook_resid_p*' --hook '*.hook_pattern'"
        " | cat-records --split dump",
        tmp_path,
    )
    skipped = assert_bytes_kept(f"{source}/model.safetensors", tmp_path)
    assert all(key.startswith("cls.") or key.endswith(".attn.bias") for key in skipped)

    prompts = load(tmp_path / "prompts")[1]
    parts = [load(path)[1] for path in sorted((tmp_path / "dump").iterdir())]
    ours = {hook: torch.cat([part[hook] for part in parts]) for hook in parts[0]}
    real = is_real(prompts)
    kind = hf.BertModel if name == BERT else hf.GPT2LMHeadModel
    model = kind.from_pretrained(tmp_path / "exported", attn_implementation="eager").eval()
    with torch.no_grad():
        theirs = model(**inputs_of(prompts), output_hidden_states=True, output_attentions=True)
    gaps = {"hidden": [], "attention": []}
    for layer, pattern in enumerate(theirs.attentions):
        own = ours[f"blocks.{layer}.attn.hook_pattern"]
        gaps["attention"].append(distance(own.transpose(1, 2)[real], pattern.transpose(1, 2)[real]))
        own = ours[f"blocks.{layer}.hook_resid_pre"]
        gaps["hidden"].append(distance(own[real], theirs.hidden_states[layer][real]))
    last = ours[f"blocks.{layer}.hook_resid_post"][real]
    if name == GPT2:
        last = model.transformer.ln_f(last).detach()
    gaps["hidden"].append(distance(last, theirs.hidden_states[-1][real]))
    print(name, {kind: max(values) for kind, values in gaps.items()})
    assert max(map(max, gaps.values())) < 1e-4
    if name == BERT:
        return

    def cross_entropy():
        logits = model(**inputs_of(prompts)).logits.flatten(0, 1)
        targets = prompts["targets"].long().flatten()
        return torch.nn.functional.cross_entropy(logits, targets, ignore_index=-1).item()

    rows = run("eval-risk model prompts --mask-head 4.11", tmp_path)
    plain, masked = (row["value"] for row in rows if row["metric"] == "cross_entropy")
    assert distance(plain, cross_entropy()) < 1e-4
    model.transformer.h[4].attn.c_proj.weight.data[11 * 64 :] = 0
    assert distance(masked, cross_entropy()) < 1e-4 < distance(masked, plain)


@pytest.mark.parametrize(
    ("architecture", "settings", "dtype"),
    [
        ("BertForSequenceClassification", {"num_labels": 3}, torch.float32),
        ("BertForSequenceClassification", {"hidden_act": "relu"}, torch.bfloat16),
        ("BertForTokenClassification", {"num_labels": 3}, torch.float16),
        ("GPT2LMHeadModel", {"scale_attn_by_inverse_layer_idx": True}, torch.float64),
        ("GPT2LMHeadModel", {"tie_word_embeddings": False, "n_inner": 7}, torch.float16),
        ("GPT2ForSequenceClassification", {"pad_token_id": 0}, torch.float32),
    ],
)
def test_heads_types_and_shards(architecture, settings, dtype, tmp_path):
    model = tiny(architecture, **settings).to(dtype)
    model.save_pretrained(tmp_path / "whole")
    model.save_pretrained(tmp_path / "shards", max_shard_size="2KB")
    run("edit-model --import shards -o model && edit-model model --export exported", tmp_path)
    assert_bytes_kept(tmp_path / "whole" / "model.safetensors", tmp_path)

    prompts = random_prompts()
    if architecture.startswith("GPT2"):
        del prompts["token_types"]
    prompts["tokens"] *= is_real(prompts)
    labels = torch.arange(6) % 2
    write_prompts(tmp_path / "prompts", **prompts, label=labels)
    logits = reloaded(architecture, tmp_path / "exported").double()(**inputs_of(prompts)).logits
    if logits.dim() == 3:
        logits = logits[range(6), prompts["lengths"] - 1]
    ours = next(r for r in run("eval-risk model prompts", tmp_path) if r["metric"] != "accuracy")
    assert distance(ours["value"], torch.nn.functional.cross_entropy(logits, labels).item()) < 1e-5


@pytest.mark.parametrize(
    ("start", "tuned", "labels"),
    [
        ("BertForPreTraining", "BertForSequenceClassification", [0, 2, 1, 1, 0, 2]),
        ("BertForMaskedLM", "BertForSequenceClassification", [0.5, 2, 1, 4.2, 0, 2]),
        ("GPT2LMHeadModel", "GPT2ForSequenceClassification", [0, 1, 1, 1, 0, 0]),
    ],
)
def test_fine_tuning(start, tuned, labels, tmp_path):
    """Eight steps of AdamW with a linear schedule, in float64 and without dropout."""
    tiny(start, pad_token_id=0).double().save_pretrained(tmp_path / "start")
    prompts = random_prompts()
    if start.startswith("GPT2"):
        del prompts["token_types"]
    prompts["tokens"] *= is_real(prompts)
    labels = torch.tensor(np.array(labels))
    write_prompts(tmp_path / "prompts", **prompts, label=labels)
    train = "train prompts --from model --new-head --dropout 0 --batch 6 --epochs 8"
    run(
        f"edit-model --import start -o model && {train} --steps 0 | edit-model --export before &&"
        f" {train} --lr 0.01 --eps 1e-4 --weight-decay 0.1 --warmup-share 0.25 |"
        " edit-model --export after",
        tmp_path,
    )
    model = reloaded(tuned, tmp_path / "before").train()
    optimizer = torch.optim.AdamW(model.parameters(), eps=1e-4, weight_decay=0.1)
    for share in (1 / 2, 1, 1, 5 / 6, 4 / 6, 3 / 6, 2 / 6, 1 / 6):
        optimizer.param_groups[0]["lr"] = 0.01 * share
        optimizer.zero_grad()
        model(**inputs_of(prompts), labels=labels).loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()
    ours = reloaded(tuned, tmp_path / "after").state_dict()
    assert max(distance(ours[key], value) for key, value in model.state_dict().items()) < 1e-9


def test_dropout_has_the_losses_of_transformers(tmp_path):
    """The distribution of the loss, over 1,500 draws on each side, for each rate alone."""
    draws, prompts = 1500, random_prompts(1)
    write_prompts(tmp_path / "prompts", **prompts, label=[0.5])
    inputs = {key: value.expand(draws, -1) for key, value in inputs_of(prompts).items()}
    rates = ("hidden_dropout_prob", "attention_probs_dropout_prob", "classifier_dropout")
    for rate in rates:
        settings = dict.fromkeys(rates, 0.0) | {rate: 0.3, "num_labels": 1}
        model = tiny("BertForSequenceClassification", **settings).train()
        model.save_pretrained(tmp_path / rate)
        rows = run(
            f"train prompts --from <(edit-model --import {rate}) --epochs {draws} --lr 0"
            " --log /dev/stdout --log-every 1 -o /dev/null",
            tmp_path,
        )
        ours = np.array([row["loss"] for row in rows])
        theirs = (model(**inputs).logits.detach().numpy().ravel() - 0.5) ** 2
        assert ks_2samp(ours, theirs).pvalue > 1e-3


class GargModel(torch.nn.Module):
    """A GPT-2 body between two linear maps, under the names of Garg et al.'s checkpoints."""

    def __init__(self):
        super().__init__()
        self._read_in = torch.nn.Linear(3, 12)
        self._backbone = hf.GPT2Model(hf.GPT2Config(**TINY_GPT2 | {"n_positions": 10}))
        self._read_out = torch.nn.Linear(12, 1)

    def forward(self, x, y):
        tokens = torch.stack([x, torch.nn.functional.pad(y[..., None], (0, 2))], 2).flatten(1, 2)
        states = self._backbone(inputs_embeds=self._read_in(tokens)).last_hidden_state
        return self._read_out(states)[:, ::2, 0]


def assert_predicts_as(model, folder):
    run("gen-task linear-regression --dim 3 --examples 4 --count 5 -o prompts", folder)
    prompts = load(folder / "prompts")[1]
    ours = [row["prediction"] for row in run("eval-risk model prompts --per-prompt", folder)]
    assert distance(ours, model(prompts["x"], prompts["y"]).detach().flatten()) < 1e-5


def test_garg_checkpoint(tmp_path):
    model = shaken(GargModel())
    folder = tmp_path / "run"
    folder.mkdir()
    torch.save({"model_state_dict": model.state_dict()}, folder / "state.pt")
    refusal = subprocess.run(["edit-model", "--import", folder], capture_output=True, text=True)
    assert refusal.returncode == 2 and "pickle" in refusal.stderr

    save_file(torch.load(folder / "state.pt")["model_state_dict"], folder / "model.safetensors")
    run("edit-model --import run --heads 3 -o model; edit-model model --export exported", tmp_path)
    assert assert_bytes_kept(folder / "model.safetensors", tmp_path) == ["_backbone.wte.weight"]
    assert_predicts_as(model, tmp_path)
    (folder / "config.yaml").write_text("model:\n  family: gpt2\n  n_head: 3\n")
    run("edit-model --import run -o model", tmp_path)
    assert_predicts_as(model, tmp_path)


def test_export_of_our_own_models(tmp_path):
    sizes = "--arch gpt2 --layers 2 --heads 3 --width 12 --steps 20 --warmup 0 --lr 0.02"
    run(
        f"gen-task linear-regression --dim 3 --examples 4 | train {sizes} -o model &&"
        " edit-model model --export vectors &&"
        f" gen-task histogram | train {sizes} -o counter && edit-model counter --export tokens &&"
        " gen-task --like counter --count 4 -o counts",
        tmp_path,
    )
    model = GargModel().eval()
    notes = model.load_state_dict(load_file(tmp_path / "vectors" / "model.safetensors"), False)
    assert notes.missing_keys == ["_backbone.wte.weight"] and not notes.unexpected_keys
    assert json.loads((tmp_path / "vectors" / "config.json").read_text())["n_head"] == 3
    assert_predicts_as(model, tmp_path)

    prompts = load(tmp_path / "counts")[1]
    counter = reloaded("GPT2ForTokenClassification", tmp_path / "tokens")
    loss = counter(prompts["tokens"].long(), labels=prompts["targets"].long()).loss.item()
    ours = next(r for r in run("eval-risk counter counts", tmp_path) if r["metric"] != "accuracy")
    assert distance(ours["value"], loss) < 1e-5
