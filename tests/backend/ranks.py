"""One of two ranks: python ranks.py RANK FOLDER. Its cache is the other's too."""

import copy
import os
import sys
import warnings

import torch
import torch.distributed as dist
import torch.distributed._functional_collectives as functional
from compiled import DEVICE, ON_GPU, compiled
from torch import nn
from torch.distributed.device_mesh import DeviceMesh
from torch.distributed.fsdp import fully_shard

import fusescope


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(6, 6)

    def forward(self, x):
        return nn.functional.gelu(self.linear(x))


def model_and_gradients(batches):
    """The gradients are the mean of the ranks'."""
    torch.manual_seed(0)
    model = nn.Sequential(Block(), Block()).to(DEVICE)
    twin = copy.deepcopy(model)
    twin(batches).square().mean().backward()
    return model, [weight.grad for weight in twin.parameters()]


def data_parallel(group, batches):
    model, wanted = model_and_gradients(batches)
    step = compiled(nn.parallel.DistributedDataParallel(model, process_group=group, gradient_as_bucket_view=True))
    for _ in range(3):
        model.zero_grad()
        step(batches[group.rank()]).square().mean().backward()
        torch.testing.assert_close([weight.grad for weight in model.parameters()], wanted)


def sharded(group, batches):
    model, wanted = model_and_gradients(batches)
    mesh = DeviceMesh.from_group(group, DEVICE)
    for i, layer in enumerate(model):
        model[i] = fully_shard(compiled(layer), mesh=mesh)
    fully_shard(model, mesh=mesh)
    for _ in range(2):
        model.zero_grad()
        model(batches[group.rank()]).square().mean().backward()
        torch.testing.assert_close([weight.grad.full_tensor() for weight in model.parameters()], wanted)


def collectives(group, batches):
    def step(x):
        total = functional.all_reduce(x.sin(), "sum", group)
        return functional.all_gather_tensor(total * x, 0, group).cos()

    wanted = (batches.sin().sum(0) * batches).flatten(0, 1).cos()
    for kernels in ("fusescope", "auto"):
        ours = compiled(step, kernels=kernels)
        for _ in range(12):
            torch.testing.assert_close(ours(batches[group.rank()]), wanted)
    left = [launch for launch in fusescope.report()[-2]["launches"] if launch["by"] == "inductor"]
    assert len(left) == 4 and all("your process group" in launch["why"] for launch in left), left


def main(rank, folder):
    os.environ |= {"NCCL_HOSTID": f"rank{rank}", "NCCL_SOCKET_IFNAME": "lo", "GLOO_SOCKET_IFNAME": "lo"}
    warnings.filterwarnings("error", message="Fusescope")
    dist.init_process_group("nccl" if ON_GPU else "gloo", f"file://{folder}/store", rank=rank, world_size=2)
    group = dist.new_group([0, 1])
    torch.manual_seed(1)
    batches = torch.randn(2, 4, 6).to(DEVICE)
    for case in (data_parallel, sharded, collectives):
        torch.compiler.reset()
        earlier = len(fusescope.report())
        case(group, batches)
        graphs = fusescope.report()[earlier:][: 1 if case is collectives else None]  # auto may choose either side
        assert graphs and all(any(each["by"] == "fusescope" for each in graph["launches"]) for graph in graphs), graphs
        print(case.__name__, "agrees")
    dist.destroy_process_group()


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2])
