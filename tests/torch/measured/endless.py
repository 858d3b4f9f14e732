"""A job for two ranks that never ends by itself. Rank 1 profiles itself at first, so it is measured later."""

import itertools
import os
import sys

import torch
from torch import distributed

os.environ["GLOO_SOCKET_IFNAME"] = "lo"
distributed.init_process_group("gloo")
rank = distributed.get_rank()
step = torch.compile(lambda x: x @ x)
profile = torch.profiler.profile(acc_events=True)
try:
    for number in itertools.count():
        if rank == 1 and number in (0, 6):
            profile.stop() if number else profile.start()
        distributed.all_reduce(step(torch.ones(4, 4)))
        assert number < 1000
finally:
    sys.stderr.write(f"rank {rank} ended at step {number}\n")
    distributed.destroy_process_group()
