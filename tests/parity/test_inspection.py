"""Hooks against PyTorch, and probes against scikit-learn."""

import numpy as np
from running import distance, load, run
from sklearn.linear_model import LogisticRegression, Ridge

import iclab

FITTED = 240  # of 300 prompts; the last fifth is held back


def states_and_rows(folder, task, arch, probe):
    rows = run(
        f"""set -e
        gen-task {task} | train --arch {arch} --layers 1 --width 8 --dtype f64 --steps 300 -o model
        gen-task --like model --count 300 -o prompts
        attn-dump model prompts --hook 'blocks.0.*' -o states
        probe model prompts --hook '*resid_post' --control=false --penalty 0.01 {probe}""",
        folder,
    )
    states, prompts = load(folder / "states")[1], load(folder / "prompts")[1]
    return states, prompts, {row["metric"]: row["value"] for row in rows}


def test_hooks_and_ridge_probe(tmp_path):
    task = "linear-regression --dim 2 --examples 5"
    states, prompts, ours = states_and_rows(tmp_path, task, "gpt2", "--tokens y --target w")
    w = load(tmp_path / "model")[1]
    cache = iclab.load(tmp_path / "model").run_with_cache(prompts)[1]
    for name in ("blocks.0.attn.hook_pattern", "blocks.0.attn.hook_z"):
        assert distance(states[name], cache[name]) < 1e-12

    x = states["blocks.0.hook_resid_post"][:, 1::2].flatten(0, 1).numpy()
    y = prompts["w"].double().repeat_interleave(5, 0).numpy()
    n = 5 * FITTED
    errors = (Ridge(0.01 * n).fit(x[:n], y[:n]).predict(x[n:]) - y[n:]) ** 2
    assert distance(ours["mse"], errors.mean()) < 1e-9
    assert distance(ours["relative_error"], errors.sum() / (y[n:] ** 2).sum()) < 1e-9

    rows = run("attn-dump model --singular-values '*.up.weight'", tmp_path)
    expected = np.linalg.svd(w["blocks.0.mlp.up.weight"], compute_uv=False)
    assert distance([row["value"] for row in rows], expected) < 1e-12


def test_logistic_probe(tmp_path):
    states, prompts, ours = states_and_rows(tmp_path, "histogram", "counting", "--target targets")
    x = states["blocks.0.hook_resid_post"].flatten(0, 1).numpy()
    y, n = prompts["targets"].flatten().numpy(), 10 * FITTED
    fit = LogisticRegression(C=1 / (0.01 * n), tol=1e-10, max_iter=10000).fit(x[:n], y[:n])
    assert abs(ours["accuracy"] - fit.score(x[n:], y[n:])) <= 1 / len(y[n:])  # one near tie
