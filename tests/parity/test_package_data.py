"""The Python package's rows, prompts, inputs and scores, against the tools and other readers."""

import functools
import io
import itertools
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
import torch
from running import run
from torch.utils.data import DataLoader

import iclab
from iclab.records import RecordError, read_records, write_record

TASK = "gen-task linear-regression --dim 3 --examples 6 --queries 2 --noise 0.1"
TOKENS = "gen-task markov-tokens --length 8"


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@functools.cache
def as_text(pipeline, name):
    return np.array([prompt[name] for prompt in run(f"{pipeline} --format ndjson", ".")])


def joined(batches, name):
    return np.concatenate([batch[name] for batch in batches])


def test_records_are_safetensors_files():
    grid = np.arange(6).reshape(2, 3)
    arrays = {t: grid.astype(t) for t in ("f2", "f4", ">f8", "i1", "i8", "u2", "u4", "bool")}
    arrays |= {"turned": grid.T, "none": np.zeros((0, 3)), "one": np.array(2.5)}
    ours = io.BytesIO()
    write_record(ours, iclab.Record({"kind": "tensors"}, arrays))
    theirs = safetensors.numpy.load(ours.getvalue())
    stream = b"{}\n" + safetensors.numpy.save(theirs) + b'\n{"a":1}'
    empty, again, row = read_records(io.BytesIO(stream))
    assert (empty.fields, row.fields) == ({}, {"a": 1})
    for name, array in arrays.items():
        np.testing.assert_array_equal(theirs[name], array)
        np.testing.assert_array_equal(again.tensors[name], theirs[name], strict=True)
    for end in (5, 8, 30, -1):
        with pytest.raises(RecordError):
            list(read_records(io.BytesIO(ours.getvalue()[:end])))


def test_rows_have_dotted_columns_and_keep_their_values():
    pipeline = f"{TASK} | train --arch lsa --steps 5 --name 12e3 | eval-risk --held-out --count 9"
    rows, expected = iclab.rows(pipeline), run(pipeline, ".")
    assert list(rows.value) == [row["value"] for row in expected]
    assert set(rows["model.name"]) == {"12e3"} and set(rows["task.dim"]) == {3}
    for form in ("jq .", "jq -s .", "gzip"):
        pd.testing.assert_frame_equal(iclab.rows(f"{pipeline} | {form}"), rows)
    assert iclab.rows("true").empty
    assert list(iclab.rows("jq -nc '{ids: [1, 2]}'").ids) == [[1, 2]]
    with pytest.raises(ValueError, match="never end"):
        iclab.run(f"timeout 1 {TASK}")
    with pytest.raises(RecordError, match="iclab.prompts"):
        iclab.rows(TASK)
    with pytest.raises(RecordError, match="iclab.rows"):
        next(iclab.prompts(pipeline))
    with pytest.raises(RecordError, match="no prompts"):
        list(iclab.prompts(f"{TASK} --count 1 -o prompts"))


