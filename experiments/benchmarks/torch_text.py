"""`shakespeare_gpt` in PyTorch, with its fused attention."""

import torch
from cases import CONTEXT, RATE, VOCABULARY, chosen_case
from torch import nn
from torch.nn import functional

SIZE, HEADS, DEPTH = 128, 4, 4

case, device = chosen_case(), "cuda" if torch.cuda.is_available() else "cpu"
windows = torch.from_numpy(case.tokens()).to(device).unfold(0, CONTEXT + 1, 1)


def normed(outputs):
    return nn.Sequential(nn.LayerNorm(SIZE, bias=False), nn.Linear(SIZE, outputs, bias=False))


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.mix, self.out = normed(3 * SIZE), nn.Linear(SIZE, SIZE, bias=False)
        self.feed = nn.Sequential(normed(4 * SIZE), nn.GELU(), nn.Linear(4 * SIZE, SIZE, bias=False))

    def forward(self, x):
        parts = self.mix(x).unflatten(-1, (3 * HEADS, -1)).transpose(1, 2).chunk(3, 1)
        attended = functional.scaled_dot_product_attention(*parts, is_causal=True)
        x = x + self.out(attended.transpose(1, 2).flatten(2))
        return x + self.feed(x)


class GPT(nn.Module):
    def __init__(self):
        super().__init__()
        self.tokens, self.positions = (
            nn.Parameter(0.02 * torch.randn(n, SIZE)) for n in (VOCABULARY, CONTEXT)
        )
        self.blocks = nn.Sequential(*(Block() for _ in range(DEPTH)), nn.LayerNorm(SIZE, bias=False))

    def forward(self, x):
        return self.blocks(functional.embedding(x, self.tokens) + self.positions) @ self.tokens.T


def learner():
    model = GPT().to(device)
    optimizer = torch.optim.AdamW(model.parameters(), RATE, (0.9, 0.99), weight_decay=0.1, fused=True)

    def clip(*_):
        nn.utils.clip_grad_norm_(model.parameters(), 1.0, foreach=True)

    optimizer.register_step_pre_hook(clip)
    return model, optimizer


def batches():
    for starts in torch.randint(len(windows), (case.steps, case.batch), device=device):
        yield (windows[starts],)


def loss(model, tokens):
    return functional.cross_entropy(model(tokens[:, :-1]).flatten(0, 1), tokens[:, 1:].flatten())
