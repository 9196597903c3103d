"""What one does with a loaded model: hooks, training, other types and devices, and saving it."""

import copy
import gzip
import pickle
from functools import partial

import numpy as np
import pytest
import torch
from agreeing import assert_agrees, assert_scores_as_the_tools, prompts_in
from running import distance, load, run
from scipy.stats import ks_2samp
from test_loaded_models import TRAIN, VECTORS, draw, listed

import iclab
from iclab.nn import Model
from iclab.records import Record

SMALL = "--layers 2 --width 8"
HYBRID = (
    "--arch llama --layers 5 --width 8 --conv 2"
    " --layer 0:features=4,negatives=0.5,alpha=0.1,uniform=0.1 --layer 1:attention-window=3"
    " --layer 2:mixer=gated-deltanet --layer 3:mixer=lstm --layer 4:mixer=token-shift"
)


def trained(folder, task=VECTORS, options=f"--arch gpt2 {SMALL}"):
    draw(folder, task)
    run(f"{TRAIN} {options} -o model; cat-records prompts --format binary -o block", folder)
    return iclab.load(folder / "model"), prompts_in(folder / "block")


def zero_head(z, head, hook):
    z[:, :, head] = 0


def has_heads(mixer):
    return mixer not in ("token-shift", "lstm", "gru")


@pytest.mark.parametrize("task", [VECTORS, "tokens"], ids=["vectors", "tokens"])
@pytest.mark.parametrize("mixer", [*filter(has_heads, listed("train", "Mixers"))])
def test_a_hook_that_zeroes_a_head_is_mask_head(tmp_path, mixer, task):
    model, prompts = trained(tmp_path, task, f"--arch gpt2 {SMALL} --mixer {mixer}")
    whole = model(prompts)
    masked = model.run_with_hooks(prompts, [("blocks.0.attn.hook_z", partial(zero_head, head=1))])
    assert_scores_as_the_tools(tmp_path, masked, 1e-5, "eval-risk model prompts --mask-head 0.1")
    assert distance(masked.detach(), whole.detach()) > 1e-3
    assert torch.equal(model(prompts), whole)  # the hook is gone


@pytest.mark.parametrize("task", [VECTORS, "tokens"], ids=["vectors", "tokens"])
def test_zeroing_any_hook_is_ablate(tmp_path, task):
    options = "--layer 1:mixer=gated-deltanet --layer 2:mixer=lstm --qk-norm --dtype f64"
    model, prompts = trained(tmp_path, task, f"--arch llama --width 8 {options}")
    for name, point in model.hook_dict.items():
        if "hook_resid" not in name and not point.is_on_request:
            outputs = model.run_with_hooks(prompts, [(name, lambda x, hook: torch.zeros_like(x))])
            command = f"eval-risk model prompts --ablate {name}"
            assert_scores_as_the_tools(tmp_path, outputs, 1e-9, command)


def test_a_backward_hook_gets_the_gradient_at_every_point(tmp_path):
    """Against finite differences, along the activation itself."""
    options = "--layer 1:mixer=mamba2,key-size=3 --dtype f64"
    model, prompts = trained(tmp_path, options=f"--arch llama {SMALL} {options}")
    model.requires_grad_(False)
    gradients = {}

    def keep(gradient, hook):
        gradients[hook.name] = gradient

    model.run_with_hooks(prompts, bwd_hooks=[(model.hook_dict, keep)]).sum().backward()
    assert gradients.keys() == model.hook_dict.keys()
    for name, value in model.run_with_cache(prompts, model.hook_dict)[1].items():
        up, down = (
            model.run_with_hooks(prompts, [(name, lambda x, hook, by=by: by * x)]).sum()
            for by in (1 + 1e-6, 1 - 1e-6)
        )
        slope = (gradients[name] * value.nan_to_num(neginf=0)).sum()
        assert distance(slope, (up - down) / 2e-6) < 1e-6, name


