"""Imported models through `iclab.load` and `iclab.save`, against the tools and transformers."""

from pathlib import Path

import pytest
import test_decoders
import test_pretrained
import torch
from agreeing import assert_agrees
from pretrained import inputs_of, is_real, write_prompts
from running import distance, load, run

import iclab

TINY = Path(__file__).parents[2] / "data/recipes/glue/tiny.sh"


@pytest.mark.parametrize(
    ("architecture", "settings", "dtype"),
    [
        ("GPT2LMHeadModel", {}, torch.float16),
        ("GPT2ForSequenceClassification", {"pad_token_id": 3}, torch.float32),
        ("BertForSequenceClassification", {}, torch.float32),
        ("BertModel", {}, torch.bfloat16),
        ("LlamaForCausalLM", {"tie_word_embeddings": True}, torch.bfloat16),
        ("Qwen2ForCausalLM", test_decoders.WINDOW | {"max_window_layers": 1}, torch.float16),
        ("Qwen3ForCausalLM", {}, torch.bfloat16),
        ("GPTNeoXForCausalLM", {"rotary_pct": 0.5}, torch.float16),
        ("GPTNeoXForTokenClassification", {"rotary_pct": 1}, torch.float64),
    ],
)
def test_family(tmp_path, architecture, settings, dtype):
    family = test_pretrained if architecture.startswith(("GPT2", "Bert")) else test_decoders
    theirs = family.tiny(architecture, **settings).to(dtype)
    theirs.save_pretrained(tmp_path / "saved")
    run("edit-model --import saved -o model", tmp_path)
    prompts = test_pretrained.random_prompts()
    if "Bert" not in architecture:
        del prompts["token_types"]
    prompts["lengths"][0], prompts["tokens"][0, 3:] = 5, 3  # a classifier steps back over them
    write_prompts(tmp_path / "prompts", **prompts, label=[0, 1] * 3)
    model, _ = assert_agrees(tmp_path)

    theirs = test_pretrained.reloaded(architecture, tmp_path / "saved").double()
    inputs = inputs_of(prompts | {"tokens": prompts["tokens"].where(is_real(prompts), 3)})
    with torch.no_grad():
        expected, outputs = theirs(**inputs)[0], model(prompts)
    if expected.ndim == 2:
        assert distance(outputs[range(6), prompts["lengths"] - 1], expected) < 1e-5
    else:
        assert distance(outputs[is_real(prompts)], expected[is_real(prompts)]) < 1e-5

    with torch.no_grad():
        model.blocks[0].mlp.up.weight /= 3
    iclab.save(model, tmp_path / "edited")
    before, after = load(tmp_path / "model")[1], load(tmp_path / "edited")[1]
    assert torch.equal(after.pop("blocks.0.mlp.up.weight"), model.blocks[0].mlp.up.weight)
    for name, weight in after.items():  # the others are as narrow as they were
        assert weight.dtype == before[name].dtype and torch.equal(weight, before[name]), name
    run("edit-model edited --export exported; edit-model --import exported -o again", tmp_path)
    assert torch.equal(iclab.load(tmp_path / "again")(prompts), model(prompts))


@pytest.mark.parametrize("family", ["gpt2", "bert"])
def test_the_vocabulary_is_kept(tmp_path, family):
    run(f"bash {TINY} .; edit-model --import {family} -o model", tmp_path)
    iclab.save(iclab.load(tmp_path / "model"), tmp_path / "saved")
    (old, old_tensors), (new, new_tensors) = load(tmp_path / "model"), load(tmp_path / "saved")
    assert new["imported"] == old["imported"]
    files = [name for name in old_tensors if name.startswith("files.")]
    assert files and all(torch.equal(new_tensors[name], old_tensors[name]) for name in files)
    texts = "gen-task glue --set rte --data glue --count 2 --format ndjson --vocabulary"
    ours, theirs = (run(f"{texts} {model}", tmp_path) for model in ("saved", "model"))
    assert [prompt["tokens"] for prompt in ours] == [prompt["tokens"] for prompt in theirs]
