"""Each setting of a model's files gives the result of transformers, or is refused by name."""

import json
import subprocess

import pytest
import torch
from pretrained import write_prompts
from running import distance, load, run
from safetensors.torch import load_file, save_file, save_model
from test_pretrained import reloaded, tiny
from torch.nn.functional import cross_entropy

# 4 is the padding token of these tests: at the end, inside, everywhere, and nowhere.
TOKENS = torch.tensor([[3, 7, 1, 4, 4], [4, 2, 4, 0, 9], [4, 4, 4, 4, 4], [5, 6, 0, 8, 0]])
LABELS = torch.tensor([1, 0, 1, 0])
BERT, GPT2 = "BertForSequenceClassification", "GPT2ForSequenceClassification"


def saved(folder, architecture, changes=None, **settings):
    """Writes the prompts, and a model whose config.json has these changes."""
    tiny(architecture, **settings).double().save_pretrained(folder / "saved")
    write_prompts(folder / "prompts", tokens=TOKENS, label=LABELS)
    config = folder / "saved" / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | (changes or {})))


def loss_of(model):
    logits = torch.cat([model(tokens[None]).logits for tokens in TOKENS])
    return cross_entropy(logits if logits.dim() == 2 else logits[:, -1], LABELS)


def our_loss(folder, options=""):
    rows = run(f"eval-risk model prompts {options}", folder)
    return next(row["value"] for row in rows if row["metric"] == "cross_entropy")


@pytest.mark.parametrize(
    ("architecture", "changes"),
    [
        (GPT2, {"pad_token_id": 4}),
        (GPT2, {"pad_token_id": None}),
        (GPT2, {"pad_token_id": 50256, "scale_attn_weights": False}),
        (GPT2, {"num_attention_heads": 2, "activation_function": "gelu_accurate"}),
        (BERT, {"is_decoder": True, "hidden_act": "gelu_python", "layer_norm_eps": 0.1}),
        (BERT, {"is_decoder": True, "is_causal": False}),
    ],
)
def test_honoured(architecture, changes, tmp_path):
    saved(tmp_path, architecture, changes)
    run("edit-model --import saved -o model && edit-model model --export exported", tmp_path)
    for folder in ("saved", "exported"):
        theirs = loss_of(reloaded(architecture, tmp_path / folder)).item()
        assert distance(our_loss(tmp_path), theirs) < 1e-9


@pytest.mark.parametrize("device", ["cpu", "emulated"])
@pytest.mark.parametrize(
    ("start", "tuned", "padding"),
    [(BERT, BERT, 4), (BERT, BERT, None), ("GPT2LMHeadModel", GPT2, 4)],
)
def test_training_on_padding(start, tuned, padding, device, tmp_path):
    """Weight decay still shrinks BERT's padding row, and the clipped norm leaves it out."""
    saved(tmp_path, start, pad_token_id=padding)
    train = (
        f"train prompts --from model --new-head --dropout 0 --batch 4 --epochs 3 --device {device}"
    )
    run(
        f"edit-model --import saved -o model && {train} --steps 0 | edit-model --export before &&"
        f" {train} --lr 0.01 --eps 1e-4 --weight-decay 0.1 | edit-model --export after",
        tmp_path,
    )
    model = reloaded(tuned, tmp_path / "before")
    assert model.config.pad_token_id == padding
    optimizer = torch.optim.AdamW(model.parameters(), eps=1e-4, weight_decay=0.1)
    for share in (1, 2 / 3, 1 / 3):
        optimizer.param_groups[0]["lr"] = 0.01 * share
        optimizer.zero_grad()
        loss_of(model).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()
    ours = reloaded(tuned, tmp_path / "after").state_dict()
    assert max(distance(ours[key], value) for key, value in model.state_dict().items()) < 1e-9


@pytest.mark.parametrize("wrapper", ["", "_orig_mod.", "module._orig_mod."])
def test_wrapped_and_tied_keys(wrapper, tmp_path):
    saved(tmp_path, "GPT2LMHeadModel")
    model = reloaded("GPT2LMHeadModel", tmp_path / "saved")
    save_model(model, tmp_path / "tied")
    weights = load_file(tmp_path / "tied")
    assert "transformer.wte.weight" not in weights
    save_file({wrapper + k: v for k, v in weights.items()}, tmp_path / "saved/model.safetensors")
    run("edit-model --import saved -o model && edit-model model --export exported", tmp_path)
    assert distance(our_loss(tmp_path), loss_of(model).item()) < 1e-9
    assert loss_of(reloaded("GPT2LMHeadModel", tmp_path / "exported")) == loss_of(model)


def test_class_names(tmp_path):
    names = ["up", "down", *"abcdefghi"]
    saved(tmp_path, BERT, id2label=dict(enumerate(names)))
    run("edit-model --import saved -o model && edit-model model --export exported", tmp_path)
    assert load(tmp_path / "model")[0]["class_names"] == names
    config = reloaded(BERT, tmp_path / "exported").config
    assert config.label2id == {name: i for i, name in enumerate(names)}
    assert config.id2label == dict(enumerate(names))

    run("edit-model --import saved --skip 'classifier.*' -o body", tmp_path)
    run("train prompts --from body --classes 11 --epochs 1 | edit-model --export new", tmp_path)
    assert reloaded(BERT, tmp_path / "new").config.id2label[0] == "LABEL_0"
    saved(tmp_path, BERT, num_labels=3)
    run("edit-model --import saved -o model", tmp_path)
    assert "class_names" not in load(tmp_path / "model")[0]


@pytest.mark.parametrize(
    ("architecture", "field", "value"),
    [
        (BERT, "problem_type", "multi_label_classification"),
        (GPT2, "problem_type", "regression"),
        (BERT, "architectures", ["BertWithMeanPooling"]),
        (BERT, "position_embedding_type", "relative_key"),
        (BERT, "is_causal", True),
        (GPT2, "is_causal", False),
        (GPT2, "auto_map", {"AutoModel": "own.Model"}),
        (GPT2, "sliding_window", 2),
    ],
)
def test_refused(architecture, field, value, tmp_path):
    saved(tmp_path, architecture, {field: value})
    command = ["edit-model", "--import", "saved", "-o", "model"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 2 and field in done.stderr and done.stderr.count("\n") == 1
    run(f"{' '.join(command)} --ignore-field {field}", tmp_path)
    assert field not in load(tmp_path / "model")[0]["imported"]["config"]
