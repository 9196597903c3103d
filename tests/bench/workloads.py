"""The sizes of the benchmark's workloads, their commands, and their arithmetic."""

import math
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Workload:
    arch: str
    batch: int
    layers: int
    length: int  # tokens for `counting`, and otherwise examples
    dim: int = 0
    queries: int = 1
    width: int = 0
    heads: int = 1

    @property
    def task(self) -> str:
        if self.arch == "counting":
            return f"histogram --alphabet {max(32, self.length)} --length {self.length}"
        return (
            f"linear-regression --dim {self.dim} --examples {self.length} --queries {self.queries}"
        )

    @property
    def train(self) -> str:
        sizes = {
            "counting": f"--mixing dot --softmax --width {self.width} --mlp-width {self.width}",
            "lsa": f"--heads {self.heads} --lr {0.01 if self.layers < 10 else 0}",  # or it diverges
        }.get(self.arch, f"--heads {self.heads} --width {self.width}")
        return f"--arch {self.arch} --layers {self.layers} {sizes} --batch {self.batch}"

    @property
    def flops(self) -> float:
        """Of a step of the peers' network, whose backward pass is twice its forward one."""
        return 2 * 3 * self.batch * self._multiply_adds()

    @property
    def needed_flops(self) -> float:
        """Less what iclab skips: hidden scores, and the last layer's rows that nothing reads."""
        n, d, side = self.length, self.width, self.dim + 1
        tokens = 2 * (n + 1)
        decoder = self.layers * tokens * (tokens - 1) * d
        decoder += (n + 1) * d * (2 * d + self._mlp_columns() + tokens)
        skipped = {
            "lsa": self.heads * side**2 * (2 * side - 3),
            "linear": 2 * n * d * (d + n),
            "gpt2": decoder,
            "llama": decoder,
        }.get(self.arch, 0)
        return self.flops - 2 * 3 * self.batch * skipped

    def _multiply_adds(self) -> float:
        n, d, layers = self.length, self.width, self.layers
        if self.arch == "counting":  # the last MLP has n + 1 outputs
            return n * d * (layers * (4 * d + 2 * n) - d + n + 1)
        if self.arch == "lsa":  # the first Gram matrix has no backward pass
            side = self.dim + 1
            products = 2 * self.heads * layers + 2 * (layers - 1)
            return side**2 * (products * side + layers + n / 3)
        if self.arch == "linear":
            tokens = n + self.queries
            return layers * 2 * d * ((tokens + n) * d + tokens * n)
        tokens = 2 * (n + 1)
        return layers * tokens * d * (4 * d + self._mlp_columns() + 2 * tokens)

    def _mlp_columns(self) -> int:
        """The weights of a decoder's MLP, over the width."""
        d = self.width
        return 3 * 16 * math.ceil(8 * d // 3 / 16) if self.arch == "llama" else 8 * d

    def changed(self, changes: dict[str, int]) -> "Workload":
        return replace(self, **changes)


WORKLOADS = {
    "counting": Workload("counting", batch=32, layers=1, length=10, width=32),
    "lsa": Workload("lsa", batch=1024, layers=3, length=20, dim=5),
    "linear": Workload("linear", batch=64, layers=4, length=6, dim=8, queries=4, width=64, heads=8),
    "gpt2-tiny": Workload("gpt2", batch=64, layers=3, length=10, dim=5, width=64, heads=2),
    "gpt2-small": Workload("gpt2", batch=64, layers=6, length=40, dim=20, width=128, heads=4),
    # Garg et al.'s model.
    "gpt2-standard": Workload("gpt2", batch=64, layers=12, length=40, dim=20, width=256, heads=8),
    "llama": Workload("llama", batch=64, layers=3, length=10, dim=5, width=64, heads=2),
}

# Times faster than the fastest peer.
TARGETS = {
    "counting": 7,
    "lsa": 5,
    "linear": 5,
    "gpt2-tiny": 3.5,
    "gpt2-small": 2.3,
    "gpt2-standard": 2,
    "llama": 2,
}

# Odd widths on both sides of a whole number of vectors, other head counts and other batches.
NEIGHBOURS: dict[str, list[dict[str, int]]] = {
    "counting": [{"width": 31}, {"width": 33}, {"length": 11}, {"batch": 25}, {"batch": 50}],
    "lsa": [{"dim": 4}, {"dim": 6}, {"heads": 2}, {"batch": 700}, {"batch": 1100}],
    "linear": [
        {"width": 63, "heads": 7},
        {"width": 65, "heads": 5},
        {"heads": 4},
        {"heads": 16},
        {"batch": 50},
        {"batch": 100},
    ],
    "gpt2-tiny": [
        {"width": 63, "heads": 3},
        {"width": 65, "heads": 5},
        {"heads": 1},
        {"heads": 4},
        {"batch": 50},
        {"batch": 100},
    ],
    "gpt2-small": [
        {"width": 125, "heads": 5},
        {"width": 129, "heads": 3},
        {"heads": 2},
        {"heads": 8},
        {"batch": 50},
        {"batch": 100},
    ],
    "llama": [  # RoPE needs heads of an even size
        {"width": 62, "heads": 1},
        {"width": 66, "heads": 3},
        {"heads": 1},
        {"heads": 4},
        {"batch": 50},
        {"batch": 100},
    ],
}
