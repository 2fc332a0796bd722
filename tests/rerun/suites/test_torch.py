"""PyTorch's own kernels and assertions. Each name starts with what opflake must find."""

import copy

import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def test_rounding_model_against_its_double():
    layers = [layer for _ in range(4) for layer in (torch.nn.Linear(96, 96), torch.nn.LayerNorm(96), torch.nn.GELU())]
    model, x = torch.nn.Sequential(*layers, torch.nn.Linear(96, 10)), torch.randn(8, 96)
    assert_close(model(x).double(), copy.deepcopy(model).double()(x.double()), rtol=1e-7, atol=0)


def test_rounding_gradient():
    x, w = torch.randn(2, 8, 12, 12), torch.randn(4, 8, 3, 3, requires_grad=True)
    wide = w.detach().double().requires_grad_()
    F.conv2d(x, w).square().sum().backward()
    F.conv2d(x.double(), wide).square().sum().backward()
    assert_close(w.grad, wide.grad.float(), rtol=1e-7, atol=1e-6)


def test_rounding_attention():
    q, k, v = (torch.randn(2, 2, 64, 32) for _ in range(3))
    assert F.scaled_dot_product_attention(q, k, v).allclose((q @ k.mT / 32**0.5).softmax(-1) @ v, 1e-7, 1e-8)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_rounding_half_types(dtype):
    x, w = torch.randn(16, 128, dtype=dtype), torch.randn(32, 128, dtype=dtype)
    assert_close(F.silu(F.linear(x, w)).float(), F.silu(F.linear(x.float(), w.float())), rtol=1e-4, atol=1e-4)


def test_rounding_factorisation():
    a = torch.randn(24, 24)
    u, s, vh = torch.linalg.svd(a)
    assert_close(u * s @ vh, a, rtol=0, atol=1e-7)


def test_rounding_log_softmax():
    x = 4 * torch.randn(8, 1000)
    assert_close(x.log_softmax(-1), x.double().log_softmax(-1).float(), rtol=2e-8, atol=0)


def test_rounding_cumsum():
    x = torch.rand(5000)
    assert_close(x.cumsum(0), x.flip(0).sum() - torch.cat([x[1:].flip(0).cumsum(0).flip(0), x[:1] * 0]), rtol=0,
                 atol=1e-6)


def test_rounding_subtests_fixture(subtests):
    for seed in range(2):
        with subtests.test(seed=seed):
            x = torch.randn(500)
            assert_close(x.exp(), x.double().exp(), check_dtype=False, rtol=1e-9, atol=0)


def test_wrong_distance_by_matmul():
    a = 20 + torch.randn(32, 8)
    b = a + 0.1 * torch.randn(32, 8)
    distances = torch.cdist(a, b, compute_mode="use_mm_for_euclid_dist")
    assert_close(distances, torch.cdist(a.double(), b.double()).float())


def test_wrong_log_of_a_sigmoid():
    x = 6 + 3 * torch.rand(200)
    assert_close(x.sigmoid().log(), F.logsigmoid(x), rtol=1e-6, atol=0)


def test_wrong_detour_through_bfloat16():
    x, w = torch.randn(16, 64), torch.randn(16, 64)
    assert_close(F.linear(x.bfloat16().float(), w), F.linear(x, w))


def test_wrong_type():
    assert_close(torch.ones(3), torch.ones(3).double())