@pytest.mark.parametrize(
    ("task", "options"),
    [
        ("tokens", f"gpt2 {SMALL} --heads 4 --kv-heads 2"),
        (VECTORS, f"linear {SMALL} --heads 2 --conv 2"),
        (VECTORS, "lsa --heads 2"),
        ("tokens", f"llama {SMALL} --mixer gated-deltanet"),
    ],
)
def test_the_hooks_of_each_heads_input_and_result(tmp_path, task, options):
    model, prompts = trained(tmp_path, task, f"--arch {options} --dtype f64")
    model.requires_grad_(False)
    whole, cache = model.run_with_cache(prompts, "blocks.0.*")
    extra = [name for name, point in model.hook_dict.items() if point.is_on_request]
    assert extra and not cache.keys() & extra
    assert distance(model.run_with_cache(prompts, extra)[0], whole) < 1e-12

    def zeroed(name):
        with model.hooks([(f"blocks.0.attn.hook_{name}", partial(zero_head, head=-1))]):
            return model.run_with_cache(prompts, "blocks.0.*")

    assert distance(zeroed("result")[0], zeroed("z")[0]) < 1e-12
    with model.hooks([("blocks.0.hook_attn_in", lambda x, hook: 0 * x)]):
        of_nothing = model.run_with_cache(prompts, "blocks.0.*")[1]
    assert torch.equal(of_nothing["blocks.0.hook_resid_pre"], cache["blocks.0.hook_resid_pre"])
    for part in "qkv":  # only the last head's vectors are then those of an input of zeros
        name = f"blocks.0.attn.hook_{part}"
        expected = torch.cat([cache[name][:, :, :-1], of_nothing[name][:, :, -1:]], 2)
        assert distance(zeroed(f"{part}_input")[1][name], expected) < 1e-12


def test_choosing_hooks(tmp_path):
    model, prompts = trained(tmp_path)
    patterns = [f"blocks.{i}.attn.hook_pattern" for i in range(2)]
    for names in ("*pattern", patterns, lambda name: name.endswith("pattern")):
        assert list(model.run_with_cache(prompts, names)[1]) == patterns
    with model.hooks([("*.hook_z", lambda z, hook: z * hook.layer())]):
        cache = model.run_with_cache(prompts)[1]
    assert not cache["blocks.0.attn.hook_z"].any() and cache["blocks.1.attn.hook_z"].all()
    with pytest.raises(ValueError, match="no hook 'blocks.2.attn.hook_z'"):
        model.run_with_hooks(prompts, [("*", print), ("blocks.2.attn.hook_z", print)])
    with pytest.raises(ValueError, match=r"hook_embed is a tensor \[3, 13, 8\], but .* \[13, 8\]"):
        model.run_with_hooks(prompts, [("hook_embed", lambda x, hook: x[0])])
    assert not any(point.is_hooked for point in model.hook_dict.values())


@pytest.mark.parametrize("task", [VECTORS, "tokens"], ids=["vectors", "tokens"])
def test_inputs_types_devices_and_copies(tmp_path, task):
    model, prompts = trained(tmp_path, task, HYBRID)
    expected = model(prompts).detach()
    arrays = {name: np.asarray(value) for name, value in prompts.items()}
    lists = {name: value.tolist() for name, value in arrays.items()}
    for same in (arrays, lists):
        assert torch.equal(model(same), expected)
    assert torch.equal(pickle.loads(pickle.dumps(model))(prompts), expected)
    for dtype, tolerance in [(torch.float64, 1e-5), (torch.float16, 0.1), (torch.bfloat16, 0.5)]:
        other = copy.deepcopy(model).to(dtype)
        outputs, cache = other.run_with_cache(arrays)
        assert {value.dtype for value in [outputs, *cache.values()]} == {dtype}
        assert distance(outputs.detach().double(), expected) < tolerance
        other.loss(arrays).backward()
        assert all(p.grad.isfinite().all() for p in other.parameters() if p.requires_grad)
    # A meta tensor holds no numbers but, as one on a GPU, refuses to meet one on the CPU.
    outputs, cache = model.to("meta").run_with_cache(arrays)
    assert all(value.is_meta for value in [outputs, model.loss(arrays), *cache.values()])
    assert outputs.shape == expected.shape


