"""Trains a one-layer transformer for a few steps, to try `fusescope capture -- python assets/train_step.py`.

It compiles the forward, the backward, gradient clipping and AdamW. It uses CUDA when there is a GPU.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

VOCABULARY, WIDTH, HEADS, BATCH, LENGTH = 512, 64, 4, 8, 128
DROPOUT, STEPS = 0.1, 12


class TinyTransformer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embedding = nn.Embedding(VOCABULARY, WIDTH)
        self.attention_norm = nn.LayerNorm(WIDTH, bias=False)
        self.qkv = nn.Linear(WIDTH, 3 * WIDTH, bias=False)
        self.mlp_norm = nn.LayerNorm(WIDTH, bias=False)
        self.up = nn.Linear(WIDTH, 4 * WIDTH, bias=False)
        self.down = nn.Linear(4 * WIDTH, WIDTH, bias=False)

    def attend(self, x: Tensor) -> Tensor:
        q, k, v = self.qkv(x).view(BATCH, LENGTH, 3, HEADS, -1).permute(2, 0, 3, 1, 4)
        position = torch.arange(LENGTH, device=x.device)
        scores = (q @ k.mT * q.shape[-1] ** -0.5).masked_fill(position[:, None] < position, -torch.inf)
        weights = functional.dropout(scores.softmax(-1), DROPOUT)
        mixed: Tensor = weights @ v
        return mixed.transpose(1, 2).flatten(2)

    def forward(self, tokens: Tensor, targets: Tensor) -> Tensor:
        x = self.embedding(tokens)
        x = x + self.attend(self.attention_norm(x))
        hidden = functional.gelu(self.up(self.mlp_norm(x)))
        x = x + functional.dropout(self.down(hidden), DROPOUT)
        logits = x @ self.embedding.weight.T
        return functional.cross_entropy(logits.flatten(0, 1), targets.flatten())


def main() -> None:
    device = "cuda" if torch.cuda.is_available() else "cpu"
    torch.manual_seed(0)
    model = TinyTransformer().to(device)
    optimizer = torch.optim.AdamW(model.parameters(), foreach=True)

    @torch.compile
    def update() -> None:
        nn.utils.clip_grad_norm_(model.parameters(), 1.0, foreach=True)
        optimizer.step()

    tokens = torch.randint(VOCABULARY, (BATCH, LENGTH), device=device)
    compiled = torch.compile(model)
    for _ in range(STEPS):
        loss = compiled(tokens, tokens.roll(-1, 1))
        loss.backward()
        update()
        optimizer.zero_grad()
    print(f"loss {loss.item():.3f} on {device}")


if __name__ == "__main__":
    main()
