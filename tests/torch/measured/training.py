"""Training with layers that share a graph, gradient accumulation, a break, a recompilation and a profiler of its own."""

import sys

import sitecustomize
import torch
from torch import nn


class Layer(nn.Module):
    def __init__(self):
        super().__init__()
        self.inner = nn.Linear(8, 8, bias=False)

    def forward(self, x):
        return self.inner(x)


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.drop = nn.Dropout()
        self.layers = nn.ModuleList(torch.compile(Layer()) for _ in range(3))

    def forward(self, x):
        for layer in self.layers:
            x = self.drop(layer(x))
        return x


@torch.compile(backend="eager")
def faulty(x):
    y = x + 1
    print("a break")
    return y


torch.manual_seed(0)
for rows in (2, 3):
    faulty(torch.ones(rows))
net = Net()
optimizer = torch.optim.AdamW(net.parameters())
batches = torch.utils.data.DataLoader(torch.randn(16 * 8, 8), batch_size=8, num_workers=1)

# It starts in the midst of the recorder's first profile.
schedule = torch.profiler.schedule(wait=5, warmup=1, active=1, repeat=1)
profile = torch.profiler.profile(schedule=schedule, acc_events=True)
profile.start()
for batch in batches:
    with torch.profiler.record_function("iteration"):
        for half in batch.chunk(2):
            net(half.requires_grad_()).square().sum().backward()
        optimizer.step()
        profile.step()
profile.stop()
torch.compile(optimizer.step, backend="eager")()

print("weights", [weight.tolist() for weight in net.parameters()], torch.rand(1).item())
print("own profile", sum(event.name == "aten::mm" for event in profile.events()))
print("own ranges", [event.name for event in profile.events() if "fusescope" in event.name])
print("compiled", dict(torch._dynamo.utils.counters["stats"]))
print("site", sitecustomize.TORCH_WAS_LOADED, sys.gettrace(), [each for each in sys.path if "recorder" in each])