def test_prompts_from_the_package_keep_their_queries(tmp_path):
    model, prompts = trained(tmp_path)
    pipeline = f"gen-task {VECTORS} --count 3"
    for batches in (
        iclab.prompts(pipeline),
        iclab.PromptDataset(pipeline, 3),
        torch.utils.data.DataLoader(iclab.PromptDataset(pipeline), batch_size=3),
    ):
        (batch,) = batches
        assert torch.equal(model(batch), model(prompts))


def test_padding_and_the_labels_of_queries_are_never_read(tmp_path):
    model, prompts = trained(tmp_path, "tokens", "--arch counting --mixing lin --width 8")
    wider = torch.nn.functional.pad(prompts["tokens"], (0, 4), value=-5)  # than the context
    outputs = model(prompts | {"tokens": wider})
    assert distance(outputs[:, :9].detach(), model(prompts).detach()) < 1e-6
    assert not outputs[1, 4:].any()
    assert distance(model(prompts["tokens"][1:2, :4]).detach(), outputs[1:2, :4].detach()) < 1e-6

    model, prompts = trained(tmp_path)
    hidden = prompts["y"].index_fill(1, torch.arange(5, 8), torch.nan)
    assert torch.equal(model(prompts | {"y": hidden}), model(prompts))
    with pytest.warns(UserWarning, match="do not give 'queries'"):
        model({name: value[:, -4:] for name, value in prompts.items() if name in ("x", "y")})


@pytest.mark.parametrize("labels", ["targets", "label", "y"])
def test_the_loss_is_trains_with_weights(tmp_path, labels):
    generator = np.random.default_rng(0)
    tokens, targets = generator.integers(5, size=(2, 4, 6))
    tokens[0, 0], targets[0], targets[1, 0] = 4, 4, -1
    given = {"tokens": tokens, "lengths": [6, 2, 5, 3]}
    prompts = {
        "targets": given | {"targets": targets},
        "label": given | {"label": targets[:, 1]},
        "y": {"x": generator.normal(size=(4, 6, 2)), "y": generator.normal(size=(4, 6, 3))},
    }[labels] | {"weight": generator.integers(3, size=(4, 6)) / 2}
    np.savez(tmp_path / "prompts.npz", **prompts)
    train = f"train prompts.npz --arch gpt2 {SMALL} --dtype f64 --batch 4 --steps 1"
    (row,) = run(f"{train} --lr 0 --log - -o model", tmp_path)
    assert distance(iclab.load(tmp_path / "model").loss(prompts).item(), row["loss"]) < 1e-9


@pytest.mark.parametrize(
    "options",
    ["--arch gpt2 --dropout 0.3", "--arch counting --embeddings frozen --embedding-noise 1"],
)
def test_dropout_and_noise_act_only_in_training_and_as_in_train(tmp_path, options):
    torch.manual_seed(0)
    draw(tmp_path, "histogram --alphabet 6 --length 6")
    once = "cat-records prompts --count 1 -o one; train one --batch 1"
    rows = run(
        f"""set -e
        {once} {options} {SMALL} --epochs 20 --lr 0.02 --warmup 0 -o model
        {once} --from model --epochs 300 --lr 0 --log - --log-every 1 -o /dev/null""",
        tmp_path,
    )
    model, prompt = iclab.load(tmp_path / "model"), prompts_in(tmp_path / "one")
    assert model.loss(prompt) == model.loss(prompt)
    many = {name: prompt[name].expand(300, -1) for name in ("tokens", "targets")}
    logits = model.train()(many).detach()
    losses = torch.nn.functional.cross_entropy(logits.mT, many["targets"].long(), reduction="none")
    assert ks_2samp(losses.mean(1), [row["loss"] for row in rows]).pvalue > 1e-3


