"""The Python package's pipelines: errors, interrupts, progress, quoting and figures."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import iclab

TASK = "gen-task linear-regression --dim 2 --examples 4"
TRAIN = "train --arch lsa --threads 1"
ENDLESS = f"{TASK} | {TRAIN} --steps 1000000000"


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(Path(iclab.__file__).parents[1]))


def processes_here():
    """The names of the live processes in the test's folder, other than the test itself."""
    names = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if (process / "cwd").readlink() == Path.cwd() and int(process.name) != os.getpid():
                names.append((process / "comm").read_text().strip())
        except OSError:
            continue
    return names


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, processes_here()
        time.sleep(0.02)


def message_of(pipeline, **options):
    with pytest.raises(iclab.PipelineError) as raised:
        iclab.run(pipeline, **options)
    return str(raised.value)


def test_importing_loads_no_large_library():
    code = (
        "import sys, iclab; {}; print(*sorted({{'numpy', 'pandas', 'torch'}} & set(sys.modules)))"
    )
    for use, loaded in [("pass", ""), ("iclab.prompts, iclab.run, iclab.figure", "numpy")]:
        printed = subprocess.check_output([sys.executable, "-c", code.format(use)], text=True)
        assert printed.strip() == loaded


def test_every_name_exists_and_pytorch_is_optional():
    assert all(callable(getattr(iclab, name)) for name in dir(iclab))
    code = "import sys, iclab; sys.modules['torch'] = None; iclab.load"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "iclab.load needs PyTorch" in done.stderr


@pytest.mark.parametrize(
    "failing, pipeline",
    [
        ("gen-task no-such-task", "{} | train --arch lsa | eval-risk --held-out"),
        ("train --arch nothing", f"{TASK} | {{}} | eval-risk --held-out"),
        ("eval-risk --baseline nothing", f"{TASK} | {TRAIN} --steps 50 | {{}}"),
        ("eval-risk --baseline nothing", "yes '' | {}"),
        ("gen-task no-such-task", "for seed in 1 2; do {} | train --arch lsa; done | eval-risk"),
        ("gen-task no-such-task", "eval-risk <({}) --baseline ols"),
        ("gen-task no-such-task", "cat <({})"),
        ("gen-task no-such-task", "echo chatter >&2; {}; touch never"),
        ("gen-task no-such-task", "{} && touch never"),
        ("eval-risk /dev/null --baseline ols", "{}"),
    ],
)
@pytest.mark.parametrize("progress", [False, True])
def test_the_error_is_the_failing_tools_own(failing, pipeline, progress):
    alone = subprocess.run(["bash", "-c", f"{TASK} | {failing}"], capture_output=True, text=True)
    assert message_of(pipeline.format(failing), progress=progress) == alone.stderr.strip()
    assert not Path("never").exists()


def test_other_programs_are_blamed_for_their_failures(capsys):
    crashed = message_of(f"python3 -c '1 / 0' | {TRAIN}")
    assert crashed.endswith("ZeroDivisionError: division by zero")
    assert "train" not in crashed + capsys.readouterr().err
    assert message_of(f"false | {TRAIN}") == "command 1 of 2 exited with code 1"
    assert message_of(f"sh -c 'kill -9 $$' | {TRAIN}").endswith("1 of 2 was ended by SIGKILL")
    assert message_of("true\ngen-tusk") == "bash: line 2: gen-tusk: command not found"
    assert "syntax error" in message_of("gen-task | | train")
    assert "SIGPIPE" in message_of("python3 -c 'while True: print(1)' | head -n 1")


def test_losing_a_reader_is_no_failure():
    assert iclab.run("yes | head -n 1; yes n | head -n 1") == b"y\nn\n"
    assert iclab.run("false || echo recovered") == b"recovered\n"
    assert "&& was not run" in message_of("yes | head -n 1 && echo skipped")


def test_an_error_keeps_the_codes_and_the_rows_so_far():
    with pytest.raises(iclab.PipelineError) as raised:
        iclab.rows(f"{TASK} | eval-risk --baseline ols; true | gen-task nothing | cat")
    assert raised.value.codes == (0, 2, 0)
    assert list(iclab.rows("cat", input=raised.value.stdout).metric) == ["mse", "excess"]


