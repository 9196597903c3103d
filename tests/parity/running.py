"""Running the real tools, which must be on PATH, and reading what they write."""

import json
import subprocess

import numpy as np
from safetensors import safe_open


def run(command, folder):
    """The rows that a shell pipeline writes."""
    done = subprocess.run(["bash", "-c", command], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def load(path):
    """A record's fields and tensors, through the stock safetensors library."""
    with safe_open(path, "pt") as file:
        names = file.keys()
        return json.loads(file.metadata()["record"]), {n: file.get_tensor(n) for n in names}


def distance(ours, theirs):
    """The largest difference relative to max(1, |value|)."""
    ours, theirs = np.asarray(ours, float), np.asarray(theirs, float)
    assert ours.shape == theirs.shape
    return np.max(np.abs(ours - theirs) / np.maximum(1, np.abs(theirs)))
