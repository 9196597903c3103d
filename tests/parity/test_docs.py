"""Runs every command in the manual: each page's code blocks and tables, in a folder of their own.

A block whose first line is a comment with a file's name is written to that file. docs_given.sh
makes the files that a page takes for granted. Training is cut to a few steps, and models from the
hub are tiny random ones. Make targets are only looked up, CMake is not run and Slurm gets a dry
run, since other tests run those.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^```(sh|console|python|make)\n(.*?)^```", re.MULTILINE | re.DOTALL)
TABLED = re.compile(r"^\|[^|]*\| (`(?:gen-task|cat-records) .*) \|$", re.MULTILINE)
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]

STAND_INS = {
    "train": 'exec {real} "$@" --steps 6',
    "sweep": '[[ $* != *ON=slurm* ]] || set -- "$1" -n\nexec "$0-itself" "$@"',
    # The sweeps' own calls start with an option.
    "make": '[[ $1 == -* ]] && exec {real} "$@"\n'
    "for word; do [[ $word == *=* ]] ||\n"
    '{real} -pq -C {root} clean | grep -q "^$word:" || exit; done',
    "hf": "case $2 in *gpt2) kind=gpt2 ;; *SmolLM2*) kind=llama ;; *) kind=bert ;; esac\n"
    'cp -r tiny/$kind "$4"',
    "python3": f'exec {sys.executable} "$@"',
    "cmake": "",
    "ctest": "",
}


def prose_of(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def test_the_code_that_is_shown_is_in_the_library():
    source = "".join("".join(path.read_text().split()) for path in ROOT.glob("lib/**/*.cpp"))
    shown = re.findall(r"```cpp\n(.*?)```", (ROOT / "docs/extending.md").read_text(), re.DOTALL)
    assert len(shown) == 9
    for piece in "\n".join(shown).split("\n\n"):
        assert "".join(piece.split()) in source


def test_every_flag_that_is_named_exists():
    tools = [path.stem for path in ROOT.glob("tools/*.cpp")]
    declared = "".join(
        subprocess.check_output([tool, "--completion-of", tool], text=True) for tool in tools
    )
    known = set(re.findall(r"--[a-z0-9-]+", declared))
    for page in PAGES:
        for code in re.findall(r"`([^`]+)`", prose_of(page)):
            is_slurms = page.stem == "sweeps" and code.startswith("--")
            if code.startswith(("--", *tools)) and not is_slurms:
                assert set(re.findall(r"--[a-z][a-z0-9-]*", code)) <= known, f"{page.name}: {code}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_page(page, tmp_path):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose_of(page)):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", linked.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]

    stand_ins = tmp_path / "stand-ins"
    stand_ins.mkdir()
    for name, text in STAND_INS.items():
        (stand_ins / name).write_text(
            "#!/bin/bash\n" + text.format(real=shutil.which(name), root=ROOT) + "\n"
        )
        (stand_ins / name).chmod(0o755)
    (stand_ins / "sweep-itself").symlink_to(shutil.which("sweep"))  # it puts its own folder on PATH
    (tmp_path / "data").symlink_to(ROOT / "data")
    env = os.environ | {"PATH": f"{stand_ins}:{os.environ['PATH']}", "MAKEFLAGS": ""}
    env["PYTHONPATH"] = str(ROOT / "lib/python")

    def run(*command):
        done = subprocess.run(
            command, cwd=tmp_path, env=env, capture_output=True, text=True, stdin=subprocess.DEVNULL
        )
        assert done.returncode == 0, f"{command[-1]}\n{done.stderr}"

    run("bash", Path(__file__).with_name("docs_given.sh"), page.stem)
    for language, code in BLOCK.findall(page.read_text()):
        if named := re.match(r"# (\S+\.\w+)\n", code):
            (tmp_path / named[1]).write_text(code)
        elif language == "python":
            run(sys.executable, "-c", code)
        elif language != "make":
            lines = re.findall(r"^\$ (.*)", code, re.MULTILINE) if language == "console" else [code]
            run("bash", "-ec", "\n".join(lines))
    for cell in TABLED.findall(page.read_text()):
        for command in re.findall(r"`([a-z][^`]*)`", cell):
            run("bash", "-ec", command.replace(r"\|", "|") + " >/dev/null")
