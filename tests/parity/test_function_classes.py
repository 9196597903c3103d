"""The function classes against NumPy, and their baselines against scikit-learn and PyTorch."""

import numpy as np
import pytest
import torch
from running import distance, load, run
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.linear_model import RidgeClassifier
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.tree import DecisionTreeRegressor


def drawn(folder, task, baseline="zero"):
    """The arrays of some prompts, and a baseline's predictions at their queries."""
    rows = run(f"gen-task {task} -o p && eval-risk p --baseline {baseline} --per-prompt", folder)
    arrays = {name: value.double().numpy() for name, value in load(folder / "p")[1].items()}
    return arrays, np.reshape([row["prediction"] for row in rows], (len(arrays["x"]), -1))


def matvec(matrices, vectors):
    return np.einsum("bij,bj->bi", matrices, vectors)


def leaves_reached(p):
    node = np.zeros(p["y"].shape, int)
    for _ in range(4):
        tested = np.take_along_axis(p["coordinates"], node, 1).astype(int)
        node = 2 * node + 1 + (np.take_along_axis(p["x"], tested[..., None], 2)[..., 0] > 0)
    return np.take_along_axis(p["leaves"], node - 15, 1)


LABELS = {
    "linear-classification": lambda p: matvec(p["x"], p["w"]) > 0,
    "quadratic-regression": lambda p: matvec(p["x"] ** 2, p["w"]) / np.sqrt(3),
    "relu-regression": lambda p: matvec(np.maximum(p["x"] @ p["W"], 0), p["a"]) * np.sqrt(0.02),
    "decision-tree": leaves_reached,
}


@pytest.mark.parametrize("task", LABELS)
def test_labels_follow_from_the_latents(tmp_path, task):
    prompts, _ = drawn(tmp_path, f"{task} --count 20")
    assert distance(prompts["y"], LABELS[task](prompts)) < 1e-5


# scikit-learn breaks ties between coordinates at random, so deep trees get one coordinate.
@pytest.mark.parametrize(
    ("task", "baseline", "fit"),
    [
        ("relu-regression", "knn", KNeighborsRegressor(3)),
        ("linear-classification", "knn", KNeighborsClassifier(3)),
        ("linear-classification", "ridge:lambda=0.1", RidgeClassifier(8, fit_intercept=False)),
        ("linear-regression", "tree:depth=2", DecisionTreeRegressor(max_depth=2)),
        ("decision-tree --noise 1 --dim 1", "tree:depth=5", DecisionTreeRegressor(max_depth=5)),
        (
            "linear-regression",
            "boosted-trees:steps=8,depth=1,penalty=0",
            GradientBoostingRegressor(n_estimators=8, max_depth=1, learning_rate=0.3),
        ),
    ],
)
def test_scikit_learn_agrees(tmp_path, task, baseline, fit):
    prompts, ours = drawn(tmp_path, f"{task} --examples 80 --queries 5 --count 20", baseline)
    pairs = zip(prompts["x"], prompts["y"], strict=True)
    assert distance(ours, [fit.fit(x[:80], y[:80]).predict(x[80:]) for x, y in pairs]) < 1e-9


def test_least_squares_in_a_subspace_is_numpys_at_float32_precision(tmp_path):
    task = "linear-regression --dim 10 --shift subspace --noise 1 --examples 8 --count 200"
    prompts, ours = drawn(tmp_path, task, "ols")
    w = matvec(np.linalg.pinv(prompts["x"][:, :8], rtol=1e-6), prompts["y"][:, :8])
    assert distance(ours, matvec(prompts["x"][:, 8:], w)) < 1e-5


def philox_uniforms(count, purpose):
    """The first words of our stream 0 under seed 0, from the definition of Philox4x32-10."""
    words = []
    for block in range((count + 3) // 4):
        c, key = [block, purpose, 0, 0], [0, 0]
        for _ in range(10):
            p, q = 0xD2511F53 * c[0], 0xCD9E8D57 * c[2]
            c = [q >> 32 ^ c[1] ^ key[0], q % 2**32, p >> 32 ^ c[3] ^ key[1], p % 2**32]
            key = [(key[0] + 0x9E3779B9) % 2**32, (key[1] + 0xBB67AE85) % 2**32]
        words += c
    return (torch.tensor(words[:count], dtype=torch.float64) + 0.5) / 2**32


def test_the_network_baseline_takes_pytorchs_steps(tmp_path):
    prompts, ours = drawn(tmp_path, "relu-regression --queries 5 --count 1", "relu-net")
    x, y = torch.tensor(prompts["x"][0]), torch.tensor(prompts["y"][0])
    start = (2 * philox_uniforms(701, purpose=7) - 1).split([500, 100, 100, 1])
    fan_ins = [5, 5, 100, 100]
    w, b, a, c = ((s / n**0.5).requires_grad_() for s, n in zip(start, fan_ins, strict=True))

    def net(inputs):
        return torch.relu(inputs @ w.view(5, 100) + b) @ a + c

    adam = torch.optim.Adam([w, b, a, c], lr=5e-3)
    for _ in range(100):
        adam.zero_grad()
        torch.nn.functional.mse_loss(net(x[:40]), y[:40]).backward()
        adam.step()
    assert distance(ours[0], net(x[40:]).detach()) < 1e-9
