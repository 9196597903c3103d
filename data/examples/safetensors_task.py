"""A task of one's own as binary blocks, which is much faster than text: y = w . x^2 / sqrt(3).

python3 safetensors_task.py | train --arch gpt2 --steps 2000 -o model.safetensors
"""

import os
import signal
import sys

import numpy as np
from safetensors.numpy import save

PROMPTS, POINTS, DIM = 1024, 12, 3

signal.signal(signal.SIGPIPE, lambda *_: os._exit(0))  # end without error when the reader leaves
rng = np.random.default_rng(int(sys.argv[1]) if len(sys.argv) > 1 else 0)
while True:
    w = rng.standard_normal((PROMPTS, DIM))
    x = rng.standard_normal((PROMPTS, POINTS, DIM))
    y = np.einsum("bnd,bd->bn", x**2, w) / np.sqrt(3)
    # safetensors writes a transposed view in the wrong order, so make each array contiguous.
    block = {name: np.ascontiguousarray(a) for name, a in {"x": x, "y": y, "w": w}.items()}
    sys.stdout.buffer.write(save(block))
