"""A task of one's own as text: y = |w . x|. It needs only the standard library.

python3 ndjson_task.py | train --arch gpt2 --steps 2000 -o model.safetensors
"""

import json
import os
import random
import signal
import sys

DIM, POINTS = 3, 12

signal.signal(signal.SIGPIPE, lambda *_: os._exit(0))  # end without error when the reader leaves
rng = random.Random(int(sys.argv[1]) if len(sys.argv) > 1 else 0)
while True:
    w = [rng.gauss(0, 1) for _ in range(DIM)]
    x = [[rng.gauss(0, 1) for _ in range(DIM)] for _ in range(POINTS)]
    y = [abs(sum(a * b for a, b in zip(w, point, strict=True))) for point in x]
    print(json.dumps({"x": x, "y": y, "w": w}))
