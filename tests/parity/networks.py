"""The four presets in PyTorch, from their equations. Each returns predictions and labels."""

import math

import torch
from torch.nn import functional as nn


def dense(w, name, x):
    return nn.linear(x, w[f"{name}.weight"], w.get(f"{name}.bias"))


def norm(w, name, x):
    return nn.layer_norm(x, x.shape[-1:], w[f"{name}.gain"], w[f"{name}.bias"])


def mlp(w, name, x, activation):
    return dense(w, f"{name}.down", activation(dense(w, f"{name}.up", x)))


def split_heads(x, heads):
    return x.unflatten(-1, (heads, -1)).transpose(1, 2)


def join_heads(x):
    return x.transpose(1, 2).flatten(2)


def stacked(batch, queries):
    y = batch["y"].clone()
    y[:, -queries:] = 0
    return torch.cat([batch["x"], y[..., None]], -1), y.shape[1] - queries


def causal(w, name, x, heads):
    q, k, v = (split_heads(dense(w, f"{name}.{p}", x), heads) for p in "qkv")
    return join_heads(nn.scaled_dot_product_attention(q, k, v, is_causal=True))


def gpt2(w, batch, layers, heads, post_norm=False, tied=False, label_token="padded", attend=causal):
    def sublayer(x, name, f):
        return norm(w, name, x + f(x)) if post_norm else x + f(norm(w, name, x))

    def block(x, b):
        def attention(u):
            return dense(w, f"{b}.attn.o", attend(w, f"{b}.attn", u, heads))

        def feed_forward(u):
            return mlp(w, f"{b}.mlp", u, lambda h: nn.gelu(h, approximate="tanh"))

        return sublayer(sublayer(x, f"{b}.attn_norm", attention), f"{b}.mlp_norm", feed_forward)

    if "tokens" in batch:
        x = w["embed.weight"][batch["tokens"]]
    elif label_token is None:
        x = dense(w, "embed", batch["x"])
    else:
        inputs, y = batch["x"], batch["y"][..., None]
        if label_token == "padded":
            labels = nn.pad(y, (0, inputs.shape[-1] - 1))
        else:
            labels = torch.cat([inputs * (label_token == "with-input"), y], -1)
            inputs = nn.pad(inputs, (0, 1))
        x = dense(w, "embed", torch.stack([inputs, labels], 2).flatten(1, 2))
    x = x + w["positions.weight"]
    for i in range(layers):
        x = block(x, f"blocks.{0 if tied else i}")
    out = dense(w, "readout", x if post_norm else norm(w, "final_norm", x))
    if "tokens" in batch:
        return out, batch["targets"]
    return out[:, ::2, 0] if label_token else out, batch["y"]


def linear(w, batch, layers, heads, queries, softmax=False):
    z, n = stacked(batch, queries)
    x = dense(w, "embed", z)
    for b in (f"blocks.{i}" for i in range(layers)):
        u = norm(w, f"{b}.attn_norm", x)
        q = split_heads(dense(w, f"{b}.attn.q", u), heads)
        k, v = (split_heads(dense(w, f"{b}.attn.{p}", u[:, :n]), heads) for p in "kv")
        scores = q @ k.mT / math.sqrt(q.shape[-1])
        pattern = scores.softmax(-1) if softmax else scores / n
        x = x + dense(w, f"{b}.attn.o", join_heads(pattern @ v))
        if f"{b}.mlp.up.weight" in w:
            x = x + mlp(w, f"{b}.mlp", norm(w, f"{b}.mlp_norm", x), nn.relu)
    return dense(w, "readout", x[:, n:])[..., 0], batch["y"][:, n:]


def lsa(w, batch, layers, queries, params="dense"):
    """Z += P Z M (Z' Q Z) / n, with tokens as columns."""
    rows, n = stacked(batch, queries)
    z = rows.mT[:, None]
    side = z.shape[2]
    p_mask, q_mask = torch.ones(2, side, side, dtype=torch.bool)
    if params != "dense":
        q_mask[:, -1] = False
        if params == "block":
            q_mask[-1] = p_mask[-1] = p_mask[:, -1] = False
        else:
            p_mask[:-1] = False
    for i in range(layers):
        p, q = w[f"blocks.{i}.attn.P"], w[f"blocks.{i}.attn.Q"]
        fixed_p = torch.eye(side) if params == "block" else torch.zeros(side, side)
        p, q = torch.where(p_mask, p, fixed_p.to(p.dtype)), q * q_mask
        z = z + (p @ z[..., :n] @ (z[..., :n].mT @ q @ z) / n).sum(1, keepdim=True)
    sign = -1 if params in ("block", "last-row") else 1
    return sign * z[:, 0, -1, n:], batch["y"][:, n:]


def counting(w, batch, mixing, softmax, layers=1, causal=False, frozen=False):
    tokens = batch["tokens"]
    if mixing == "bos":
        tokens = nn.pad(tokens, (1, 0), value=len(w["embed.weight"]) - 1)
    x = w["embed.weight"][tokens]
    if frozen:
        x = x.detach() + 0 * x
    seen = torch.ones(tokens.shape[1], tokens.shape[1], dtype=torch.bool)
    for b in (f"blocks.{i}" for i in range(layers)):
        if mixing == "lin":
            scores = w[f"{b}.attn.scores"]
        else:
            q, k = dense(w, f"{b}.attn.q", x), dense(w, f"{b}.attn.k", x)
            scores = q @ k.mT / math.sqrt(x.shape[-1])
        scores = scores.where(seen.tril() if causal else seen, -math.inf if softmax else 0)
        x = mlp(w, f"{b}.mlp", x + (scores.softmax(-1) if softmax else scores) @ x, nn.relu)
    return x[:, int(mixing == "bos") :], batch["targets"]


def loss_of(predictions, labels):
    if labels.is_floating_point():
        return nn.mse_loss(predictions, labels)
    return nn.cross_entropy(predictions.flatten(0, 1), labels.flatten())
