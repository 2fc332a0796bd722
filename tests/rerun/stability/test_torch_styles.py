"""Pairs in PyTorch: functions, layers and gradients. Every bound is too tight for the sound kernel too."""

import copy
import math

import pytest

from siblings import SEED, siblings

torch = pytest.importorskip("torch")
nn, F, assert_close = torch.nn, torch.nn.functional, torch.testing.assert_close


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(SEED)


class OnePassNorm(nn.LayerNorm):
    def forward(self, x):
        mean = x.mean(-1, keepdim=True)
        return (x - mean) * torch.rsqrt((x * x).mean(-1, keepdim=True) - mean * mean + self.eps) * self.weight


@siblings(nn.LayerNorm, OnePassNorm)
def test_model_against_its_double(kernel):
    model = nn.Sequential(kernel(96), nn.Linear(96, 32), nn.GELU(), nn.Linear(32, 8))
    x = 60 + torch.randn(16, 96)
    assert_close(model(x).double(), copy.deepcopy(model).double()(x.double()), atol=1e-8, rtol=0)


@siblings(lambda x: x * torch.erfc(-x / math.sqrt(2)) / 2, lambda x: x * (1 + torch.erf(x / math.sqrt(2))) / 2)
def test_gelu_tail(kernel):
    x = torch.linspace(-4.5, -3.5, 200)
    assert_close(kernel(x), (x.double() * torch.special.ndtr(x.double())).float(), atol=0, rtol=1e-8)


@siblings(lambda x: F.softplus(x, threshold=50), lambda x: -torch.log(1 - torch.sigmoid(x)))
def test_loss_of_confident_mistakes(kernel):
    logits = 9 + 3 * torch.rand(256)
    want = F.binary_cross_entropy_with_logits(logits.double(), torch.zeros(256).double(), reduction="none")
    assert torch.allclose(kernel(logits).double(), want, rtol=1e-9, atol=0)


@siblings(lambda x: torch.log(torch.expm1(x)), lambda x: torch.log(torch.exp(x) - 1))
def test_gradient(kernel):
    x = torch.empty(100).uniform_(1e-4, 1e-3).requires_grad_()
    kernel(x).sum().backward()
    assert_close(x.grad, (-1 / torch.expm1(-x.detach().double())).float(), atol=0, rtol=1e-8)


@siblings(lambda x: x.var(1, correction=0), lambda x: x.square().mean(1) - x.mean(1).square())
def test_variance_in_bfloat16(kernel):
    x = (8 + torch.randn(32, 64)).bfloat16()
    assert_close(kernel(x).float(), x.float().var(1, correction=0), atol=1e-4, rtol=1e-4)


def product_in_bfloat16(a, b):
    total = torch.zeros(len(a), b.shape[1], dtype=torch.bfloat16)
    for k in range(len(b)):
        total = total + a[:, k, None] * b[k]
    return total


@siblings(torch.matmul, product_in_bfloat16)
def test_accumulator_of_bfloat16(kernel):
    a, b = torch.rand(6, 768, dtype=torch.bfloat16), torch.rand(768, 5, dtype=torch.bfloat16)
    assert_close(kernel(a, b).double(), a.double() @ b.double(), atol=0, rtol=1e-4)


@siblings(F.linear, lambda x, w: F.linear(x.half(), w.half()).float())
def test_detour_through_half(kernel):
    x, w = torch.randn(32, 256), torch.randn(64, 256)
    assert (kernel(x, w) - F.linear(x.double(), w.double())).abs().max().item() < 1e-7


@siblings(lambda a, b: (F.normalize(a) - F.normalize(b)).square().sum(1) / 2,
          lambda a, b: 1 - F.cosine_similarity(a, b))
def test_cosine_distance(kernel):
    a = torch.randn(50, 128)
    b = a + 0.003 * torch.randn_like(a)
    assert_close(kernel(a, b), (1 - F.cosine_similarity(a.double(), b.double())).float(), atol=0, rtol=1e-7)


