"""eval-risk --predictions against NumPy's own figures, in each form of file that users have."""

import gzip
import json
import subprocess

import numpy as np
import pandas as pd
import pytest
from running import run
from safetensors.numpy import save, save_file
from scipy.special import log_softmax, softmax

B, N, D, C = 60, 6, 3, 4


def lines(path, objects):
    path.write_text("".join(json.dumps(o) + "\n" for o in objects))


def risks(folder, arguments, metric):
    rows = run(f"eval-risk {arguments}", folder)
    return [r for r in rows if r["method"] == "model" and r["metric"] == metric]


def assert_scores(rows, scores):
    """`scores` is [prompts, rows]."""
    scores = np.asarray(scores, float).reshape(len(scores), -1)
    np.testing.assert_allclose([r["value"] for r in rows], scores.mean(0), rtol=1e-10)
    errors = scores.std(0, ddof=1) / np.sqrt(len(scores))
    np.testing.assert_allclose([r["se"] for r in rows], errors, rtol=1e-10)
    assert {r["prompts"] for r in rows} == {len(scores)}


def refusal(folder, arguments):
    command = ["bash", "-c", f"eval-risk {arguments}"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1), done.stderr
    return done.stderr


@pytest.fixture
def regression(tmp_path):
    rng = np.random.default_rng(0)
    x, y, p = rng.normal(size=(B, N, D)), rng.normal(size=(B, N)), rng.normal(size=(B, N))
    np.savez(tmp_path / "prompts.npz", x=x, y=y)
    return x, y, p


def long_table(p, y):
    prompt, position = np.indices(p.shape).reshape(2, -1)
    return pd.DataFrame(
        {"prompt": prompt, "position": position, "y": y.ravel(), "prediction": p.ravel()}
    )


def save_array(path, array):
    with open(path, "wb") as file:
        np.save(file, array)


def save_arrays(path, **arrays):
    with open(path, "wb") as file:
        np.savez_compressed(file, **arrays)


WRITERS = {
    "npy": lambda f, x, y, p: save_array(f, p),
    "npy with an axis of 1": lambda f, x, y, p: save_array(f, p[..., None]),
    "npy by columns": lambda f, x, y, p: save_array(f, np.asfortranarray(p.astype(">f8"))),
    "npz": lambda f, x, y, p: save_arrays(f, anything=p),
    "npz with inputs": lambda f, x, y, p: save_arrays(f, X=x.astype("f2"), y=y, y_pred=p, seed=1),
    "safetensors": lambda f, x, y, p: save_file({"predictions": p, "prompt": np.arange(B)}, f),
    "records": lambda f, x, y, p: f.write_bytes(save({"p": p[:7]}) + save({"p": p[7:]})),
    "ndjson": lambda f, x, y, p: lines(f, ({"prediction": row} for row in p.tolist())),
    "lists": lambda f, x, y, p: lines(f, p.tolist()),
    "prompts with predictions": lambda f, x, y, p: lines(
        f, ({"x": x[i].tolist(), "prediction": p[i].tolist(), "prompt": i} for i in range(B))
    ),
    "savetxt": lambda f, x, y, p: np.savetxt(f, p),
    "savetxt with commas": lambda f, x, y, p: np.savetxt(f, p, delimiter=","),
    "pandas": lambda f, x, y, p: pd.DataFrame(p).to_csv(f),
    "pandas without an index": lambda f, x, y, p: pd.DataFrame(p).to_csv(f, index=False),
    "columns in another order": lambda f, x, y, p: (
        pd.DataFrame(p).add_prefix("p").iloc[:, ::-1].to_csv(f)
    ),
    "long": lambda f, x, y, p: long_table(p, y).to_csv(f),
    "long German": lambda f, x, y, p: long_table(p, y).to_csv(f, sep=";", decimal=","),
    "long UTF-16": lambda f, x, y, p: long_table(p, y).to_csv(f, sep="\t", encoding="utf-16"),
}