def test_missing_tools_are_named(monkeypatch):
    Path("bash").symlink_to("/bin/bash")
    monkeypatch.setenv("PATH", str(Path.cwd()))
    monkeypatch.setattr(sys, "executable", str(Path("python").absolute()))
    assert "add build/bin" in message_of("gen-task histogram")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_stopping_python_ends_every_process_and_saves_the_checkpoint(stop):
    files = "--checkpoint saved --log log --log-every 100 2>/dev/null"
    pipeline = f"sleep 600 & {ENDLESS} {files} | eval-risk"
    code = f"""
import iclab, signal
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    iclab.run({pipeline!r})
except KeyboardInterrupt:
    print("interrupted")
"""
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as python:
        try:
            wait_until(lambda: Path("log").exists() and Path("log").stat().st_size > 0)
            assert {"sleep", "gen-task", "train", "eval-risk"} <= set(processes_here())
            python.send_signal(stop)
            printed = python.communicate(timeout=60)[0]
        finally:
            python.kill()
    if stop == signal.SIGINT:
        assert printed == b"interrupted\n" and processes_here() == []
    wait_until(lambda: processes_here() == [])
    (model,) = iclab.read("cat saved")
    assert model.fields["step"] > 0


def test_leaving_a_stream_ends_it_and_leaks_no_descriptor():
    before = os.listdir("/proc/self/fd")
    for _ in iclab.prompts(TASK):
        assert "gen-task" in processes_here()
        break
    with pytest.raises(FileNotFoundError):
        iclab.run("true", cwd="absent")
    assert processes_here() == [] and os.listdir("/proc/self/fd") == before


def test_a_long_run_shows_its_progress(capsys):
    shown = ""

    def until_a_bar_is_shown():
        nonlocal shown
        deadline = time.monotonic() + 60
        for block in iclab.prompts(TASK):
            shown += capsys.readouterr().err
            if "/1000000000 steps" in shown or time.monotonic() > deadline:
                raise KeyboardInterrupt
            yield block

    with pytest.raises(KeyboardInterrupt):
        iclab.run(f"{TRAIN} --steps 1000000000", input=until_a_bar_is_shown(), progress=True)
    assert shown.startswith("\rtrain [") and "\033" not in shown and "\n" not in shown
    assert capsys.readouterr().err.endswith(" \r")  # the bar is erased


def test_warnings_are_passed_on(capsys):
    iclab.run(f"{TASK} | eval-risk --baseline ols -o rows.csv")
    assert capsys.readouterr().err.startswith("eval-risk: warning: rows.csv is written as NDJSON")


@pytest.mark.parametrize("text", ["a b", "it's", '"q" \\', "$(touch hit); `touch hit` *", "é\n{x}"])
def test_quoted_values_reach_the_tools_as_text(text):
    folder = Path(text)
    folder.mkdir()
    model = Path(f"-{text}")
    named = f"--name {iclab.quote(text)} -o {iclab.quote(model)}"
    iclab.run(f"{TASK} | {TRAIN} --steps 1 {named}", cwd=folder)
    risks = iclab.rows(f"eval-risk {iclab.quote([folder / model, '--held-out'])} --count 9")
    assert set(risks["model.name"]) == {text}
    assert [path.name for path in Path().rglob("*")] == [text, model.name]


def test_numbers_are_quoted_as_the_tools_read_them():
    values = [np.float32(0.1), np.int64(3), 1e-7, True, np.False_, "", np.arange(2)]
    assert iclab.quote(values) == "0.1 3 1e-07 true false '' 0 1"
    with pytest.raises(TypeError):
        iclab.quote(None)


def test_a_dataframe_gives_the_same_figure_as_its_rows():
    models = f"for n in 1 2; do {TASK} | {TRAIN} --steps 9 --layers $n; done"
    iclab.run(f"{models} | eval-risk --held-out --count 99 --baseline ols -o risks")
    figure = iclab.figure("plot-results --x model.layers", input=iclab.rows("cat risks"))
    assert figure._repr_svg_().encode() == iclab.run("plot-results risks --x model.layers")
    figure.save("figure.svg")
    assert ElementTree.parse("figure.svg").getroot().tag.endswith("svg")
    assert "<svg" in iclab.figure(input=np.eye(3)).svg
    with pytest.raises(ValueError, match="writes no figure"):
        iclab.figure("cat risks")
