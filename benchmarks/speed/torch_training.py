"""The training step that the PyTorch peers share."""

import ctypes

import torch

from benchmarks.speed.measuring import CORES

torch.set_num_threads(CORES)
torch.set_flush_denormal(True)  # As TensorFlow does.
torch.manual_seed(0)
# Have glibc keep freed memory, as a caching allocator would, so that large tensors cost no page faults.
_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4
ctypes.CDLL(None).mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)
ctypes.CDLL(None).mallopt(_M_MMAP_MAX, 0)


def descend(optimizer, loss, clip=5.0):
    optimizer.zero_grad()
    loss.backward()
    weights = [weight for group in optimizer.param_groups for weight in group["params"]]
    torch.nn.utils.clip_grad_norm_(weights, clip, foreach=True)
    optimizer.step()


def stepper(model, rate):
    """A function that trains on one batch, for a model whose `forward` gives the loss."""
    optimizer = torch.optim.Adam(model.parameters(), rate, fused=True)
    return lambda batch: descend(optimizer, model(*batch))


def padded(sequences):
    longest = max(map(len, sequences))
    return torch.tensor([[*each, *[0] * (longest - len(each))] for each in sequences])


def shared_dropout(steps, rate):
    """Dropout on `[time, rows, width]` with one mask for a row, which is the cheapest to draw."""
    return steps * (torch.rand(steps.shape[1:]) >= rate).div(1 - rate)
