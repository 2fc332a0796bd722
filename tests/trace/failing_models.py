"""Tests that fail on any CPU, for trace_test.py. A comment "culprit: OP FAULT" marks the line that must be named."""
import copy
import os

import torch
import torch.nn.functional as F
from drawn_models import Lambda, planted, through_bfloat16, wrong_constant, wrong_tail
from torch import nn
from torch.testing import assert_close


def data(*shape, seed=0):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(seed))


def around(function, width=32):
    torch.manual_seed(1)
    return nn.Sequential(nn.Linear(width, width), Lambda(function), nn.Linear(width, 8))


def check(model, x, atol):
    with torch.no_grad():
        assert_close(model(x), copy.deepcopy(model).double()(x.double()).float(), atol=atol, rtol=0)


@torch.library.custom_op("sample::fast_sigmoid", mutates_args=())
def fast_sigmoid(x: torch.Tensor) -> torch.Tensor:
    return x.half().sigmoid().to(x.dtype)


@torch.library.custom_op("sample::double_in_place", mutates_args=("x",))
def double_in_place(x: torch.Tensor) -> None:
    x[..., :-1 if x.dtype == torch.float32 else None] *= 2


@torch.library.custom_op("sample::tanh_of_rows", mutates_args=())
def tanh_of_rows(x: torch.Tensor) -> torch.Tensor:
    """Takes its input to be contiguous."""
    return x.as_strided(x.shape, (x.shape[1], 1)).tanh()


@torch.library.custom_op("sample::float_silu", mutates_args=())
def float_silu(x: torch.Tensor, columns: int) -> torch.Tensor:
    out = torch.zeros_like(x)
    out[:, :columns] = x[:, :columns] * x[:, :columns].sigmoid()
    return out if x.dtype == torch.float32 else None


@torch.library.custom_op("sample::drift", mutates_args=())
def drift(x: torch.Tensor) -> torch.Tensor:
    """Stands for a race, which no test can be sure to provoke."""
    return x * (1 + int.from_bytes(os.urandom(2), "big") * 2.0**-30 * (x.dtype == torch.float32))


# An op errs.

def test_custom_op_computes_in_half():
    x = data(16, 32)
    got = fast_sigmoid(x) * 3  # culprit: sample.fast_sigmoid own-error
    assert_close(got, x.sigmoid() * 3)


def test_custom_op_writes_in_place():
    def middle(x):
        double_in_place(x[1:])  # culprit: sample.double_in_place own-error
        return x.tanh()

    check(around(middle), data(16, 32), 1e-5)


def test_faulty_op_beside_one_that_is_not_compared():
    def middle(x):
        F.gelu(x * 50)
        return F.gelu(x)  # culprit: aten.gelu own-error

    with planted("aten.gelu", wrong_tail):
        check(around(middle), data(16, 32), 1e-5)


def test_gradient():
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(32, 32), nn.Sequential(nn.ReLU(), nn.SiLU()), nn.Linear(32, 1))
    wide = copy.deepcopy(model).double()
    wide(data(16, 32).double()).sum().backward()
    with planted("aten.silu_backward", through_bfloat16):
        model(data(16, 32)).sum().backward()  # culprit: aten.silu_backward own-error
    assert_close(model[0].weight.grad, wide[0].weight.grad.float())


def test_distances_in_inference_mode():
    points = data(40, 8) + 100
    with torch.inference_mode():
        got = torch.cdist(points, points[:30] + 1)  # culprit: aten._euclidean_dist own-error
    assert (got - torch.cdist(points.double(), (points[:30] + 1).double())).abs().max() < 1e-4


def test_group_norm_of_a_large_batch():
    x = data(24, 32, 48, 48).contiguous(memory_format=torch.channels_last)
    with planted("aten.native_group_norm", wrong_constant):
        got = F.group_norm(x, 8).mean(1)  # culprit: aten.native_group_norm own-error
    assert_close(got, F.group_norm(x.double(), 8).mean(1).float())


