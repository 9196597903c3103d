"""The circuits of gpt2, SmolLM2-135M and pythia-70m, to the digits of reference tables.

Those were measured with transformers in float32, with eager attention and hooks of PyTorch.
"""

import shlex
from pathlib import Path

import numpy as np
import pytest
from pretrained import PYTHIA, SMOLLM2, fetch
from running import run

STUDY = Path(__file__).parents[2] / "data/recipes/circuits"
FULL_GPT2 = "openai-community/gpt2"
ASKED = "gen-task few-shot --vocabulary model --prefix '<|endoftext|>'"
CAPITALS = f"{ASKED} capitals.csv --order next"


def prompts(program):
    return f"jq -nrc -L {shlex.quote(str(STUDY))} 'include \"prompts\"; {program}'"


@pytest.fixture(scope="module")
def folder_of(tmp_path_factory):
    """Imports each model once."""
    folders = {}

    def imported(name):
        if name not in folders:
            folder = folders[name] = tmp_path_factory.mktemp("circuits")
            run(f"edit-model --import {shlex.quote(fetch(name))} -o model", folder)
            lines = (STUDY / "capitals.csv").read_text().splitlines(keepends=True)
            (folder / "capitals.csv").write_text("".join(lines[:21]))
        return folders[name]

    yield imported
    for folder in folders.values():
        (folder / "model").unlink()


def assert_printed(value, printed, slack=0.0):
    """It rounds to that text, give or take what float32 leaves open."""
    assert abs(value - float(printed)) <= 0.5 * 10 ** -len(printed.split(".")[1]) + slack + 2e-5


def assert_extremes(rows, table, field="value"):
    """The table lists heads and their numbers, from the largest or from the most negative."""
    by_head = {f"{r['layer']}.{r['head']}": r[field] for r in rows if "head" in r}
    expected = dict(entry.split() for entry in table.split(", "))
    for head, printed in expected.items():
        assert_printed(by_head[head], printed)
    for sign in (1, -1):
        listed = [head for head, printed in expected.items() if sign * float(printed) > 0]
        assert sorted(by_head, key=lambda head: -sign * by_head[head])[: len(listed)] == listed


@pytest.mark.parametrize(
    "name, top, induction, previous, duplicate, losses",
    [
        (
            FULL_GPT2,
            (262, " the", "-100.2498"),
            "5.5 .933, 7.10 .913, 5.1 .908, 6.9 .901, 7.2 .849",
            "4.11 .988",
            "3.0 .692",
            ("11.793", "0.264"),
        ),
        (
            SMOLLM2,
            (260, " the", "14.0228"),
            "18.6 .953, 17.4 .881, 18.7 .868",
            "16.0 .890",
            "14.3 .853",
            ("12.463", "0.499"),
        ),
        (
            PYTHIA,
            (253, " the", "1078.42"),
            "3.6 .956, 3.5 .936, 3.1 .889",
            "2.1 .903",
            "0.3 .889",
            # transformers gives 2.50046 in float32, and 2.50040 in float64.
            ("15.174", "2.500"),
        ),
    ],
)
def test_repeated_tokens(folder_of, name, top, induction, previous, duplicate, losses):
    folder = folder_of(name)
    first = 50256 if name == FULL_GPT2 else 0
    rows = run(
        f"""set -e
        {prompts(f"repeated_tokens({first}; 10000; 4; 50)")} >repeated
        attn-dump model repeated --head-scores
        jq -c '.targets = [-1] + .tokens[2:51] + [range(51) | -1]' repeated | eval-risk model -
        eval-risk model repeated
        echo 'The capital of France is Paris' | gen-task text - --vocabulary model --score last |
          eval-risk model - --per-prompt --top 1""",
        folder,
    )
    tables = {"induction": induction, "previous_token": previous, "duplicate_token": duplicate}
    for quantity, table in tables.items():
        assert_extremes([row for row in rows if row.get("quantity") == quantity], table)
    measured = [row["value"] for row in rows if row.get("metric") == "cross_entropy"]
    for value, printed in zip(measured, losses, strict=True):
        assert_printed(value, printed)
    assert (rows[-1]["prediction"], rows[-1]["text"]) == top[:2]
    assert_printed(rows[-1]["logit"], top[2], slack=1e-6 * abs(float(top[2])))


def test_composition(folder_of):
    rows = run("attn-dump model --composition k --layer 5 --head 5", folder_of(FULL_GPT2))
    assert_extremes(rows, "4.11 .098, 4.7 .089")
    assert_printed(np.median([row["value"] for row in rows]), ".036")


