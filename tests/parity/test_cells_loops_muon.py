"""The LSTM and GRU mixers, loops, Muon and the validation loss, against float64 PyTorch."""

import math
from functools import partial

import pytest
import settings
import torch
from pretrained import write_prompts
from running import distance, load, run
from test_training import batch_of

import iclab

STEPS, BATCH = 6, 37
PLAIN = "--warmup 0 --schedule constant --clip 0"
ADAM = f"--lr 0.003 --betas 0.9,0.99 --eps 1e-4 {PLAIN}"
adamw = partial(torch.optim.AdamW, lr=0.003, betas=(0.9, 0.99), eps=1e-4, weight_decay=0)
VECTORS = "linear-regression --dim 3 --examples 6 --noise 0.1"


def vector_prompts(folder, options=""):
    run(f"gen-task {VECTORS} {options} --count {STEPS * BATCH} -o prompts", folder)
    return {name: load(folder / "prompts")[1][name].double() for name in "xy"}


def ragged_tokens(folder):
    torch.manual_seed(0)
    tokens, targets = torch.randint(7, (2, STEPS * BATCH, 12))
    lengths = torch.randint(1, 13, (STEPS * BATCH,))
    tokens[0, 0], targets[0, 0], lengths[0] = 6, 6, 12  # the first prompt gives the model its sizes
    targets[torch.arange(12) >= lengths[:, None]] = -1
    write_prompts(folder / "prompts", tokens=tokens, targets=targets, lengths=lengths)
    return {"tokens": tokens, "targets": targets}


def loaded(path, mixers, loops=None):
    """The twin of a model, which must have these mixers in each of its loops."""
    model, layers = iclab.load(path), len(mixers)
    expected = {"layers": layers * (loops or 1), "mixer": mixers}
    if loops:
        tied = [None] * layers + [*range(layers)] * (loops - 1)
        expected |= {"loop_layers": layers, "tied_to": tied}
    settings.assert_settings(model, settings.GPT2 | expected)
    return model


def training(options, device="cpu"):
    model = "--arch gpt2 --width 10 --dtype f64"
    return f"train prompts {model} --batch {BATCH} --device {device} {options}"


def plain_loss(model, batch, _step):
    return model.loss(batch)


def start(folder, train, mixers, loops=None):
    run(f"{train} --steps 0 -o start", folder)
    return loaded(folder / "start", mixers, loops)


def compare(folder, prompts, train, model, options, loss_of, optimizers, clip=math.inf, rate=None):
    """Trains the twin too, and compares every step's loss and gradient norm, and the end."""
    log = run(f"{train} --steps {STEPS} {options} -o end --log -", folder)
    weights = model.weights()
    optimizers = optimizers(weights)
    schedules = [torch.optim.lr_scheduler.LambdaLR(o, rate or (lambda _: 1)) for o in optimizers]
    for step, row in enumerate(log):
        loss = loss_of(model, batch_of(prompts, step, BATCH), step)
        loss.backward()
        norm = torch.nn.utils.clip_grad_norm_(weights.values(), clip)
        assert distance([row["loss"], row["grad_norm"]], [loss.item(), norm]) < 1e-9, step
        for optimizer, schedule in zip(optimizers, schedules, strict=True):
            optimizer.step()
            schedule.step()
            optimizer.zero_grad()
    assert len(log) == STEPS
    for name, value in load(folder / "end")[1].items():
        assert distance(value, weights[name].detach()) < 1e-9, name


def compare_gradients(folder, prompts, train, loops_in_loss=None):
    """SGD's momentum after one step is the gradient."""
    run(f"{train} --steps 1 --optimizer sgd --lr 0 {PLAIN} --checkpoint first -o same", folder)
    model = iclab.load(folder / "same")
    model.loss(batch_of(prompts, 0, BATCH), loops_in_loss).backward()
    first = load(folder / "first")[1]
    for name, value in model.weights().items():
        assert distance(first[f"optimizer.m.{name}"], value.grad) < 1e-9, name


def only_adam(weights):
    return [adamw(weights.values())]


@pytest.mark.parametrize("draw", [vector_prompts, ragged_tokens])
@pytest.mark.parametrize(
    ("options", "mixers"),
    [
        ("--layers 2 --mixer lstm", ["lstm", "lstm"]),
        ("--layers 2 --mixer gru", ["gru", "gru"]),
        ("--layer 0:mixer=gru,size=19 --layer 2:mixer=lstm,size=7", ["gru", "attention", "lstm"]),
    ],
    ids=["lstm", "gru", "mixed"],
)
def test_cells(tmp_path, draw, options, mixers):
    prompts, train = draw(tmp_path), training(f"{options} --init-scale 2")
    compare_gradients(tmp_path, prompts, train)
    compare(tmp_path, prompts, train, start(tmp_path, train, mixers), ADAM, plain_loss, only_adam)


