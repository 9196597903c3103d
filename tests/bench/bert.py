"""A fine-tuning step of bert-base on MRPC, beside transformers with dynamic padding.

Both sides take the same batches, the first of the training set, with dropout, clipping and AdamW.
Both leave out their first step. Run as a script, this is the peer.
"""

import json
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

MODEL = "google-bert/bert-base-uncased"
BATCH, STEPS = 32, 5
TARGET, MOST_MEGABYTES = 1.3, 4000
ATTENTIONS = ("sdpa", "eager")


def peer(folder: str, prompts_path: str, attention: str) -> None:
    """Writes a line after each step, as `train --log` does."""
    import torch
    from transformers import BertForSequenceClassification

    model = BertForSequenceClassification.from_pretrained(folder, attn_implementation=attention)
    model.train()
    optimizer = torch.optim.AdamW(model.parameters(), lr=2e-5, weight_decay=0, fused=True)
    prompts = [json.loads(line) for line in Path(prompts_path).read_text().splitlines()]
    for first in range(0, len(prompts), BATCH):
        batch = {
            key: torch.tensor([prompt[key] for prompt in prompts[first : first + BATCH]]).long()
            for key in ("tokens", "token_types", "lengths", "label")
        }
        longest = int(batch["lengths"].max())
        loss = model(
            input_ids=batch["tokens"][:, :longest],
            token_type_ids=batch["token_types"][:, :longest],
            attention_mask=torch.arange(longest) < batch["lengths"][:, None],
            labels=batch["label"],
        ).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()
        optimizer.zero_grad()
        print(loss.item(), flush=True)


def time_steps(command: str, scratch: str) -> tuple[float, float]:
    """The mean milliseconds between the command's lines, and its peak megabytes."""
    line = f"env time -f %M -o memory {command} 2>errors"
    with subprocess.Popen(line, shell=True, cwd=scratch, stdout=subprocess.PIPE) as process:
        times = [time.perf_counter() for _ in process.stdout or ()]
    if process.returncode != 0 or len(times) != STEPS:
        sys.exit(f"{command}\n{Path(scratch, 'errors').read_text()}")
    kibibytes = int(Path(scratch, "memory").read_text())
    return 1e3 * (times[-1] - times[0]) / (STEPS - 1), kibibytes * 1024 / 1e6


def report_line(glue: str | None, rounds: int) -> str:
    if not glue:
        return "bert: not run; give GLUE=FOLDER, which holds MRPC/"
    from huggingface_hub import snapshot_download

    patterns = ["config.json", "model.safetensors", "tokenizer*.json"]
    folder = shlex.quote(snapshot_download(MODEL, allow_patterns=patterns))
    script = shlex.join([sys.executable, str(Path(__file__).resolve())])
    commands = {name: f"{script} {folder} prompts {name}" for name in ATTENTIONS}
    commands["iclab"] = (
        f"train prompts --from model --steps {STEPS} --batch {BATCH}"
        " --log /dev/stdout --log-every 1 -o /dev/null"
    )
    runs: dict[str, list[tuple[float, float]]] = {name: [] for name in commands}
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run(
            f"edit-model --import {folder} -o model && gen-task glue --set mrpc --vocabulary model"
            f" --data {shlex.quote(str(Path(glue).expanduser().resolve()))}"
            f" --count {BATCH * STEPS} --format ndjson -o prompts",
            shell=True,
            cwd=scratch,
            check=True,
        )
        for _ in range(rounds):
            for name in (ATTENTIONS[0], "iclab", *ATTENTIONS[1:]):
                runs[name].append(time_steps(commands[name], scratch))
    ms = {name: median(run[0] for run in timings) for name, timings in runs.items()}
    megabytes = {name: max(run[1] for run in timings) for name, timings in runs.items()}
    ratio = min(ms[name] for name in ATTENTIONS) / ms["iclab"]
    sides = ", ".join(
        f"{name} {ms[name]:.0f} ms in {megabytes[name]:.0f} MB" for name in ("iclab", *ATTENTIONS)
    )
    meets_target = ratio >= TARGET and megabytes["iclab"] < MOST_MEGABYTES
    return f"bert step: {sides}; ratio {ratio:.2f} (target {TARGET}, in {MOST_MEGABYTES} MB)" + (
        "" if meets_target else "  below target"
    )


if __name__ == "__main__":
    peer(*sys.argv[1:])
