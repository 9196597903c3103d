"""Holding a model of `iclab.load` against what the tools compute from the same file."""

import numpy as np
import torch
from running import distance, load, run

import iclab
from iclab.records import read_records


def prompts_in(path):
    """A block's arrays, and its number of queries."""
    fields, arrays = load(path)
    return arrays | {"queries": fields.get("queries", 1)}


def hooks_in(path):
    """attn-dump writes large activations a few prompts at a time."""
    with open(path, "rb") as file:
        parts = [record.tensors for record in read_records(file)]
    return {name: torch.tensor(np.concatenate([p[name] for p in parts])) for name in parts[0]}


@torch.no_grad()
def assert_same_predictions(outputs, rows, tolerance):
    """The rows are those of eval-risk --per-prompt, which gives a classifier's likeliest class."""
    assert rows
    at_points = torch.stack([outputs[row["prompt"], row["position"]] for row in rows])
    theirs = [row["prediction"] for row in rows]
    if "output" in rows[0]:
        at_points = at_points[range(len(rows)), [row["output"] for row in rows]]
    if at_points.ndim == 2:  # of near ties, either may be chosen
        assert distance(at_points[range(len(rows)), theirs], at_points.amax(1)) < tolerance
    else:
        assert distance(at_points, theirs) < tolerance


@torch.no_grad()
def assert_scores_as_the_tools(folder, outputs, tolerance, command="eval-risk model prompts"):
    """The outputs give that command's predictions and, if they are logits, its cross-entropy."""
    rows = run(f"set -e; {command} --per-prompt; {command}", folder)
    is_edited = "--mask-head" in command or "--ablate" in command
    rows = [row for row in rows if ("intervention" in row) == is_edited]
    points = [row for row in rows if row["kind"] == "prediction"]
    assert_same_predictions(outputs, points, tolerance)
    for risk in (row for row in rows if row.get("metric") == "cross_entropy"):
        own = [point for point in points if point["examples"] == risk["examples"]] or points
        losses = [
            -outputs[point["prompt"], point["position"]].double().log_softmax(0)[int(point["y"])]
            for point in own
        ]
        assert distance(sum(losses) / len(losses), risk["value"]) < tolerance


def assert_same_cache(cache, hooks, tolerance):
    assert cache.keys() == hooks.keys()
    for name, theirs in hooks.items():
        is_hidden = theirs == -torch.inf
        assert cache[name].dtype == theirs.dtype, name
        assert torch.equal(cache[name] == -torch.inf, is_hidden), name
        if theirs.numel():
            ours, theirs = (x.masked_fill(is_hidden, 0) for x in (cache[name], theirs))
            assert distance(ours, theirs) < tolerance, name


@torch.no_grad()
def assert_agrees(folder, tolerance=1e-5):
    """The files `model` and `prompts` give the same weights, predictions and hooks both ways."""
    model = iclab.load(folder / "model")
    names = ["*", *(name for name, point in model.hook_dict.items() if point.is_on_request)]
    hooks = " ".join(f"--hook '{name}'" for name in names)
    run(
        f"""set -e
        cat-records model --format binary -o binary-model
        cat-records prompts --format binary -o binary-prompts
        attn-dump model prompts {hooks} -o hooks""",
        folder,
    )
    stored = load(folder / "binary-model")[1]
    weights = {name for name in stored if not name.startswith(("files.", "optimizer."))}
    assert model.weights().keys() == weights
    prompts = prompts_in(folder / "binary-prompts")
    outputs, cache = model.run_with_cache(prompts, names)
    assert_same_cache(cache, hooks_in(folder / "hooks"), tolerance)
    assert distance(model(prompts), outputs) < tolerance
    assert torch.equal(outputs := model(prompts), model.run_with_cache(prompts)[0])
    if model.spec.readout.kind != "none":
        assert_scores_as_the_tools(folder, outputs, tolerance)
    return model, prompts
