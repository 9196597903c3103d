"""The event files of train --log FOLDER/, read back by TensorBoard."""

import json
import subprocess

import numpy as np
import pytest
from running import run
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

PROMPTS = "gen-task linear-classification --dim 2 --examples 3"
TRAIN = (
    "train --arch gpt2 --layers 1 --width 8 --heads 2 --batch 4 --steps 150 -o model "
    "--validate held-out --validate-every 20 --validate-count 16"
)
TAGS = {
    "train/loss": "loss",
    "train/lr": "lr",
    "train/grad_norm": "grad_norm",
    "validation/loss": "validation_loss",
    "validation/loss_se": "validation_loss_se",
    "validation/accuracy": "validation_accuracy",
}


def viewer(folder, **options):
    return EventAccumulator(str(folder), size_guidance={"scalars": 0}, **options)


def assert_shows(view, log):
    rows = [json.loads(line) for line in log.read_text().splitlines()]
    view.Reload()
    assert set(view.Tags()["scalars"]) == set(TAGS)
    for tag, field in TAGS.items():
        expected = [(row["step"], np.float32(row[field])) for row in rows if field in row]
        assert [(event.step, event.value) for event in view.Scalars(tag)] == expected


def stop_after(steps, folder):
    command = f"{PROMPTS} --count {4 * steps} | {TRAIN} --log logs/run/ --checkpoint checkpoint"
    done = subprocess.run(["bash", "-c", command], cwd=folder, capture_output=True, text=True)
    assert "the input ends" in done.stderr


def test_events_are_the_rows_of_a_plain_log(tmp_path):
    run(f"{PROMPTS} | {TRAIN} --log rows && {PROMPTS} | {TRAIN} --log logs/run/", tmp_path)
    assert (tmp_path / "logs/run/log.ndjson").read_bytes() == (tmp_path / "rows").read_bytes()
    view = viewer(tmp_path / "logs/run")
    assert_shows(view, tmp_path / "rows")
    assert [event.step for event in view.Scalars("train/loss")] == list(range(1, 151))
    written = (tmp_path / "model").stat().st_mtime
    assert view.Scalars("train/loss")[-1].wall_time == pytest.approx(written, abs=60)

    # A new run replaces the old one, also for a viewer that is open.
    run(f"{PROMPTS} --seed 1 | {TRAIN.replace('150', '30')} --log logs/run/", tmp_path)
    for reader in (view, viewer(tmp_path / "logs/run", purge_orphaned_data=False)):
        assert_shows(reader, tmp_path / "logs/run/log.ndjson")


@pytest.mark.parametrize("cut_bytes", [0, 3, 60])
def test_a_resumed_run_has_every_step_once(tmp_path, cut_bytes):
    """As after a kill: the log is ahead of the checkpoint, and may end inside an event."""
    folder = tmp_path / "logs/run"
    stop_after(130, tmp_path)
    checkpoint = (tmp_path / "checkpoint").read_bytes()
    stop_after(145, tmp_path)
    open_viewer = viewer(folder).Reload()
    assert open_viewer.Scalars("train/loss")[-1].step == 145
    (tmp_path / "checkpoint").write_bytes(checkpoint)
    latest = max(folder.glob("events.*"))
    latest.write_bytes(latest.read_bytes()[: -cut_bytes or None])

    run(f"{PROMPTS} | {TRAIN} --log logs/run/ --checkpoint checkpoint", tmp_path)
    run(f"{PROMPTS} | {TRAIN} --log unbroken", tmp_path)
    for view in (open_viewer, viewer(folder), viewer(folder, purge_orphaned_data=False)):
        assert_shows(view, tmp_path / "unbroken")
