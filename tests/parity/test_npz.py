"""Files as NumPy and PyTorch write them."""

import gzip
import io
import json
import subprocess

import numpy as np
import pytest
import torch
from safetensors.numpy import load

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(3000, 6, 3))
Y = RANDOM.normal(size=(3000, 6))


def run(*command, data):
    return subprocess.run(command, input=data, capture_output=True, check=False)


def saved(save, *objects, **arrays):
    file = io.BytesIO()
    save(file, *objects, **arrays)
    return file.getvalue()


class Pipe(io.BytesIO):
    """Without seeking, zipfile puts the sizes after the data."""

    def seek(self, *_):
        raise OSError


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("file_type", [io.BytesIO, Pipe])
@pytest.mark.parametrize("wrap", [bytes, gzip.compress])
def test_arrays_come_back(save, file_type, wrap):
    arrays = {
        "a": np.asfortranarray(X),
        "b": Y.astype(">f4"),
        "c": Y > 0,
        "d": np.arange(5, dtype="u2"),
        "e": np.zeros((0, 2)),
    }
    file = file_type()
    save(file, **arrays)
    result = run("cat-records", data=wrap(file.getvalue()))
    assert result.stderr == b""
    found = load(result.stdout)
    assert found.keys() == arrays.keys()
    for name, array in arrays.items():
        np.testing.assert_array_equal(found[name], array)


@pytest.mark.parametrize("queries", [2, [2], [2] * len(X)])
def test_prompts_are_scored(queries):
    result = run("eval-risk", "--baseline", "zero", data=saved(np.savez, X=X, Y=Y, queries=queries))
    row = json.loads(result.stdout)
    assert row["examples"] == 4
    assert row["value"] == pytest.approx(np.mean(Y[:, 4:] ** 2))


def test_a_long_directory_is_passed_over():
    arrays = {f"array{i}": np.arange(2) for i in range(2000)}
    assert load(run("cat-records", data=saved(np.savez, **arrays)).stdout).keys() == arrays.keys()


def flipped(data, at):
    return data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]


STORED = saved(np.savez, x=X, y=Y, weight=np.ones_like(Y))
REFUSALS = {
    "complex numbers": saved(np.savez, x=X * 1j),
    "Python objects": saved(np.savez, x=np.array([{}, 1])),
    "strings": saved(np.savez, x=X, y=Y, names=np.array(["a"])),
    "named fields": saved(np.savez, x=np.zeros(2, dtype=[("a", "f8")])),
    "dates": saved(np.savez, x=np.zeros(2, dtype="M8[ns]")),
    "torch.save": saved(lambda file: torch.save(torch.ones(2), file)),
    "differs between the prompts": saved(np.savez, x=X[:2], y=Y[:2], queries=[1, 2]),
    "'x.npy': the .npz file is cut or damaged": flipped(STORED, 1000),
    "'y.npy': the .npz file is cut": STORED[: X.nbytes + 1000],
    "other data follow": STORED + STORED,
    "cut": STORED[: STORED.index(b"weight.npy") - 30],
}


@pytest.mark.parametrize("words", REFUSALS)
def test_refusals_name_the_cause(words):
    result = run("cat-records", data=REFUSALS[words])
    assert (result.returncode, result.stdout) == (2, b"")
    assert words in result.stderr.decode()
