"""The whole network: the encoder, the blocks and their loops, the read-out and the loss."""

import copy
import re
import warnings
from collections.abc import Iterator, Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

from iclab.nn.batch import Batch, Prompts, as_dict, read_batch, read_labels
from iclab.nn.block import Block
from iclab.nn.encoder import Encoder
from iclab.nn.hooks import Hooked
from iclab.nn.layers import Linear, make_norm
from iclab.nn.spec import parse_spec
from iclab.records import Record


class Model(Encoder, Hooked):
    """One of iclab's models. Its parameters have the names of the tensors in its file.

    `record` holds the rest of that file: its fields, and the tensors of any vocabulary.
    """

    def __init__(self, record: Record, weights: Mapping[str, Tensor]) -> None:
        spec = parse_spec(record.fields["architecture"])
        super().__init__(spec)
        self.blocks = nn.ModuleList()
        width = spec.encoder.width
        for block_spec in spec.blocks:
            self.blocks.append(block := Block(block_spec, spec, width))
            width = block.output_width
        self.final_norm = make_norm(spec, width, spec.readout.norm)
        if spec.readout.pooler:
            self.pooler = Linear(width, width)
        self.readout_dropout = nn.Dropout(spec.readout.dropout)
        if spec.readout.kind == "linear":
            self.readout = Linear(width, spec.readout.outputs, spec.readout.bias)
        self.record = record
        self.stored_dtypes = {name: weight.dtype for name, weight in weights.items()}
        self.name_hook_points()
        # It follows `to`, and so gives the type and the device even of a model without weights.
        self._like: Tensor
        dtype = torch.float64 if record.fields.get("dtype") == "f64" else torch.float32
        self.register_buffer("_like", torch.empty(0, dtype=dtype), persistent=False)
        self._take_weights(weights)

    @property
    def dtype(self) -> torch.dtype:
        return self._like.dtype

    @property
    def device(self) -> torch.device:
        return self._like.device

    def forward(self, prompts: Prompts) -> Tensor:
        """The output at every point: logits [B, N, classes], or numbers in the shape of the labels.

        A model without a task head gives its last states [B, N, width]. Padding is zeros.
        """
        batch = self._read_batch(prompts)
        *_, stream = self._streams(batch)
        outputs = self._read_out(stream, batch)
        if (real := batch.layout.real) is not None:
            outputs = outputs.where(real[:, batch.layout.point_tokens, None], 0)
        readout = self.spec.readout
        if readout.loss == "mse" and readout.kind != "none":
            return outputs if batch.has_label_axis else outputs.squeeze(-1)
        return outputs

    def loss(self, prompts: Prompts, loops_in_loss: int | None = None) -> Tensor:
        """What `train` minimises: the weighted mean, over the scored points, of their loss.

        A looped model's is the mean over its loops, or over the last `loops_in_loss` of them, which
        alone then carry a gradient.
        """
        if self.spec.readout.kind == "none":
            raise ValueError("the model has no task head; train --from MODEL gives it one")
        if loops_in_loss is not None and not 1 <= loops_in_loss <= self.loops:
            raise ValueError(f"loops_in_loss is {loops_in_loss}, outside 1..{self.loops}")
        batch = self._read_batch(prompts)
        labels, weights = read_labels(prompts, self.spec, self._like)
        total = weights.sum()
        shares = weights / total.where(total > 0, 1)
        losses = []
        for stream in self._streams(batch, loops_in_loss or self.loops):
            outputs = self._read_out(stream, batch)
            if self.spec.readout.loss == "mse":
                by_point = (outputs - labels).square().mean(-1)
            else:
                by_point = -outputs.log_softmax(-1).gather(-1, labels)[..., 0]
            losses.append((shares * by_point).sum())
        return torch.stack(losses).mean()

    @property
    def loops(self) -> int:
        return len(self.blocks) // self.spec.loop_layers if self.spec.loop_layers else 1

    def with_loops(self, loops: int) -> "Model":
        """A model that runs the layers so many times, as `--loops` does. It shares the weights."""
        if (layers := self.spec.loop_layers) is None or loops < 1:
            raise ValueError("only a model trained with --loops can loop, and at least once")
        record = copy.copy(self.record)
        record.fields = copy.deepcopy(record.fields)
        architecture = record.fields["architecture"]
        first = architecture["blocks"][:layers]
        tied = [{"tied-to": i} | block for i, block in enumerate(first)]
        if loops != self.loops:
            if architecture["blocks"] != first + tied * (self.loops - 1):
                raise ValueError("an edit has made the loops differ, so their number cannot change")
            architecture["blocks"] = first + tied * (loops - 1)
        model = Model(record, self.weights())
        model._like, model.stored_dtypes = self._like, self.stored_dtypes
        return model.train(self.training)

    def weights(self) -> dict[str, Tensor]:
        """The parameters, by their names in the model's file. Tied layers have theirs once."""
        weights: dict[str, Tensor] = {}
        for name, weight in self.named_parameters(remove_duplicate=False):
            stored = self._stored_name(name)
            if weights.setdefault(stored, weight) is not weight:
                raise ValueError(f"{name} is tied to {stored}, but is now another parameter")
        return weights

    def _read_batch(self, prompts: Prompts) -> Batch:
        batch = read_batch(prompts, self.spec, self._like)
        trained = self.record.fields.get("task", {}).get("queries", 1)
        if batch.x is not None and trained != 1 and "queries" not in as_dict(prompts):
            warnings.warn(
                f"the prompts do not give 'queries', so only their last point is one; the model's "
                f"task has {trained}",
                stacklevel=1,
            )
        return batch

    def _stored_name(self, name: str) -> str:
        if found := re.match(r"blocks\.(\d+)(\..*)", name):
            owner = self.spec.blocks[int(found[1])].tied_to
            return name if owner is None else f"blocks.{owner}{found[2]}"
        return name

    def _take_weights(self, weights: Mapping[str, Tensor]) -> None:
        taken: dict[str, Tensor] = {}
        for name, place in list(self.named_parameters()):
            stored = self._stored_name(name)
            if stored not in weights or weights[stored].shape != place.shape:
                raise ValueError(f"the architecture needs a tensor {stored} {list(place.shape)}")
            weight = taken.get(stored, weights[stored])
            if not isinstance(weight, nn.Parameter):
                weight = nn.Parameter(weight.to(self.dtype), place.requires_grad)
            owner, _, attribute = name.rpartition(".")
            self.get_submodule(owner).register_parameter(attribute, weight)
            taken[stored] = weight
        if unused := sorted(weights.keys() - taken.keys()):
            raise ValueError(f"the architecture has no place for the tensor {unused[0]}")

    def _streams(self, batch: Batch, last: int | None = None) -> Iterator[Tensor]:
        """The residual stream after each loop, through the final norm. With `last`, only so many
        loops are given, and those before them carry no gradient."""
        x = embedded = self._encode(batch)
        layers, first = len(self.blocks) // self.loops, self.loops - (last or self.loops)
        for loop in range(self.loops):
            with torch.set_grad_enabled(torch.is_grad_enabled() and loop >= first):
                x = x + embedded if loop > 0 else x
                for i in range(loop * layers, (loop + 1) * layers):
                    x = self.blocks[i](x, batch.layout)
                x = self.final_norm(x)
            if loop >= first:
                yield x

    def _read_out(self, stream: Tensor, batch: Batch) -> Tensor:
        """[B, N, outputs]"""
        readout, tokens = self.spec.readout, batch.layout.point_tokens
        x = stream[:, tokens]
        if readout.kind == "none":
            return x
        if readout.pooler:
            x = self.pooler(stream[:, :1]).tanh()
        elif readout.padding is not None:
            x = x.gather(1, _points_read(batch, readout.padding)[..., None].expand_as(x))
        x = self.readout_dropout(x)
        if readout.kind == "linear":
            x = self.readout(x)
        elif readout.kind == "tied":
            x = functional.linear(x, self.embed.get_parameter("weight"))
        x = x[..., -readout.outputs :].expand(-1, len(tokens), -1).contiguous()
        return -x if readout.negate else x


def _points_read(batch: Batch, padding: int) -> Tensor:
    """[B, N]: each point itself, but for a prompt's last the last that is not the padding token."""
    assert batch.tokens is not None and batch.lengths is not None
    point = torch.arange(batch.tokens.shape[1], device=batch.tokens.device)
    last = batch.lengths[:, None] - 1
    stepped_back = point.where((batch.tokens != padding) & (point <= last), 0).amax(1, keepdim=True)
    return torch.where(point == last, stepped_back, point)