def test_not_finite():
    with planted("aten.tanh", lambda out: out[0].fill_(float("inf"))):
        got = data(4, 8).tanh() @ data(8, 2)  # culprit: aten.tanh own-error
    assert got.isfinite().all()


def test_condition_of_its_own():
    x = data(16, 32)
    with planted("aten.gelu", wrong_tail):
        got = F.gelu(x)  # culprit: aten.gelu own-error
    assert F.cosine_similarity(got.flatten(), (x * torch.special.ndtr(x.double())).flatten(), 0) > 0.99999


def test_quantized_layer():
    x = torch.quantize_per_tensor(data(8, 64).sigmoid(), 1 / 63, 0, torch.quint8)
    weights = torch.quantize_per_tensor(data(16, 64, seed=1) / 8, 1 / 127, 0, torch.qint8)
    packed = torch.ops.quantized.linear_prepack(weights, data(16))
    with planted("quantized.linear", lambda out: out[-1].fill_(4)):
        got = torch.ops.quantized.linear(x, packed, 0.05, 128)  # culprit: quantized.linear own-error
    assert_close(got.dequantize(), F.linear(x.dequantize(), weights.dequantize(), data(16)), atol=0.03, rtol=0)


def test_custom_op_is_as_wrong_in_float64():
    x = data(16, 16).double().T
    got = tanh_of_rows(x).softmax(-1)  # culprit: sample.tanh_of_rows mismatch
    assert_close(got, x.tanh().softmax(-1))


def test_custom_op_for_one_type_behind_a_sound_one():
    x = data(16, 19)
    wanted = F.silu(x.tanh()).sum(-1)
    hidden = tanh_of_rows(x)
    got = float_silu(hidden, 16).sum(-1)  # culprit: sample.float_silu mismatch
    assert_close(got, wanted)


def test_bits_vary():
    def step():
        return drift(data(64).exp()).sum()  # culprit: sample.drift race

    assert_close(torch.stack([step(), step()]), torch.stack([step(), step()]), atol=0, rtol=0)


# Digits are lost between sound ops.

def test_variance_in_one_pass_in_place():
    def middle(x):
        x = x + 40
        variance = x.square().mean(-1, keepdim=True)
        variance -= x.mean(-1, keepdim=True).square()  # culprit: aten.sub_ cancellation
        return x.sub(40) / variance.sqrt()

    check(around(middle), data(16, 32), 3e-5)


def test_variance_turns_negative():
    x = data(64, 16) / 100 + 300
    mean = x.mean(-1)
    deviation = (x.square().mean(-1) - mean * mean).sqrt()  # culprit: aten.sub cancellation
    assert not deviation.isnan().any()


def test_distance_to_itself():
    x = data(32, 16)
    lengths = x.square().sum(-1)
    squares = lengths[:, None] + lengths - 2 * x @ x.T  # culprit: aten.sub cancellation
    got = squares.clamp(min=0).sqrt()
    assert_close(got, (x[:, None] - x).norm(dim=-1), atol=1e-5, rtol=0)


def test_logarithm_near_one():
    x = data(100).abs() / 1000
    got = torch.log(1 + x)  # culprit: aten.log cancellation
    assert_close(got, x.log1p(), atol=0, rtol=1e-6)


def test_gradient_from_a_saved_output():
    class Tanh(torch.autograd.Function):
        @staticmethod
        def forward(context, x):
            context.output = x.tanh()
            return context.output

        @staticmethod
        def backward(context, grad):
            return grad * (1 - context.output.square())  # culprit: aten.rsub cancellation

    x = (data(100) / 4 + 5).requires_grad_()
    Tanh.apply(x).sum().backward()
    assert_close(x.grad, x.cosh() ** -2, atol=0, rtol=1e-5)


def test_softmax_overflows():
    def middle(x):
        powers = (x * 80).exp()  # culprit: aten.exp overflow
        return powers / powers.sum(-1, keepdim=True)

    check(around(middle), data(16, 32), 1e-3)