@pytest.mark.parametrize(
    "form, batch", [("", None), ("", 7), ("", 2500), ("--format ndjson", 7), ("| gzip", 7)]
)
def test_prompts_are_those_that_the_tool_writes(form, batch):
    pipeline = f"{TASK} --count 3000"
    batches = list(iclab.prompts(f"{pipeline} {form}", batch))
    np.testing.assert_array_equal(joined(batches, "x"), as_text(pipeline, "x"))
    assert batches[-1].fields["queries"] == 2
    if batch:
        assert [b.count for b in batches] == [batch] * (3000 // batch) + [3000 % batch]


def test_a_batch_holds_one_task_and_a_failure_is_not_an_end():
    pipeline = f"{TASK} --count 5; {TASK} --count 5 --noise 1; gen-task nothing"
    batches = iclab.prompts(pipeline, 4)
    assert [next(batches).count for _ in range(3)] == [4, 1, 4]
    with pytest.raises(iclab.PipelineError, match="unknown task"):
        next(batches)
    with pytest.raises(iclab.PipelineError, match="exited with code 7"):
        list(iclab.prompts(f"{TASK} --count 5 --format ndjson; exit 7"))


def test_memory_stays_flat_in_both_directions():
    code = """
import iclab, re
def peak():
    return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
for count in (10000, 100000):
    source = iclab.prompts(f"gen-task linear-regression --dim 20 --count {count}", 64)
    assert sum(batch.count for batch in iclab.prompts("cat", 100, input=source)) == count
    print(peak())
"""
    package = Path(iclab.__file__).parents[1]
    short, long = map(
        int, subprocess.check_output([sys.executable, "-c", code], cwd=package).split()
    )
    assert long - short < 8000  # kB, of the 170,000 that passed through


@pytest.mark.parametrize("workers", [0, 2])
def test_a_dataset_gives_each_prompt_once(workers):
    pipeline = f"{TOKENS} --count 100"
    expected = as_text(pipeline, "tokens")
    whole = DataLoader(iclab.PromptDataset(pipeline, 16), batch_size=None, num_workers=workers)
    for _ in range(2):
        tokens = joined(whole, "tokens")
        np.testing.assert_array_equal(tokens, expected, strict=True)
    stacked = DataLoader(iclab.PromptDataset(pipeline), batch_size=10, num_workers=workers)
    assert sorted(joined(stacked, "tokens").tolist()) == sorted(expected.tolist())


def test_workers_that_outlive_their_data_do_not_hold_the_input_open():
    dataset = iclab.PromptDataset(f"{TOKENS} --count 100", 16)
    loader = DataLoader(dataset, batch_size=None, num_workers=1, persistent_workers=True)
    assert set(iclab.rows("timeout 60 eval-risk --baseline bigram", input=loader).prompts) == {100}


def test_every_kind_of_input_gives_the_same_risk():
    rng = np.random.default_rng(0)
    x, y = rng.standard_normal((40, 6, 3)), rng.standard_normal((40, 6))
    expected = np.mean((y[:, :4].mean(1, keepdims=True) - y[:, 4:]) ** 2)
    singles = [{"x": a, "y": b, "queries": np.int64(2)} for a, b in zip(x, y, strict=True)]
    for data in (
        {"x": x, "y": y, "queries": 2},
        {"X": np.asfortranarray(x), "Y": y.astype(">f8"), "queries": 2},
        {"x": x.tolist(), "y": y.tolist(), "queries": 2},
        {"x": torch.tensor(x, requires_grad=True), "y": torch.tensor(y), "queries": 2},
        ({"x": x[i : i + 8], "y": y[i : i + 8], "queries": 2} for i in range(0, 40, 8)),
        singles,
        json.dumps(singles, default=lambda array: array.tolist()),
    ):
        (row,) = iclab.rows("eval-risk --baseline mean", input=data).itertuples()
        assert row.prompts == 40 and row.value == pytest.approx(expected, rel=1e-6)


def test_prompts_that_are_fed_back_train_the_same_weights():
    train = "train --arch lsa --steps 30"
    (direct,) = iclab.read(f"{TASK} | {train}")
    (fed,) = iclab.read(train, input=(block | {} for block in iclab.prompts(TASK, 50)))
    np.testing.assert_equal(fed.tensors, direct.tensors)
    assert len(iclab.rows("eval-risk --held-out --count 9", input=fed)) == 2


def test_a_failed_generator_gives_no_result():
    def failing():
        yield from itertools.islice(iclab.prompts(TASK), 20)
        raise KeyError("mine")

    with pytest.raises(KeyError, match="mine"):
        iclab.run("eval-risk --baseline zero -o risks", input=failing())
    assert list(Path().iterdir()) == []


@pytest.mark.parametrize(
    "data, error, words",
    [
        ({"tokens": [[1, 2], [3]], "label": [0, 1]}, ValueError, "'tokens' is ragged"),
        ({"x": np.ones((2, 3, 1), complex), "y": np.ones((2, 3))}, TypeError, "'x' holds complex"),
        ({"x": np.ones((2, 3, 1)), "y": np.ones((2, 4))}, iclab.PipelineError, "'y' has the shape"),
        (Path("prompts"), TypeError, "not PosixPath"),
    ],
)
def test_bad_inputs_are_named(data, error, words):
    with pytest.raises(error, match=words):
        iclab.run("eval-risk --baseline zero", input=data)


def test_a_function_gets_the_rows_of_the_baseline_that_it_computes():
    def least_squares(prompts):
        x, y = prompts["x"].astype(float), prompts["y"].astype(float)
        return x[:, 6:] @ np.linalg.pinv(x[:, :6]) @ y[:, :6, None]

    rows = iclab.score(least_squares, TASK, "--baseline ols --baseline ridge")
    mine, ols = rows[rows["model.name"] == "least_squares"], rows[rows.method == "ols"]
    assert list(mine.metric) == ["mse", "excess"] and set(mine.prompts) == {4096}
    np.testing.assert_allclose(mine[["value", "se"]], ols[["value", "se"]], rtol=1e-5)
    alone = iclab.rows(f"{TASK} | eval-risk --baseline ols --baseline ridge")
    beside = rows[rows.method != "model"].reset_index(drop=True)[alone.columns]
    pd.testing.assert_frame_equal(beside, alone, check_dtype=False, rtol=1e-12)


@pytest.mark.parametrize("task", [TASK, TOKENS])
def test_a_loaded_model_scores_as_its_file_does(task):
    iclab.run(f"{task} | train --arch gpt2 --layers 1 --width 16 --steps 5 -o model")
    rows = iclab.score(
        iclab.load("model"), f"{task} --split test", "model", name="lr=0.1", count=99
    )
    function, file = rows[rows["model.name"] == "lr=0.1"], rows[rows["model.name"] != "lr=0.1"]
    assert list(function.metric) == list(file.metric) and set(rows.prompts) == {99}
    np.testing.assert_allclose(function.value, file.value, rtol=1e-5)


def test_only_an_oracle_sees_the_answers():
    def cheat(prompts):
        assert ("w" in prompts) == ("y_clean" in prompts) == oracle
        return prompts["y"][:, -2:]

    for oracle in (False, True):
        rows = iclab.score(cheat, TASK, "--baseline zero", count=50, oracle=oracle)
        mine, zero = rows[rows.metric == "mse"].value
        assert mine == (0 if oracle else zero)


def test_wrong_predictions_are_refused():
    with pytest.raises(ValueError, match=r"the shape \[255, 8\] for a batch of 256"):
        iclab.score(lambda prompts: prompts["y"][1:], TASK)
    with pytest.raises(iclab.PipelineError, match="shape"):
        iclab.score(lambda prompts: prompts["y"][:, :3], TASK)
    with pytest.raises(iclab.PipelineError, match="unknown task"):
        iclab.score(lambda prompts: prompts["y"], "gen-task nothing")