@pytest.mark.parametrize(
    ("task", "change", "message"),
    [
        (VECTORS, {"x": np.zeros((3, 8, 4))}, r"'x' is \[3, 8, 4\], but .* \[B, N, 3\]"),
        (VECTORS, {"y": np.zeros((3, 7))}, r"'y' is \[3, 7\], but the inputs need \[3, 8\]"),
        (VECTORS, {"queries": 9}, "'queries' must be one number in 1..8"),
        (
            VECTORS,
            {"x": np.zeros((3, 20, 3)), "y": np.zeros((3, 20))},
            "35 tokens is longer than the model's context",
        ),
        (VECTORS, {"weight": -np.ones((3, 8))}, "negative"),
        ("tokens", {"tokens": np.full((3, 9), 7)}, "holds 7, outside the model's vocabulary"),
        ("tokens", {"tokens": np.full((3, 9), 0.5)}, "holds 0.5"),
        ("tokens", {"lengths": [9, 0, 1]}, "'lengths' holds 0, outside 1..9"),
        ("tokens", {"targets": np.full((3, 9), -100)}, "-1 marks"),
        ("tokens", {"targets": np.full((3, 9), 7)}, "outside the model's classes 0..6"),
        ("tokens", {"label": [1, 2, 3]}, "either 'targets' or one 'label'"),
    ],
)
def test_prompts_that_do_not_fit_are_refused(tmp_path, task, change, message):
    model, prompts = trained(tmp_path, task)
    with pytest.raises(ValueError, match=message):
        model.loss(prompts | change)


def test_an_unknown_field_or_value_is_refused_by_name(tmp_path):
    """In every object of the architecture, as if the tools had gained a setting."""
    model, _ = trained(tmp_path, options=HYBRID)

    def objects(part):
        if isinstance(part, dict):
            yield part
        if isinstance(part, dict | list):
            for inner in part.values() if isinstance(part, dict) else part:
                yield from objects(inner)

    fields = model.record.fields
    parts = list(objects(fields["architecture"]))
    assert len(parts) == 21
    for part in parts:
        before = dict(part)
        changes = [("brand-new", 1, "'brand-new'")]
        changes += [(k, "novel", f"{k} 'novel'") for k, v in part.items() if np.isscalar(v)]
        for key, value, message in changes:
            part[key] = value
            with pytest.raises(ValueError, match=message):
                Model(Record(fields), model.weights())
            part.clear()
            part |= before
    with pytest.raises(ValueError, match="no place for the tensor blocks.0.attn.sink"):
        Model(Record(fields), model.weights() | {"blocks.0.attn.sink": torch.zeros(2)})


def test_files_that_load_and_files_that_do_not(tmp_path):
    model, prompts = trained(tmp_path)
    whole = (tmp_path / "model").read_bytes()
    odd = tmp_path / '-it\'s a "model" $HOME.gz'
    odd.write_bytes(gzip.compress(whole))
    for _ in range(2):
        assert torch.equal(iclab.load(str(odd))(prompts), model(prompts))
        iclab.save(model, odd)
    for content, message in [
        (whole[:-1] + bytes([whole[-1] ^ 1]), "checksum"),
        (whole[:-9], "cut"),
        (whole + whole, "holds several models"),
        ((tmp_path / "prompts").read_bytes(), "not a model"),
        (b"", "empty|no model"),
    ]:
        odd.write_bytes(content)
        with pytest.raises((ValueError, iclab.PipelineError), match=message):
            iclab.load(odd)
    with pytest.raises(FileNotFoundError):
        iclab.load(tmp_path / "missing")


@pytest.mark.parametrize(
    ("options", "dtype"),
    [
        (f"--arch gpt2 {SMALL} --tie-layers", torch.float32),
        (f"--arch gpt2 {SMALL} --loops 2", torch.float64),
        ("--arch lsa --params block --dtype f64", torch.float32),
        (HYBRID, torch.bfloat16),
        (HYBRID, torch.float16),
    ],
    ids=["tied", "looped, in float64", "lsa, in float32", "bfloat16", "float16"],
)
def test_load_train_save_and_score(tmp_path, options, dtype):
    model, prompts = trained(tmp_path, options=options)
    before = model.loss(prompts)
    optimizer = torch.optim.SGD(model.parameters(), 0.003)
    before.backward()
    optimizer.step()
    assert model.loss(prompts) < before
    iclab.save(model.to(dtype), tmp_path / "model")
    fields, tensors = load(tmp_path / "model")
    assert fields["dtype"] == ("f64" if dtype == torch.float64 else "f32")
    for name, weight in model.weights().items():
        assert tensors[name].dtype == dtype and torch.equal(tensors[name], weight), name
    outputs = model.to(torch.promote_types(dtype, torch.float32))(prompts)
    assert_scores_as_the_tools(tmp_path, outputs, 1e-5)
    run(f"{TRAIN} --from model | eval-risk --held-out --count 2", tmp_path)