def test_indirect_objects(folder_of):
    folder = folder_of(FULL_GPT2)
    lens = run(
        f"""set -e
        {prompts("limit(9; indirect_objects)")} >sentences.csv
        for side in clean corrupt; do
          {ASKED} sentences.csv --shots 0 --template '{{input}} {{target}}' \\
            --input $side --target right --foil wrong -o $side
        done
        probe model clean --lens""",
        folder,
    )
    lens = [row["value"] for row in lens if row["metric"] == "logit_diff"][7:]
    table = ["-0.398", "1.253", "1.858", "12.805", "7.633", "3.213"]
    for value, printed in zip(lens, table, strict=True):
        assert_printed(value, printed)

    def effects(method):
        return run(f"attribute model clean --corrupt corrupt --method {method}", folder)

    direct = effects("direct")
    assert_extremes(direct, "9.9 2.705, 9.6 1.016, 10.0 .646, 10.7 -2.064, 11.10 -.667")
    for value in (sum(row["value"] for row in direct), direct[0]["clean"], -direct[0]["corrupt"]):
        assert_printed(value, "3.2135")
    patch = effects("patch")
    assert_extremes(patch, "8.10 .233, 8.6 .226, 7.9 .207, 5.5 .186, 9.9 .179, 10.7 -.505", "share")
    for method, table in {
        "gradient": "9.9 .313, 8.6 .269, 8.10 .244, 10.7 -.452",
        "integrated": "9.9 .297, 8.6 .277, 8.10 .257, 10.7 -.459",
    }.items():
        rows = effects(method)
        assert_extremes(rows, table, "share")
        values = [[row["value"] for row in side] for side in (rows, patch)]
        assert_printed(np.corrcoef(values)[0, 1], ".98")
    assert_extremes(effects("path"), "9.9 -.843, 9.6 -.318, 10.0 -.204, 10.7 .638", "share")
    assert_extremes(effects("path --receiver 9.9.q"), "8.6 -.082, 8.10 -.044, 7.9 -.036", "share")


def right_answers(rows):
    """The reference judges an answer by its first token."""
    firsts = {}
    for row in rows:
        firsts.setdefault(row["prompt"], row["prediction"] == row["y"])
    assert len(firsts) == 20
    return sum(firsts.values())


@pytest.mark.parametrize(
    "name, by_shots, layer, with_vector",
    [(FULL_GPT2, [0, 15, 19], 7, 15), (SMOLLM2, [0, 20, 20], 20, 20), (PYTHIA, [0, 0, 7], 3, 9)],
)
def test_task_vector(folder_of, name, by_shots, layer, with_vector):
    folder = folder_of(name)
    rows = run(f"{CAPITALS} --shots 0,1,5 | eval-risk model - --per-prompt", folder)
    assert [right_answers(r for r in rows if r["examples"] == k) for k in (0, 1, 5)] == by_shots

    # The donor of prompt i has the examples i + 1 .. i + 5, and asks for i + 6.
    rows = run(
        f"""set -e
        {CAPITALS} --shots 6 --format ndjson | jq -c '
          .token_types as $types
          | [range($types | length) | select($types[. - 1:. + 1] == [0, 2])][5] as $last
          | {{tokens: .tokens[:$last]}}' >donors
        {CAPITALS} --shots 0 | eval-risk model - --per-prompt \\
          --patch blocks.{layer}.hook_resid_post:position=-1 --patch-from donors""",
        folder,
    )
    assert right_answers(row for row in rows if "intervention" in row) == with_vector


def test_function_vector(folder_of):
    folder = folder_of(FULL_GPT2)
    heads = run(
        f"""set -e
        {CAPITALS} --shots 5 -o shown
        attn-dump model shown --mean --hook '*.hook_z:position=-1' -o means
        {CAPITALS} --shots 5 --shuffle-labels |
          attribute model - --vector means --position -1 --metric probability""",
        folder,
    )
    assert_extremes(heads, "6.10 .060, 7.11 .050, 10.7 .022")
    best = sorted(heads, key=lambda row: -row["value"])[:10]
    hooks = [
        f"--hook blocks.{r['layer']}.attn.hook_result:head={r['head']},position=-1" for r in best
    ]
    rows = run(
        f"""set -e
        attn-dump model shown --mean --sum {" ".join(hooks)} -o function
        {CAPITALS} --shots 0 | attribute model - --vector function --add --position -1 \\
          --by layer --hook resid_post --layer 3,4,5,6,7,8 --metric accuracy""",
        folder,
    )
    assert [round(20 * (row["clean"] + row["value"])) for row in rows] == [2, 18, 18, 19, 13, 1]
