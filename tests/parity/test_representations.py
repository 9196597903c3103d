"""The baselines of the representation tasks against NumPy and scikit-learn."""

import numpy as np
import pytest
from running import distance, load, run
from sklearn.linear_model import Ridge

PROMPTS, POINTS = 6, 9


def predictions(folder, task, baseline):
    rows = run(
        f"""gen-task {task} --dim 3 --features 4 --examples {POINTS - 1} --count {PROMPTS} |
        tee prompts | eval-risk --at all --per-prompt --baseline {baseline}""",
        folder,
    )
    arrays = {name: value.double().numpy() for name, value in load(folder / "prompts")[1].items()}
    ours = np.reshape([row["prediction"] for row in rows], (PROMPTS, POINTS, -1))
    return ours, arrays, arrays["y"].reshape(ours.shape)


def least_squares(x, y, query):
    return query @ np.linalg.pinv(x) @ y


def ridge(intercept):
    return lambda x, y, query: Ridge(0.3, fit_intercept=intercept).fit(x, y).predict(query)


@pytest.mark.parametrize("task", ["representation", "dynamics"])
@pytest.mark.parametrize(
    ("baseline", "inputs", "fit"),
    [
        ("feature-ols", "features", least_squares),
        ("feature-ridge:penalty=0.3", "features", ridge(False)),
        ("raw-ridge:penalty=0.3", "x", ridge(True)),
    ],
)
def test_sequential_baselines(tmp_path, task, baseline, inputs, fit):
    ours, arrays, y = predictions(tmp_path, f"{task} --leak 0.3", baseline)
    expected = np.zeros_like(ours)
    for i, x in enumerate(arrays[inputs]):
        for t in range(1, POINTS):
            expected[i, t] = fit(x[:t], y[i, :t], x[t : t + 1])
    assert distance(ours, expected) < 1e-8


@pytest.mark.parametrize("task", ["representation", "dynamics"])
def test_bayes_rule_of_a_mixture(tmp_path, task):
    ours, arrays, y = predictions(tmp_path, f"{task} --mixture 3 --noise 0.5 --scale 2", "bayes")
    f = arrays["all_features"].transpose(0, 2, 1, 3)
    factor = np.linalg.cholesky(4 * f @ f.swapaxes(-1, -2) + 0.25 * np.eye(POINTS))
    z = np.linalg.solve(factor, np.broadcast_to(y[:, None], (*f.shape[:3], y.shape[-1])))
    spread = np.diagonal(factor, axis1=-2, axis2=-1)[..., None]
    surprise = (z**2 / 2 + np.log(spread)).sum(-1, keepdims=True)
    weights = np.exp(surprise - surprise.cumsum(-2))
    expected = (weights * (y[:, None] - spread * z)).sum(1) / weights.sum(1)
    assert distance(ours, expected) < 1e-5  # the features are stored as float32
