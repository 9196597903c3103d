"""A pipeline's prompts as a PyTorch dataset."""

import itertools
from collections.abc import Iterator
from typing import Any, Unpack

import numpy as np
import torch
from numpy.typing import NDArray
from torch.utils.data import IterableDataset, get_worker_info

from iclab.batches import prompts
from iclab.pipeline import Options


class PromptDataset(IterableDataset[dict[str, torch.Tensor]]):
    """Dicts of tensors, with integers as int64. Each pass runs the pipeline again.

    An item is one prompt. With `batch` it is a whole batch, which is much faster than having a
    DataLoader stack them. Each worker of a DataLoader runs the pipeline and keeps its own share.
    """

    def __init__(self, pipeline: str, batch: int | None = None, **options: Unpack[Options]) -> None:
        self.pipeline, self.batch, self.options = pipeline, batch, options

    def __iter__(self) -> Iterator[dict[str, torch.Tensor]]:
        worker = get_worker_info()
        first, stride = (worker.id, worker.num_workers) if worker else (0, 1)
        return itertools.islice(self._items(), first, None, stride)

    def _items(self) -> Iterator[dict[str, torch.Tensor]]:
        for block in prompts(self.pipeline, self.batch, **self.options):
            tensors = {name: _as_tensor(array) for name, array in block.items()}
            queries = block.fields.get("queries", 1)
            fields = {} if queries == 1 else {"queries": torch.tensor(queries)}
            if self.batch is not None:
                yield tensors | fields
                continue
            for index in range(block.count):
                yield {name: tensor[index] for name, tensor in tensors.items()} | fields


def _as_tensor(array: NDArray[Any]) -> torch.Tensor:
    return torch.from_numpy(array.astype(np.int64) if array.dtype.kind in "iu" else array)