@pytest.mark.parametrize("kind", [torch.nn.LSTM, torch.nn.GRU])
def test_the_twins_cells_are_pytorchs_own(tmp_path, kind):
    prompts, name = vector_prompts(tmp_path), kind.__name__.lower()
    model = start(tmp_path, training(f"--layers 1 --mixer {name}:size=7 --init-scale 2"), [name])
    block, module = model.blocks[0], kind(10, 7, batch_first=True).double()
    module.load_state_dict(
        {key: block.attn.get_parameter(f"{key[-5:-3]}.{key[:-6]}") for key in module.state_dict()}
    )
    cache = model.run_with_cache(prompts)[1]
    expected = module(block.attn_norm(cache["blocks.0.hook_resid_pre"]))[0]
    assert distance(cache["blocks.0.attn.hook_z"], expected.detach()) < 1e-12


def test_the_lstms_hooks(tmp_path):
    prompts = vector_prompts(tmp_path)
    run(training("--layers 1 --mixer lstm:size=6 --positions none --steps 0 -o model"), tmp_path)
    run("attn-dump model prompts --hook 'blocks.0.attn.*' -o hooks", tmp_path)
    w, hooks = load(tmp_path / "model")[1], load(tmp_path / "hooks")[1]
    model = iclab.load(tmp_path / "model").requires_grad_(False)
    x = model.blocks[0].attn_norm(model.run_with_cache(prompts)[1]["hook_embed"])
    module = torch.nn.LSTMCell(10, 6).double()
    module.load_state_dict({k: w[f"blocks.0.attn.{k[-2:]}.{k[:-3]}"] for k in module.state_dict()})
    states = [None]
    for token in x.unbind(1):
        states.append(module(token, states[-1]))
    expected = torch.stack([torch.cat(state, -1) for state in states[1:]], 1).detach()
    for name, value in [
        ("pre", model.blocks[0].attn.ih(x)),
        ("state", expected),
        ("z", expected[..., :6]),
    ]:
        assert distance(hooks[f"blocks.0.attn.hook_{name}"][:, :13], value) < 1e-9, name


@pytest.mark.parametrize("draw", [vector_prompts, ragged_tokens])
@pytest.mark.parametrize(
    ("options", "mixers", "in_loss", "growth", "counts"),
    [
        ("--layers 1 --loops 3", ["attention"], 3, "", [3] * 6),
        (
            "--layers 1 --loops 4 --loops-in-loss 2",
            ["attention"],
            2,
            "--loops-start 2",
            [2, 2, 3, 3, 4, 4],
        ),
        (
            "--layers 2 --layer 1:mixer=gru --loops 4 --loops-in-loss 3",
            ["attention", "gru"],
            3,
            "--loops-start 1 --loops-every 1",
            [1, 2, 3, 4, 4, 4],
        ),
    ],
    ids=["all", "growing", "two-layers"],
)
def test_loops(tmp_path, draw, options, mixers, in_loss, growth, counts):
    prompts, train = draw(tmp_path), training(options)
    compare_gradients(tmp_path, prompts, train, in_loss)
    model = start(tmp_path, train, mixers, counts[-1])

    def loss_of(model, batch, step):
        return model.with_loops(counts[step]).loss(batch, min(in_loss, counts[step]))

    compare(tmp_path, prompts, train, model, f"{ADAM} {growth}", loss_of, only_adam)
    rows = run("eval-risk end prompts --loops 1,2,7", tmp_path)
    for loops in (1, 2, 7):
        own = [r for r in rows if r["loops"] == loops and r["metric"] in ("mse", "cross_entropy")]
        expected = model.with_loops(loops).loss(prompts, loops_in_loss=1).item()
        assert distance(sum(row["value"] for row in own) / len(own), expected) < 1e-9


class Muon(torch.optim.Optimizer):
    """The formula of torch.optim.Muon, without its rounding to bfloat16."""

    def __init__(self, matrices, lr, momentum, decay, scale):
        super().__init__(matrices, {"lr": lr})
        self.momentum, self.decay, self.scale = momentum, decay, scale

    @torch.no_grad()
    def step(self):
        mu, lr = self.momentum, self.param_groups[0]["lr"]
        for w in self.param_groups[0]["params"]:
            m = self.state[w]["m"] = mu * self.state[w].get("m", 0) + (1 - mu) * w.grad
            x = (1 - mu) * w.grad + mu * m
            is_tall = w.shape[0] > w.shape[1]
            x = (x.T if is_tall else x) / max(x.norm(), 1e-7)
            for _ in range(5):
                a = x @ x.T
                x = 3.4445 * x + (-4.775 * a + 2.0315 * a @ a) @ x
            w.copy_((1 - lr * self.decay) * w - lr * self.scale(*w.shape) * (x.T if is_tall else x))


