"""The convolutional networks and MLPs in PyTorch, with the data on the device and channels last."""

import torch
from cases import MOMENTUM, RATE, chosen_case
from torch import nn
from torch.nn import functional

case, device = chosen_case(), "cuda" if torch.cuda.is_available() else "cpu"
images, labels = (torch.from_numpy(array).to(device) for array in case.data(case.steps * case.batch))


class GCU(nn.Module):
    def forward(self, x):
        return x * torch.cos(x)


def activation():
    return {"relu": lambda: nn.ReLU(inplace=True), "mish": nn.Mish, "gcu": GCU}[case.activation]()


def conv(channels, size, stride):
    return nn.LazyConv2d(channels, size, stride, padding=0 if size == 11 else size // 2, bias=not case.norm)


class Block(nn.Module):
    def __init__(self, channels, stride):
        super().__init__()
        first = conv(channels, 3, stride), nn.BatchNorm2d(channels), activation()
        self.residual = nn.Sequential(*first, conv(channels, 3, 1), nn.BatchNorm2d(channels))
        self.stride, self.activation = stride, activation()

    def forward(self, x):
        shortcut = x if self.stride == 1 else functional.pad(x[:, :, ::2, ::2], (0, 0, 0, 0, 0, x.shape[1]))
        return self.activation(self.residual(x) + shortcut)


LAYERS = {
    "conv": conv,
    "block": Block,
    "activation": activation,
    "norm": nn.LazyBatchNorm2d,
    "pool": lambda size: nn.MaxPool2d(size, 2),
    "resize": lambda side: nn.Upsample((side, side), mode="bilinear"),
    "average": lambda: nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten()),
    "flatten": nn.Flatten,
    "dense": nn.LazyLinear,
    "dropout": nn.Dropout,
}


def augment(x):
    margin, count = case.side // 8, len(x)
    x = functional.pad(x, (0, 0, margin, margin, margin, margin))
    rows, columns = torch.randint(2 * margin + 1, (2, count, 1), device=device) + torch.arange(
        case.side, device=device
    )
    columns = torch.where(torch.rand(count, 1, device=device) < 0.5, columns, columns.flip(1))
    return x[torch.arange(count, device=device)[:, None, None], rows[:, :, None], columns[:, None]]


def prepared(x):
    return ((augment(x) if case.augment else x) / 255).permute(0, 3, 1, 2)


def learner():
    model = nn.Sequential(*(LAYERS[kind](*sizes) for kind, *sizes in case.layers())).to(device)
    model(prepared(images[:2]))  # gives the lazy layers their sizes
    model.to(memory_format=torch.channels_last)
    if case.whole_study:
        return model, torch.optim.Adam(model.parameters(), RATE, fused=True)
    return model, torch.optim.SGD(model.parameters(), RATE, MOMENTUM, fused=True)


def batches():
    for rows in torch.randperm(len(images), device=device).view(-1, case.batch):
        yield prepared(images[rows]), labels[rows]


def loss(model, x, y):
    return functional.cross_entropy(model(x), y)
