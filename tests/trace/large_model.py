"""Models of 5,000 ops and 100 MB of activations, whose traces tests/bench/trace times."""
import copy

import torch
import torch.nn.functional as F
from drawn_models import Attention, Residual, planted, wrong_tail
from torch import nn

BLOCKS = 130


def compare_gradients(bound):
    """A transformer, which keeps its activations for the backward pass, against itself in float64."""
    torch.manual_seed(0)
    layers = [Residual(nn.LayerNorm(64), *inner) for _ in range(BLOCKS)
              for inner in ([Attention(64, True)], [nn.Linear(64, 256), nn.GELU(), nn.Linear(256, 64)])]
    model = nn.Sequential(*layers[:BLOCKS], nn.Mish(), *layers[BLOCKS:])
    x = torch.randn(2, 100, 64, requires_grad=True)
    wide_x = x.detach().double().requires_grad_()
    copy.deepcopy(model).double()(wide_x).square().sum().backward()
    model(x).square().sum().backward()
    torch.testing.assert_close(x.grad, wide_x.grad.float(), atol=bound * wide_x.grad.abs().max().item(), rtol=0)


def small_ops(x, weights):
    for _ in range(1250):
        x = F.layer_norm(x + torch.tanh(x @ weights), (64,))
    return F.mish(x)


torch.manual_seed(0)
X, WEIGHTS = torch.randn(80, 64), torch.randn(64, 64) / 10_000
GOLDEN = small_ops(X.double(), WEIGHTS.double()).float()


def test_faulty():
    with planted("aten.mish", wrong_tail):
        compare_gradients(1e-4)


def test_sound():
    compare_gradients(1e-9)


# The hardest case for the ratio: ops of 10 microseconds, and a test that does nothing else.

def test_faulty_small_ops():
    with planted("aten.mish", wrong_tail):
        torch.testing.assert_close(small_ops(X, WEIGHTS), GOLDEN, atol=1e-3, rtol=0)


def test_sound_small_ops():
    torch.testing.assert_close(small_ops(X, WEIGHTS), GOLDEN, atol=1e-9, rtol=0)
