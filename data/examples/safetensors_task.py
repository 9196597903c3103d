"""A task of one's own as binary blocks, which is much faster than text: y = w . x^2 / sqrt(3).

python3 safetensors_task.py | train --arch gpt2 --steps 2000 -o model.safetensors
"""

import json
import os
import signal
import sys

import numpy as np
from safetensors.numpy import save

PROMPTS, POINTS, DIM = 1024, 12, 3
# The fields of a block. This one lists the latents that have a value at each point.
FIELDS = {"record": json.dumps({"per_position": ["squares"]})}

signal.signal(signal.SIGPIPE, lambda *_: os._exit(0))  # end without error when the reader leaves
rng = np.random.default_rng(int(sys.argv[1]) if len(sys.argv) > 1 else 0)
while True:
    w = rng.standard_normal((PROMPTS, DIM))
    x = rng.standard_normal((PROMPTS, POINTS, DIM))
    squares = x**2
    y = np.einsum("bnd,bd->bn", squares, w) / np.sqrt(3)
    arrays = {"x": x, "y": y, "w": w, "squares": squares}
    # safetensors writes a transposed view in the wrong order, so make each array contiguous.
    block = {name: np.ascontiguousarray(a) for name, a in arrays.items()}
    sys.stdout.buffer.write(save(block, metadata=FIELDS))