def test_a_saved_head_of_zeros_is_mask_head(tmp_path):
    model, prompts = trained(tmp_path)
    with torch.no_grad():
        model.blocks[1].attn.o.weight[:, 4:] = 0
    iclab.save(model, tmp_path / "edited")
    outputs = iclab.load(tmp_path / "edited")(prompts)
    assert_scores_as_the_tools(tmp_path, outputs, 1e-5, "eval-risk model prompts --mask-head 1.1")


def test_what_a_saved_model_says_of_itself(tmp_path):
    draw(tmp_path, VECTORS)
    run(f"{TRAIN} --arch lsa --tag trial=7 --checkpoint checkpoint -o /dev/null", tmp_path)
    old, old_tensors = load(tmp_path / "checkpoint")
    model = iclab.load(tmp_path / "checkpoint")
    assert model.record.fields["history"] == old["history"]
    for _ in range(2):  # saving leaves the model as it was
        iclab.save(model, tmp_path / "model", name="tuned")
    new, new_tensors = load(tmp_path / "model")
    assert new["checksum"] != old["checksum"] and "checkpoint" not in new
    assert new_tensors.keys() == {name for name in old_tensors if "optimizer" not in name}
    entry = {"tool": "iclab.save", "options": {}, "model": old["checksum"]}
    assert new["history"][:-1] == [*old["history"], entry]
    assert new["trained_on"] | {"longest": 5} == old["trained_on"] != new["trained_on"]
    assert all(new[key] == old[key] for key in ("task", "tags", "architecture"))
    row, *_ = run("eval-risk model prompts 2>warnings", tmp_path)
    assert (row["model"]["name"], row["model"]["edited"], row["trial"]) == ("tuned", "pytorch", 7)
    assert "trained on" in (tmp_path / "warnings").read_text()

    run("gen-model gd --dim 2 -o gd", tmp_path)
    iclab.save(iclab.load(tmp_path / "gd"), tmp_path / "gd")
    assert "construction" not in run("eval-risk gd --held-out --count 2", tmp_path)[0]["model"]


def test_a_model_that_the_tools_could_not_run_is_not_saved(tmp_path):
    model, _ = trained(tmp_path, options=f"--arch gpt2 {SMALL} --tie-layers")
    before = (tmp_path / "model").read_bytes()
    changes = {
        "NaN": lambda m: m.readout.weight.data.fill_(torch.nan),
        "adapter": lambda m: m.add_module("adapter", torch.nn.Linear(2, 2)),
        "readout.weight": lambda m: m.add_module("readout", torch.nn.Linear(8, 2)),
        "tied to": lambda m: m.blocks[1].mlp.add_module("up", torch.nn.Linear(8, 32)),
    }
    for message, change in changes.items():
        change(changed := copy.deepcopy(model))
        with pytest.raises((ValueError, iclab.PipelineError), match=message):
            iclab.save(changed, tmp_path / "model")
    with pytest.raises(TypeError, match="not a Linear"):
        iclab.save(torch.nn.Linear(2, 2), tmp_path / "model")
    assert (tmp_path / "model").read_bytes() == before


def test_other_numbers_of_loops_are_saved(tmp_path):
    model, prompts = trained(tmp_path, options=f"--arch gpt2 {SMALL} --tie-layers --loops 2")
    looped = model.with_loops(3)
    assert {*map(id, looped.parameters())} == {*map(id, model.parameters())}
    assert_scores_as_the_tools(tmp_path, looped(prompts), 1e-5, "eval-risk model prompts --loops 3")
    iclab.save(looped, tmp_path / "model")
    assert assert_agrees(tmp_path)[0].loops == 3
    run("edit-model model --prune 3.0 -o pruned", tmp_path)
    with pytest.raises(ValueError, match="loops differ"):
        iclab.load(tmp_path / "pruned").with_loops(2)
