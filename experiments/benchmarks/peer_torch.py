"""PyTorch with a fused optimiser. If asked, with `compile`, or as a single-threaded process for each core."""

import importlib
import itertools
import sys

import torch
from cases import CORES, chosen_case
from timing import time_peer

case, processes = chosen_case(), CORES if "per-core" in sys.argv else 1
work = importlib.import_module(
    {"shakespeare_gpt": "torch_text", "burgers": "torch_burgers"}.get(case.model, "torch_images")
)
mode = "reduce-overhead" if work.device == "cuda" else None  # with CUDA graphs
loss_of = torch.compile(work.loss, mode=mode) if "compile" in sys.argv else work.loss
torch.set_num_threads(CORES // processes)
torch.backends.cudnn.benchmark = True
torch.backends.cudnn.allow_tf32 = False  # our float32 does not round either


def new_run(seed):
    torch.manual_seed(seed)
    model, optimizer = work.learner()

    def take_steps(first, last):
        for batch in itertools.islice(work.batches(), last - first):
            optimizer.zero_grad()
            with torch.autocast(work.device, torch.bfloat16, enabled=case.precision == "bfloat16"):
                loss = loss_of(model, *batch)
            loss.backward()
            optimizer.step()
        loss.item()

    return take_steps


if __name__ == "__main__":
    time_peer(case, new_run, processes)