@siblings(lambda a, b: torch.linalg.lstsq(a, b, driver="gels").solution,
          lambda a, b: torch.cholesky_solve(a.T @ b, torch.linalg.cholesky(a.T @ a)))
def test_fit_recovers_its_weights(kernel):
    features = torch.vander(torch.linspace(0, 1, 80), 5)
    weights = torch.randn(5, 3)
    assert_close(kernel(features, features @ weights), weights, atol=1e-8, rtol=0)


def pooled_by_prefix(x):
    prefix = F.pad(x.cumsum(-1), (1, 0))
    return (prefix[..., 4:] - prefix[..., :-4]) / 4


@siblings(lambda x: F.avg_pool1d(x, 4, 1), pooled_by_prefix)
def test_pooling_against_numpy(kernel):
    x = torch.rand(2, 3, 4096)
    wide = x.numpy().astype("f8")
    want = (wide[..., :-3] + wide[..., 1:-2] + wide[..., 2:-1] + wide[..., 3:]) / 4
    assert_close(kernel(x), torch.from_numpy(want), atol=1e-9, rtol=0, check_dtype=False)


def batch_norm_in_one_pass(x):
    mean, square = x.mean((0, 2, 3), keepdim=True), (x * x).mean((0, 2, 3), keepdim=True)
    return (x - mean) / (square - mean**2 + 1e-5).sqrt()


@siblings(lambda x: F.batch_norm(x, None, None, training=True), batch_norm_in_one_pass)
def test_batch_norm_over_shapes(kernel):
    for shape in (4, 3, 8, 8), (8, 4, 32, 32):
        x = torch.randn(shape).add_(50)
        assert_close(kernel(x), F.batch_norm(x.double(), None, None, training=True).float(), atol=1e-7, rtol=1e-7)


def attention_with_a_large_bias(q, k, v):
    return torch.softmax(q @ k.mT / math.sqrt(q.shape[-1]) - 1e4, -1) @ v


@siblings(F.scaled_dot_product_attention, attention_with_a_large_bias)
def test_attention(kernel):
    q, k, v = torch.randn(3, 2, 4, 48, 32).unbind()
    want = torch.softmax(q.double() @ k.double().mT / math.sqrt(32), -1) @ v.double()
    assert_close(kernel(q, k, v), want.float(), atol=1e-8, rtol=1e-7)


@siblings(lambda v: v * v * (1 / 2 + v * (1 / 6 + v * (1 / 24 + v * (1 / 120 + v / 720)))), lambda v: v.exp() - 1 - v)
def test_divergence_as_one_number(kernel):
    log_variance = 1e-3 * torch.randn(8, dtype=torch.float64)
    want = sum(v**k / math.factorial(k) for v in log_variance.tolist() for k in range(2, 9))
    assert kernel(log_variance).sum().item() == pytest.approx(want, rel=1e-16, abs=0)


@siblings(lambda beta, step: -torch.expm1(step * torch.log1p(-beta)), lambda beta, step: 1 - (1 - beta) ** step)
def test_bias_correction(kernel):
    rate, steps = torch.tensor(1e-4), torch.arange(1, 50)
    assert_close(kernel(rate, steps), (1 - (1 - rate.double()) ** steps).float(), atol=0, rtol=1e-8)


def convolved_by_fft(x, taps):
    size = x.shape[-1] + taps.shape[-1] - 1
    return torch.fft.irfft(torch.fft.rfft(x + 500, size) * torch.fft.rfft(taps.flip(-1), size), size)[
        ..., taps.shape[-1] - 1:x.shape[-1]] - 500 * taps.sum()


@siblings(F.conv1d, convolved_by_fft)
def test_convolution_with_an_offset(kernel):
    x, taps = torch.randn(4, 1, 500), torch.randn(1, 1, 13)
    assert_close(kernel(x, taps), F.conv1d(x.double(), taps.double()).float(), atol=1e-8, rtol=0)
