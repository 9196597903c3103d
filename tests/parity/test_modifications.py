"""Random features and the modified attentions against PyTorch, from the paper's equations."""

import pytest
import settings
from test_training import ADAM, ONE_QUERY, TOLERANCE, adam, compare

SAMPLES, NEGATIVES = "--negatives 0.4 --beta 0.3", {"negatives": 0.4, "beta": 0.3}
ALL, STRENGTHS = f"--alpha 0.2 --augment both {SAMPLES}", NEGATIVES | {"alpha": 0.2}
DUAL_FORMS = {"alpha_form": "dual", "negatives_form": "dual"}
MODIFICATIONS = {
    "--features 9": {},
    "--alpha -0.3": {"alpha": -0.3},
    "--alpha 0.3 --alpha-form self-undivided": {"alpha": 0.3, "alpha_form": "self-undivided"},
    "--alpha 0.3 --alpha-form dual": {"alpha": 0.3, "alpha_form": "dual"},
    "--augment values --augment-strength 0.5": {"augment_strength": 0.5},
    "--augment keys": {},
    "--augment both --augment-form serial": {"augment_form": "serial"},
    SAMPLES: NEGATIVES,
    f"{SAMPLES} --negatives-form dual": NEGATIVES | {"negatives_form": "dual"},
    f"{ALL} --features 9": STRENGTHS,
    f"{ALL} --alpha-form dual --negatives-form dual": STRENGTHS | DUAL_FORMS,
}
ARCHITECTURES = {
    "attention --layers 2 --skip": (
        "linear-map --dim 4 --examples 9 --queries 2",
        settings.ATTENTION | {"layers": 2},
    ),
    "gpt2 --layers 2 --width 10": (ONE_QUERY, settings.GPT2),
}


@pytest.mark.parametrize("dtype", TOLERANCE)
@pytest.mark.parametrize("flags", MODIFICATIONS)
@pytest.mark.parametrize("arch", ARCHITECTURES)
def test_modification(tmp_path, arch, flags, dtype):
    task, expected = ARCHITECTURES[arch]
    compare(tmp_path, task, f"{arch} {flags}", expected | MODIFICATIONS[flags], dtype, ADAM, adam)


@pytest.mark.parametrize("dtype", TOLERANCE)
def test_the_papers_layer(tmp_path, dtype):
    expected = settings.ATTENTION | {"layers": 1, "wiring": "no-skip"}
    compare(tmp_path, "trigonometric-map --examples 12", "attention", expected, dtype, ADAM, adam)


@pytest.mark.parametrize("dtype", TOLERANCE)
def test_random_features_of_more_tokens_than_one_block_holds(tmp_path, dtype):
    task, flags = "linear-map --dim 2 --examples 26", "attention --layers 2 --skip --features 21"
    compare(tmp_path, task, flags, settings.ATTENTION | {"layers": 2}, dtype, ADAM, adam)