SCALES = {
    "original": lambda out, size: math.sqrt(max(1, out / size)),
    "match-rms-adamw": lambda out, size: 0.2 * math.sqrt(max(out, size)),
    "spectral-unclamped": lambda out, size: math.sqrt(out / size),
}


def is_hidden(name, value):
    return name.startswith("blocks.") and value.ndim == 2


@pytest.mark.parametrize("device", ["cpu", "emulated"])
@pytest.mark.parametrize(
    ("options", "lr", "momentum", "scale"),
    [
        ("", 0.003, 0.95, "original"),
        (
            "--muon-lr 0.02 --momentum 0.8 --muon-scale match-rms-adamw",
            0.02,
            0.8,
            "match-rms-adamw",
        ),
        ("--muon-scale spectral-unclamped", 0.003, 0.95, "spectral-unclamped"),
    ],
    ids=SCALES,
)
def test_muon(tmp_path, device, options, lr, momentum, scale):
    def optimizers(weights):
        hidden = [value for name, value in weights.items() if is_hidden(name, value)]
        others = [value for name, value in weights.items() if not is_hidden(name, value)]
        return [Muon(hidden, lr, momentum, 0.1, SCALES[scale]), adamw(others, weight_decay=0.1)]

    prompts = vector_prompts(tmp_path)
    train = training("--layers 2 --layer 1:mixer=lstm --mlp-width 120", device)
    compare(
        tmp_path,
        prompts,
        train,
        start(tmp_path, train, ["attention", "lstm"]),
        f"{ADAM} --optimizer muon --weight-decay 0.1 --clip 0.3 {options}"
        " --warmup 2 --schedule linear",
        plain_loss,
        optimizers,
        clip=0.3,
        rate=lambda step: (step + 1) / 2 if step < 2 else 1 - (step - 2) / 4,
    )


@pytest.mark.parametrize("shape", [(32, 32), (96, 32), (64, 256)])
def test_that_formula_is_pytorchs_on_gradients_of_full_rank(shape):
    torch.manual_seed(0)
    ours, theirs = torch.zeros(shape, dtype=torch.float64), torch.zeros(shape)
    optimizers = Muon([ours], 0.02, 0.95, 0.1, SCALES["original"]), torch.optim.Muon([theirs], 0.02)
    for _ in range(3):
        theirs.grad = torch.randn(shape)
        ours.grad = theirs.grad.double()
        for optimizer in optimizers:
            optimizer.step()
    assert (ours - theirs).norm() < 0.03 * theirs.norm()  # bfloat16 keeps 8 bits


@pytest.mark.parametrize("scale", ["original", "match-rms-adamw"])
def test_muon_against_pytorchs_own(tmp_path, scale):
    """Muon ignores a gradient's scale, so PyTorch's steps on G and on 1.3 G differ only by rounding
    to bfloat16. Ours must be as near to them as they are to each other."""
    prompts = ragged_tokens(tmp_path)
    train = training(f"--layers 1 --width 32 {ADAM} --optimizer muon --muon-scale {scale}")
    run(f"{train} --weight-decay 0.1 --steps 3 --emit-at 0,1,2 -o models", tmp_path)
    run("cat-records models --split steps", tmp_path)
    ours = [load(path)[1] for path in sorted(tmp_path.glob("steps/*"))]
    hidden = [name for name, value in ours[0].items() if is_hidden(name, value)]

    def their_steps(factor):
        """Each starts from our weights, so that the rounding does not add up."""
        model = loaded(min(tmp_path.glob("steps/*")), ["attention"])
        w = model.weights()
        matrices = [w[name] for name in hidden]
        muon = torch.optim.Muon(matrices, lr=0.003, adjust_lr_fn=scale.replace("-", "_"))
        for step in range(3):
            for name, value in w.items():
                value.data.copy_(ours[step][name])
            muon.zero_grad()
            (factor * model.loss(batch_of(prompts, step, BATCH))).backward()
            muon.step()
            yield from ((step, name, w[name].detach().clone()) for name in hidden)

    for (step, name, theirs), (*_, again) in zip(their_steps(1), their_steps(1.3), strict=True):
        size = (theirs - ours[step][name]).norm()
        gap, rounding = (ours[step + 1][name] - theirs).norm(), (again - theirs).norm()
        assert gap < 1.5 * rounding < size / 2, name


def test_the_validation_loss(tmp_path):
    prompts = ragged_tokens(tmp_path)
    (tmp_path / "prompts").rename(tmp_path / "validation")
    run("gen-task histogram --alphabet 12 --length 12 --count 500 -o prompts", tmp_path)
    train = training("--layers 1 --loops 3 --dropout 0.3 --steps 4 --lr 0.05 --warmup 0")
    last = run(f"{train} --validate validation --log - -o end", tmp_path)[-1]
    expected = iclab.load(tmp_path / "end").loss(prompts, loops_in_loss=1)
    assert distance(last["validation_loss"], expected.item()) < 1e-9
