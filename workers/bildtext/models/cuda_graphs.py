"""Replays a function's CUDA kernels as one graph. Launching them one by one from Python leaves a GPU mostly idle."""

import threading
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

type BatchFunction = Callable[[Tensor], tuple[Tensor, ...]]

BATCH_SIZES = (1, 4, 16, 32, 64, 128, 256)
"""A graph has static shapes, so a batch is padded to the next of these sizes."""
_WARMUP_CALLS = 3
_LOCK = threading.Lock()
"""Shared by all graphs: torch allows one capture per process at a time, and no concurrent work on the device."""


class _CapturedGraph(NamedTuple):
    """A CUDA graph with the static tensors that it reads and writes."""

    graph: torch.cuda.CUDAGraph
    input_batch: Tensor
    outputs: tuple[Tensor, ...]


class CudaGraphRunner:
    """Runs `function` on `device` as a CUDA graph, captured on first use for each of `BATCH_SIZES`.

    `function` must process rows independently, return tensors whose first dimension is the batch, and never
    synchronize with the device.
    """

    def __init__(self, function: BatchFunction, device: str) -> None:
        self._function = function
        self._device = device
        self._graphs: dict[int, _CapturedGraph] = {}

    @torch.inference_mode()
    def __call__(self, batch: Tensor) -> tuple[Tensor, ...]:
        """Apply the function to a CPU `batch` of any size and return CPU tensors. Blocks while another graph runs."""
        with _LOCK, torch.cuda.device(self._device):
            outputs = [self._replay_graph(chunk) for chunk in torch.split(batch, BATCH_SIZES[-1])]
        return tuple(map(torch.cat, zip(*outputs, strict=True)))

    def _replay_graph(self, batch: Tensor) -> list[Tensor]:
        """Run `batch` through the smallest graph that holds it, and return the outputs without the padding rows."""
        size = next(size for size in BATCH_SIZES if size >= len(batch))
        if size not in self._graphs:
            self._graphs[size] = self._capture_graph(batch.new_zeros(size, *batch.shape[1:], device=self._device))
        captured = self._graphs[size]
        captured.input_batch[: len(batch)].copy_(batch)
        captured.graph.replay()
        return [output[: len(batch)].cpu() for output in captured.outputs]

    def _capture_graph(self, batch: Tensor) -> _CapturedGraph:
        """Warm the function up, then record one call with `batch` as the graph's static input."""
        # The libraries select their kernels and workspaces on the first calls, which a graph must not record.
        warmup_stream = torch.cuda.Stream()  # type: ignore[no-untyped-call]
        warmup_stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(warmup_stream):
            for _ in range(_WARMUP_CALLS):
                self._function(batch)
        torch.cuda.current_stream().wait_stream(warmup_stream)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, capture_error_mode="thread_local"):
            outputs = self._function(batch)
        return _CapturedGraph(graph, batch, outputs)
