"""The baselines `logistic` and `svm` against scikit-learn."""

import json

import numpy as np
import pytest
from running import distance, load, run
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC

CLASSIFIERS = {
    "logistic": LogisticRegression(tol=1e-12, solver="newton-cholesky"),
    "logistic:penalty=0.05": LogisticRegression(C=20, tol=1e-12, solver="newton-cholesky"),
    "svm": SVC(tol=1e-9),
    "svm:kernel=linear,penalty=4": SVC(kernel="linear", C=0.25, tol=1e-9),
}


def predicted(folder, baseline):
    rows = run(f"eval-risk p --baseline {baseline} --per-prompt", folder)
    return np.array([row["prediction"] for row in rows])


# Chains repeat their inputs, with labels that disagree, which is the hard case for an SVM.
@pytest.mark.parametrize("baseline", CLASSIFIERS)
def test_scores_on_binary_chains(tmp_path, baseline):
    run("gen-task markov-chains --length 5 --examples 40 --count 60 -o p", tmp_path)
    prompts = {name: value.double().numpy() for name, value in load(tmp_path / "p")[1].items()}
    theirs = [
        1 / (1 + np.exp(-CLASSIFIERS[baseline].fit(x[:40], y[:40]).decision_function(x[40:])[0]))
        if len(set(y[:40])) == 2
        else y[0]
        for x, y in zip(prompts["x"], prompts["y"], strict=True)
    ]
    assert distance(predicted(tmp_path, baseline), theirs) < 1e-5


@pytest.mark.parametrize("declared", [True, False])
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("baseline", CLASSIFIERS)
def test_classes_of_noisy_points(tmp_path, baseline, classes, declared):
    random = np.random.default_rng(0)
    x = random.normal(size=(10, 70, 4))
    y = (x @ random.normal(size=(10, 4, classes)) + random.normal(size=(10, 70, classes))).argmax(2)
    fields = {"queries": 10} | ({"classes": classes} if declared else {})
    lines = [{"x": a.tolist(), "y": b.tolist()} | fields for a, b in zip(x, y, strict=True)]
    (tmp_path / "p").write_text("".join(json.dumps(line) + "\n" for line in lines))
    fit = OneVsRestClassifier(CLASSIFIERS[baseline])
    theirs = [fit.fit(a[:60], b[:60]).predict(a[60:]) for a, b in zip(x, y, strict=True)]
    assert np.array_equal(predicted(tmp_path, baseline).round(), np.ravel(theirs))
