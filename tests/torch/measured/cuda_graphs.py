"""Training with CUDA graphs and an eager optimizer."""

import torch
from torch import nn

torch.manual_seed(0)
torch.cuda.memory._record_memory_history()
net = nn.Sequential(nn.Linear(256, 256, bias=False), nn.Tanh()).cuda()
step = torch.compile(lambda x: net(x), mode="reduce-overhead")
optimizer = torch.optim.SGD(net.parameters(), momentum=0.9)
for _ in range(40):
    optimizer.zero_grad()
    step(torch.randn(64, 256, device="cuda")).sum().backward()
    optimizer.step()
history = [entry for entry in torch.cuda.memory._snapshot()["device_traces"][0] if entry["action"] == "alloc"]
print("result", net[0].weight.sum().item(), torch.cuda.max_memory_allocated(), len(history) > 40)
