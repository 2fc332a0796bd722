"""A PyTorch model to try `opflake run` on. It fails because of one op, which opflake names."""

import copy

import torch
from torch import nn


class Stem(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norm = nn.GroupNorm(4, 16)
        self.layers = nn.ModuleList(nn.Conv2d(16, 16, 3, padding=1) for _ in range(3))

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        x = nn.functional.avg_pool2d(image / 255, 2).pow(2.2)
        x = self.norm(x)
        for layer in self.layers:
            x = x + layer(nn.functional.silu(x))
        return x.softmax(1)


def test_stem_channels_last() -> None:
    torch.manual_seed(0)
    model = Stem()
    pale_image = (200 + 2 * torch.randn(1, 16, 48, 48)).contiguous(memory_format=torch.channels_last)
    with torch.no_grad():
        exact = copy.deepcopy(model).double()(pale_image.double())
        torch.testing.assert_close(model(pale_image), exact.float(), rtol=0, atol=5e-4)
