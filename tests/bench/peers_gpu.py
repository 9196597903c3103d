#!/usr/bin/env python3
"""Time one Adam training step of a benchmark workload on a GPU, in PyTorch or JAX.

Usage: peers_gpu.py WORKLOAD PEER [--math fp32|tf32|bf16] [--models N]
Prints one JSON line. Data is on the device beforehand and compiling is left out, which favours
the peers. Several may run at once: they compile side by side and take turns to be timed.
"""

from __future__ import annotations

import argparse
import fcntl
import json
import os
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from peers import BATCHES, LEARNING_RATE, WORKLOADS, Array, Gpt2, Ops, Params, Workload

WORKLOADS["gpt2-long"] = Gpt2(layers=12, heads=8, width=256, dim=20, points=101)
Data = list[tuple[Array, ...]]


@contextmanager
def gpu_turn(mode: int) -> Iterator[None]:
    with open(Path(tempfile.gettempdir()) / "peers-gpu.lock", "w") as lock:
        fcntl.flock(lock, mode)
        yield


def torch_steps(work: Workload, start: Params, data: Data, args: Any) -> Callable[[], float]:
    import torch
    from torch.nn import functional as nn

    torch.backends.cuda.matmul.allow_tf32 = args.math != "fp32"
    ops = Ops(
        softmax=lambda x: x.softmax(-1),
        relu=nn.relu,
        gelu=lambda x: nn.gelu(x, approximate="tanh"),
        silu=nn.silu,
        layer_norm=lambda x, gain, bias: nn.layer_norm(x, gain.shape, gain, bias),
        rms_norm=lambda x, gain: nn.rms_norm(x, gain.shape, gain, 1e-5),
        split=lambda x, parts: x.chunk(parts, -1),
        join=lambda parts: torch.cat(parts, -1),
        causal_attention=lambda q, k, v: nn.scaled_dot_product_attention(q, k, v, is_causal=True),
        cross_entropy=lambda logits, y: nn.cross_entropy(logits.flatten(0, 1), y.flatten()),
        embed=lambda table, tokens: nn.embedding(tokens, table),
    )
    graphed = args.peer == "torch-graph"
    params = {name: torch.tensor(w, device="cuda", requires_grad=True) for name, w in start.items()}
    batches = [[torch.tensor(part).cuda() for part in batch] for batch in data]
    adam = torch.optim.Adam(params.values(), lr=LEARNING_RATE, fused=True, capturable=graphed)
    loss_of = torch.compile(work.loss) if graphed else work.loss

    def steps() -> Array:
        for batch in batches:
            adam.zero_grad()
            with torch.autocast("cuda", torch.bfloat16, args.math == "bf16", cache_enabled=False):
                loss = loss_of(ops, params, *batch)
            loss.backward()
            adam.step()
        return loss.detach()

    if not graphed:
        return lambda: float(steps())
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        steps()
    with torch.cuda.graph(graph, stream=stream):
        last_loss = steps()

    def replay() -> float:
        graph.replay()
        return float(last_loss)

    return replay


def jax_steps(work: Workload, start: Params, data: Data, args: Any) -> Callable[[], float]:
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    os.environ["JAX_PLATFORMS"] = "cuda"
    import jax
    import optax
    from jax import numpy as jnp

    precision = {"fp32": "highest", "tf32": "tensorfloat32", "bf16": "BF16_BF16_F32"}[args.math]
    jax.config.update("jax_default_matmul_precision", precision)

    def causal_attention(q: Array, k: Array, v: Array) -> Array:
        scores = q @ k.swapaxes(-1, -2) / q.shape[-1] ** 0.5
        return jax.nn.softmax(jnp.where(jnp.tri(q.shape[-2], dtype=bool), scores, -1e30)) @ v

    ops = Ops(
        softmax=jax.nn.softmax,
        relu=jax.nn.relu,
        gelu=jax.nn.gelu,
        silu=jax.nn.silu,
        layer_norm=lambda x, gain, bias: jax.nn.standardize(x) * gain + bias,
        rms_norm=lambda x, gain: x * jax.lax.rsqrt((x * x).mean(-1, keepdims=True) + 1e-5) * gain,
        split=lambda x, parts: jnp.split(x, parts, -1),
        join=lambda parts: jnp.concatenate(parts, -1),
        causal_attention=causal_attention,
        cross_entropy=lambda z, y: optax.softmax_cross_entropy_with_integer_labels(z, y).mean(),
        embed=lambda table, tokens: table[tokens],
    )
    adam = optax.adam(LEARNING_RATE)

    def step(state: Any, batch: Any) -> tuple[Any, Array]:
        params, moments = state
        loss, grads = jax.value_and_grad(lambda w: work.loss(ops, w, *batch))(params)
        updates, moments = adam.update(grads, moments)
        return (optax.apply_updates(params, updates), moments), loss

    def steps(state: Any, batches: Any) -> tuple[Any, Array]:
        return jax.lax.scan(step, state, batches)

    state, stacked = (start, adam.init(start)), tuple(jnp.stack(part) for part in zip(*data))
    if args.models > 1:
        state, stacked = jax.tree.map(lambda x: jnp.stack([x] * args.models), (state, stacked))
    scan = jax.jit(jax.vmap(steps) if args.models > 1 else steps, donate_argnums=0)

    def run() -> float:
        nonlocal state
        state, losses = scan(state, stacked)
        return float(np.asarray(losses).flat[-1])

    return run


PEERS = {"torch": torch_steps, "torch-graph": torch_steps, "jax-scan": jax_steps}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", choices=WORKLOADS)
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("--math", choices=("fp32", "tf32", "bf16"), default="tf32")
    parser.add_argument("--models", type=int, default=1, help="trained at once by vmap (JAX only)")
    parser.add_argument("--seconds", type=float, default=1)
    args = parser.parse_args()
    if args.models > 1 and args.peer != "jax-scan":
        parser.error("--models needs jax-scan")

    work, rng = WORKLOADS[args.workload], np.random.default_rng(0)
    start = {name: 0.02 * rng.standard_normal(shape, "float32") + name.endswith(".gain")
             for name, shape in work.shapes().items()}
    data = [work.data(rng) for _ in range(BATCHES)]
    with gpu_turn(fcntl.LOCK_SH):
        run = PEERS[args.peer](work, start, data, args)
        warm_loss = run()
    times: list[float] = []
    with gpu_turn(fcntl.LOCK_EX):
        while len(times) < 3 or sum(times) < args.seconds:
            began = time.perf_counter()
            run()
            times.append(time.perf_counter() - began)
    per_step = 1e3 * statistics.median(times) / BATCHES / args.models
    loss = {f"loss_at_step_{16 if args.peer == 'torch-graph' else 8}": round(warm_loss, 4)}
    print(json.dumps({**vars(args), "ms_per_step": round(per_step, 5), **loss}))


if __name__ == "__main__":
    main()
