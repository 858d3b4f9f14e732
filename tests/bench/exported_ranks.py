"""Runs an exported module's collectives as two NCCL ranks that share one GPU, against eager PyTorch."""

from __future__ import annotations

import os
from pathlib import Path

import torch
import torch.distributed as dist

import exported_ops

RANKS = 2


def run_rank(rank: int, file: Path, graph: Path) -> None:
    # NCCL refuses two ranks on one GPU, unless it takes them for two hosts.
    os.environ |= {"NCCL_HOSTID": f"rank-{rank}", "NCCL_SOCKET_IFNAME": "lo", "NCCL_NET": "Socket"}
    store = dist.FileStore(str(file.with_suffix(".store")), RANKS)
    dist.init_process_group("nccl", store=store, rank=rank, world_size=RANKS)
    torch.manual_seed(rank)  # with equal inputs, shards in the wrong order would pass
    verdict = exported_ops.agrees_with_eager(exported_ops.load(file), graph)
    file.with_suffix(f".rank{rank}").write_text(verdict)
    dist.destroy_process_group()


def agrees_on_each_rank(file: Path, graph: Path) -> str:
    torch.multiprocessing.spawn(run_rank, (file, graph), nprocs=RANKS)
    return "; ".join(f"rank {rank}: {file.with_suffix(f'.rank{rank}').read_text()}" for rank in range(RANKS))