def test_squares_overflow_and_leave_zeros():
    x = (data(4, 64) * 150).half()
    squares = x * x  # culprit: aten.mul overflow
    assert_close(x * squares.mean(-1, keepdim=True).rsqrt(), F.rms_norm(x.float(), (64,)).half(), atol=0.01, rtol=0)


def test_squares_underflow():
    x = (data(4, 64) / 3000).half()
    squares = x * x  # culprit: aten.mul underflow
    assert_close(x / squares.sum(-1, keepdim=True).sqrt(), F.normalize(x.float()).half(), atol=0.001, rtol=0)


def test_window_from_prefix_sums():
    x = data(4000, 4).abs()
    prefixes = x.cumsum(0)
    got = prefixes[4:] - prefixes[:-4]  # culprit: aten.sub cancellation
    assert_close(got, x[1:].unfold(0, 4, 1).sum(-1), atol=1e-5, rtol=0)


def test_detour():
    def squeezed(x):
        return x.bfloat16().tanh().to(x.dtype)  # culprit: aten._to_copy narrowing

    x = data(16, 32)
    assert_close(squeezed(x) @ x.T, x.tanh() @ x.T, atol=1e-4, rtol=0)


# No op is at fault.

def test_sound_norm_of_large_values():
    torch.manual_seed(0)
    check(nn.Sequential(nn.LayerNorm(32), nn.Linear(32, 8)), data(16, 32) + 100, 1e-7)


def test_sound_norm_in_two_passes():
    def norm(x):
        centred = x - x.mean(-1, keepdim=True)
        return centred / centred.square().mean(-1, keepdim=True).sqrt()

    check(Lambda(norm), data(16, 32) + 100, 1e-7)


def test_sound_known_mean():
    check(Lambda(lambda x: ((x - 100) / 3).tanh()), data(16, 32) + 100, 1e-9)


def test_sound_difference_of_two_ways():
    x, weights = data(16, 256), data(256, 8, seed=1)
    error = (x @ weights - (x[:, :, None] * weights).sum(1)).abs().max()
    assert error < 1e-8


def test_training_step_that_sums_one_constant():
    torch.manual_seed(0)
    model = nn.Sequential(nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.Tanh(), nn.Conv2d(8, 4, 3))
    wide = copy.deepcopy(model).double()
    for one, x in ((model, data(8, 3, 40, 40)), (wide, data(8, 3, 40, 40).double())):
        one(x).mean().backward()
        torch.optim.SGD(one.parameters(), lr=1, momentum=0.9, foreach=True).step()
    assert_close(*(nn.utils.parameters_to_vector(one.parameters()).float() for one in (model, wide)), atol=1e-9, rtol=0)


def test_sound_lstm():
    torch.manual_seed(0)
    check(nn.Sequential(nn.LSTM(32, 16, 2, bidirectional=True), Lambda(lambda out: out[0])), data(12, 2, 32), 1e-9)


def test_sound_bf16():
    model, x = around(F.gelu).bfloat16(), data(16, 32).bfloat16()
    assert_close(model(x), copy.deepcopy(model).double()(x.double()).bfloat16(), atol=1e-5, rtol=0)


def test_sound_convolution_on_both_backends():
    check(nn.Sequential(nn.Tanh(), nn.Conv2d(16, 16, 3)), data(4, 16, 12, 12), 1e-9)


def test_sound_sigmoid_whose_exp_overflows():
    check(Lambda(lambda x: 1 / (1 + (-x).exp())), data(16, 32) * 60, 1e-10)


def test_wrong_formula_before_a_sound_custom_op():
    x = data(16, 32)
    assert_close(tanh_of_rows(x / x.std(correction=0)), (x / x.std()).tanh())


def test_wrong_formula():
    x = data(16, 32)
    assert_close(x.var(-1, correction=0), x.var(-1))


def test_compiled():
    def faulty_backend(graph, inputs):
        return lambda *args: [out * 1.01 for out in graph(*args)]

    x = data(16)
    assert_close(torch.compile(lambda x: x.sin() + 1, backend=faulty_backend)(x), x.sin() + 1)