@pytest.mark.parametrize("form", WRITERS)
def test_every_form_gives_numpys_risks(tmp_path, regression, form):
    x, y, p = regression
    WRITERS[form](tmp_path / "mine", x, y, p)
    rows = risks(tmp_path, "prompts.npz --predictions mine", "mse")
    assert [(r["examples"], r["model"]) for r in rows] == [(n, {"name": "mine"}) for n in range(N)]
    assert_scores(rows, (p - y) ** 2)
    (tmp_path / "mine.gz").write_bytes(gzip.compress((tmp_path / "mine").read_bytes()))
    piped = risks(tmp_path, "prompts.npz --at queries --predictions <(cat mine.gz)", "mse")
    assert_scores(piped, (p - y)[:, -1] ** 2)


def test_queries_beside_baselines_on_the_same_prompts(tmp_path, regression):
    x, y, p = regression
    ols = np.array([np.linalg.lstsq(x[i, :-1], y[i, :-1])[0] @ x[i, -1] for i in range(B)])
    np.save(tmp_path / "ols.npy", ols)
    pd.Series(p[:, -1]).to_csv(tmp_path / "other.csv", index=False)
    both = "prompts.npz --predictions ols.npy --predictions noise=other.csv"
    rows = run(f"eval-risk {both} --baseline ols --distance-to ols", tmp_path)
    value = {(r.get("model", {}).get("name"), r["metric"]): r["value"] for r in rows}
    assert value["ols", "mse"] == pytest.approx(value[None, "mse"], rel=1e-9)
    assert value["ols", "squared_distance"] < 1e-18
    assert value["noise", "squared_distance"] == pytest.approx(np.mean((p[:, -1] - ols) ** 2))
    # The first fifth tunes ridge.
    tuned = risks(tmp_path, f"{both} --baseline ridge", "mse")
    assert_scores(tuned, (np.stack([ols, p[:, -1]], 1) - y[:, -1:])[B // 5 :] ** 2)
    assert_scores(risks(tmp_path, f"{both} --count 9", "mse")[:1], (ols - y[:, -1])[:9] ** 2)


def test_interleaved_tasks_of_ragged_prompts_under_two_conditions(tmp_path, regression):
    x, y, p = regression
    task, tau = np.arange(B) % 2, np.arange(B) % 3
    own = [
        {"x": x[i, task[i] :].tolist(), "y": y[i, task[i] :].tolist(), "task": f"t{task[i]}"}
        | {"tau": int(tau[i])}
        for i in range(B)
    ]
    lines(tmp_path / "own", own)
    lines(tmp_path / "mine", ({"prompt": i, "prediction": p[i, -1]} for i in range(B)))
    rows = risks(tmp_path, "own --predictions - --where tau=0 --where tau=2 <mine", "mse")
    assert len(rows) == 4
    for row in rows:
        chosen = (task == int(row["task"]["name"][1])) & (tau == int(row["where"][-1]))
        assert_scores([row], (p - y)[chosen, -1] ** 2)


def test_several_queries_with_vector_labels(tmp_path):
    rng = np.random.default_rng(1)
    y, p = rng.normal(size=(B, N, 3)), rng.normal(size=(B, 2, 3))
    np.savez(tmp_path / "prompts.npz", x=rng.normal(size=(B, N, D)), y=y, queries=2)
    np.save(tmp_path / "p.npy", p)
    again = "<(eval-risk prompts.npz --predictions p.npy --per-prompt)"
    for file in ("p.npy", again):
        rows = risks(tmp_path, f"prompts.npz --predictions {file}", "mse")
        assert_scores(rows, ((p - y[:, -2:]) ** 2).mean((1, 2)))
    np.save(tmp_path / "p.npy", p.transpose(0, 2, 1))
    assert "[2, 3] for the queries" in refusal(tmp_path, "prompts.npz --predictions p.npy")


@pytest.mark.parametrize("prompts", ["vectors", "query", "tokens", "label"])
def test_classes_logits_and_probabilities(tmp_path, prompts):
    rng = np.random.default_rng(2)
    y, logits = rng.integers(C, size=(B, N)), rng.normal(size=(B, N, C))
    losses = -np.take_along_axis(log_softmax(logits, -1), y[..., None], -1)[..., 0]
    scores = np.stack([logits.argmax(-1) == y, losses])
    tokens = rng.integers(C, size=(B, N))
    if prompts == "tokens":
        y[:, :2], logits[:, :2] = -1, np.nan
        np.savez(tmp_path / "prompts.npz", tokens=tokens, targets=y)
        scores = scores[..., 2:].mean(-1)
    elif prompts == "label":
        np.savez(tmp_path / "prompts.npz", tokens=tokens, label=y[:, -1])
    else:
        np.savez(tmp_path / "prompts.npz", x=rng.normal(size=(B, N, D)), y=y, classes=C)
    if prompts in ("query", "label"):
        logits, scores = logits[:, -1], scores[..., -1]
    given = "prompts.npz --predictions p"
    for write in (
        lambda f: save_array(f, logits),
        lambda f: save_array(f, softmax(logits, -1)),
        lambda f: save_arrays(f, logits=logits, prediction=np.zeros(B)),
        lambda f: save_arrays(f, probabilities=softmax(logits, -1)),
    ):
        write(tmp_path / "p")
        assert_scores(risks(tmp_path, given, "accuracy"), scores[0])
        assert_scores(risks(tmp_path, given, "cross_entropy"), scores[1])
    save_array(tmp_path / "p", logits.argmax(-1))
    assert_scores(risks(tmp_path, given, "accuracy"), scores[0])
    assert risks(tmp_path, given, "cross_entropy") == []
    save_arrays(tmp_path / "p", probabilities=logits)
    assert "do not sum to 1" in refusal(tmp_path, given)
    save_arrays(tmp_path / "p", logits=logits[..., :-1])
    assert "classes" in refusal(tmp_path, given)


def with_value(p, value):
    p = p.copy()
    p[41, 3] = value
    return p


MISMATCHES = {
    "ends after the predictions for 59 prompts": lambda f, x, y, p: save_array(f, p[1:]),
    "go on after the last of the 60": lambda f, x, y, p: save_array(f, np.vstack([p, p])),
    "has the shape [5], but its prompt needs [1]": lambda f, x, y, p: save_array(f, p[:, 1:]),
    "has the shape [60]": lambda f, x, y, p: save_array(f, p.T),
    "prompt 41: the prediction at position 3 is NaN": lambda f, x, y, p: save_array(
        f, with_value(p, np.nan)
    ),
    "line 43, for prompt 41: the prediction at position 3 is NaN": lambda f, x, y, p: pd.DataFrame(
        with_value(p, np.nan)
    ).to_csv(f),
    "is infinite": lambda f, x, y, p: np.savetxt(f, with_value(p, -np.inf)),
    "its 'x' differs": lambda f, x, y, p: save_arrays(f, x=x[::-1], prediction=p[::-1]),
    "its 'y' differs": lambda f, x, y, p: long_table(p[::-1], y[::-1]).to_csv(f),
    "is for prompt 1 where prompt 0 is due": lambda f, x, y, p: save_arrays(
        f, prediction=p, prompt=np.arange(B) + 1
    ),
    "no prediction at position 1": lambda f, x, y, p: long_table(p, y).drop(index=7).to_csv(f),
    "sort the rows": lambda f, x, y, p: long_table(p, y)[::-1].to_csv(f),
    "has no 'prediction'": lambda f, x, y, p: save_arrays(f, x=x, y=y),
    "has no predictions": lambda f, x, y, p: f.write_text(""),
}


@pytest.mark.parametrize("words", MISMATCHES)
def test_mismatches_are_refused(tmp_path, regression, words):
    MISMATCHES[words](tmp_path / "mine", *regression)
    assert words in refusal(tmp_path, "prompts.npz --predictions mine")


@pytest.mark.parametrize("form", ["npy", "npz", "savetxt", "ndjson"])
def test_memory_stays_flat(tmp_path, form):
    """The longer run has 16 MB more of predictions, and CSV is cut into many pieces."""
    peaks = []
    for count in (2000, 12000):
        p = np.full((count, 200), 0.5)
        if form == "savetxt":
            np.savetxt(tmp_path / "mine", p, fmt="%.5f")
        else:
            WRITERS[form](tmp_path / "mine", None, None, p)
        [row, peak] = run(
            f"gen-task linear-regression --dim 1 --examples 199 --count {count} | "
            "command time -f %M -o peak eval-risk --predictions mine --at queries -o risks; "
            "head -n 1 risks; cat peak",
            tmp_path,
        )
        assert row["prompts"] == count
        peaks.append(peak)
    assert peaks[1] - peaks[0] < 4000  # KiB
