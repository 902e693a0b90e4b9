"""One rank of ResNet-18 under DistributedDataParallel, for ranks.py to start with mpirun.

Its arguments are the whole batch, a picture's side, the steps, and a folder to meet in.
"""

import os
import sys
import time

import torch
import torchvision
from torch import distributed

from bench.torch_peer import train_step

if __name__ == "__main__":
    batch, side, steps = map(int, sys.argv[1:4])
    rank, ranks = (int(os.environ[f"OMPI_COMM_WORLD_{key}"]) for key in ("RANK", "SIZE"))
    os.sched_setaffinity(0, [sorted(os.sched_getaffinity(0))[rank]])
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    torch.set_num_threads(1)
    distributed.init_process_group(
        "gloo", f"file://{sys.argv[4]}/meeting", rank=rank, world_size=ranks
    )
    network = torchvision.models.resnet18().to(memory_format=torch.channels_last)
    if ranks > 1:
        network = torch.nn.parallel.DistributedDataParallel(network)
    optimizer = torch.optim.SGD(network.parameters(), 0.003, momentum=0.9, weight_decay=5e-4)
    x = torch.randn(batch // ranks, 3, side, side).to(memory_format=torch.channels_last)
    y = torch.randint(1000, (len(x),))
    for _ in range(2):  # The second step is the first with its buckets in order.
        train_step(network, optimizer, x, y)
    start = time.perf_counter()
    for _ in range(steps):
        train_step(network, optimizer, x, y)
    if rank == 0:
        print(steps * batch / (time.perf_counter() - start))
    distributed.destroy_process_group()
