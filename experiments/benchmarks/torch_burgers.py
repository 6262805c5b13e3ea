"""`burgers` in PyTorch. As in ours, one point in four also tries the three conditions."""

import math

import torch
from cases import RATE, chosen_case
from torch import nn

VISCOSITY = 0.01 / math.pi

case, device = chosen_case(), "cuda" if torch.cuda.is_available() else "cpu"


def learner():
    hidden = (layer for inputs in (2, 32, 32, 32) for layer in (nn.Linear(inputs, 32), nn.Tanh()))
    model = nn.Sequential(*hidden, nn.Linear(32, 1)).to(device)
    return model, torch.optim.Adam(model.parameters(), RATE, fused=True)


def batches():
    for _ in range(case.steps):
        x, t = torch.rand(2, case.batch, device=device)
        yield 2 * x - 1, t


def loss(model, x, t):
    def u(x, t):
        return model(torch.stack([x, 2 * t - 1], -1))[..., 0]

    def slopes(function, *points):
        values, pull_back = torch.func.vjp(function, *points)
        return values, pull_back(torch.ones_like(values))

    def with_others(x):
        value, (in_x, in_t) = slopes(u, x, t)
        return in_x, (value, in_t)

    # torch.compile cannot trace autograd.grad(create_graph=True), and can trace these.
    in_x, pull_back, (value, in_t) = torch.func.vjp(with_others, x, has_aux=True)
    residual = in_t + value * in_x - VISCOSITY * pull_back(torch.ones_like(x))[0]
    x, t, one = x[::4], t[::4], torch.ones_like(x[::4])
    start, left, right = u(torch.stack([x, -one, one]), torch.stack([0 * one, t, t]))
    return (residual**2).mean() + ((start + torch.sin(math.pi * x)) ** 2 + left**2 + right**2).mean()
