"""Models drawn from a seed, each with one planted fault or with none. study.py runs them through opflake.

STUDY_SEEDS is a range, such as 0:200. A planted test's name ends in the op that is at fault.
"""
import contextlib
import copy
import os
import random

import pytest
import torch
import torch.nn.functional as F
from torch import nn

SEEDS = range(*map(int, os.environ.get("STUDY_SEEDS", "0:4").split(":")))


def wrong_tail(out):
    out[..., -1] *= 0.9


def one_element(out):
    out[tuple(size // 2 for size in out.shape)] += out.abs().max() / 2


def through_half(out):
    out.copy_(out.half())


def through_bfloat16(out):
    out.copy_(out.bfloat16())


def wrong_constant(out):
    out *= 1.0005


def flushes_small_values(out):
    out[out.abs() < out.abs().mean() / 8] = 0


def not_a_number(out):
    out[(0,) * out.dim()] = float("nan")


FAULTS = [wrong_tail, one_element, through_half, through_bfloat16, wrong_constant, flushes_small_values, not_a_number]
planted_in_custom_op = []


@torch.library.custom_op("study::squash", mutates_args=())
def squash(x: torch.Tensor) -> torch.Tensor:
    out = x / (1 + x.abs())
    for fault in planted_in_custom_op if x.dtype == torch.float32 else ():
        fault(out)
    return out


squash.register_autograd(lambda context, grad: grad / (1 + context.saved_tensors[0].abs()) ** 2,
                         setup_context=lambda ctx, inputs, output: ctx.save_for_backward(inputs[0]))


@contextlib.contextmanager
def planted(op, fault):
    """Breaks the float32 kernel of an op, under the dispatcher, where a real fault would be."""
    if op == "study.squash":
        planted_in_custom_op.append(fault)
        try:
            yield
        finally:
            planted_in_custom_op.clear()
        return
    namespace, name = op.split(".")
    backend = "QuantizedCPU" if namespace == "quantized" else "CPU"
    sound = torch.library.get_kernel(f"{namespace}::{name}", backend)

    def kernel(keys, *args, **kwargs):
        result = sound.call_boxed(keys, *args, **kwargs)
        out = next(out for out in result if out is not None) if isinstance(result, (tuple, list)) else result
        if out.dtype != torch.float64:
            fault(out)
        return result

    with torch.library._scoped_library(namespace, "IMPL") as library:
        library.impl(name, kernel, backend, with_keyset=True, allow_override=True)
        yield


class Lambda(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


class Residual(nn.Sequential):
    def forward(self, x):
        return x + super().forward(x)


class Attention(nn.Module):
    def __init__(self, width, fused):
        super().__init__()
        self.split, self.join, self.fused = nn.Linear(width, 3 * width), nn.Linear(width, width), fused

    def forward(self, x):
        query, key, value = self.split(x).unflatten(-1, (3, 4, -1)).permute(2, 0, 3, 1, 4)
        if self.fused:
            mixed = F.scaled_dot_product_attention(query, key, value, is_causal=True)
        else:
            mixed = (query @ key.mT / key.shape[-1] ** 0.5).softmax(-1) @ value
        return self.join(mixed.transpose(1, 2).flatten(2))


def norm_in_two_passes(x):
    centred = x - x.mean(-1, keepdim=True)
    return centred * torch.rsqrt(centred.square().mean(-1, keepdim=True) + 1e-5)


def norm_in_one_pass(x):
    x = x + 80
    mean = x.mean(-1, keepdim=True)
    return (x - mean) * torch.rsqrt((x * x).mean(-1, keepdim=True) - mean * mean)


def tanh_from_exponentials(x):
    return 2000 * (torch.exp(x / 1000) - 1) / (torch.exp(x / 1000) + 1)


def softplus_by_adding_one(x):
    return 3000 * torch.log(1 + torch.exp(x.tanh() - 8))


CANCELLING = [(norm_in_one_pass, "aten.sub"), (tanh_from_exponentials, "aten.sub"),
              (softplus_by_adding_one, "aten.log")]


class Plan:
    """Draws layers, and keeps the ops that each of them calls, forward and backward."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.forward, self.backward = set(), set()

    def pick(self, *choices):
        layer, forward, backward = self.random.choice(choices)
        self.forward.update(f"aten.{op}" if "." not in op else op for op in forward.split())
        self.backward.update(f"aten.{op}" for op in backward.split())
        return layer

    def activation(self):
        return self.pick((nn.GELU(), "gelu", "gelu_backward"), (nn.SiLU(), "silu", "silu_backward"),
                         (nn.Tanh(), "tanh", "tanh_backward"), (nn.Mish(), "mish", "mish_backward"),
                         (nn.ELU(), "elu", "elu_backward"), (Lambda(lambda x: squash(x)), "study.squash", ""))

    def convolutional(self):
        width, side = self.random.choice([8, 16, 24]), self.random.choice([12, 20, 28])
        layers = [self.pick((nn.Conv2d(3, width, 3, padding=1), "convolution", "convolution_backward"))]
        for _ in range(self.random.randint(1, 4)):
            norm = self.pick((nn.BatchNorm2d(width), "native_batch_norm", "native_batch_norm_backward"),
                             (nn.GroupNorm(4, width), "native_group_norm", "native_group_norm_backward"))
            groups = self.random.choice([1, 1, width])
            layers.append(Residual(norm, self.activation(), nn.Conv2d(width, width, 3, padding=1, groups=groups)))
        layers.append(self.pick((nn.AvgPool2d(2), "avg_pool2d", "avg_pool2d_backward"),
                                (nn.Upsample(scale_factor=1.5, mode="bilinear"), "upsample_bilinear2d",
                                 "upsample_bilinear2d_backward"),
                                (nn.ConvTranspose2d(width, 8, 2, stride=2), "", "")))
        return layers, torch.randn(self.random.choice([2, 4]), 3, side, side)

    def transformer(self):
        width, length = self.random.choice([32, 48, 96]), self.random.choice([8, 24, 64])
        layers = [self.pick((nn.Linear(16, width), "addmm", "mm"))]
        for _ in range(self.random.randint(1, 3)):
            norms = [self.pick((nn.LayerNorm(width), "native_layer_norm", "native_layer_norm_backward"),
                               (nn.RMSNorm(width, 1e-6), "rsqrt", ""), (Lambda(norm_in_two_passes), "rsqrt", ""))
                     for _ in range(2)]
            fused = "_scaled_dot_product_flash_attention_for_cpu"
            attention = self.pick((Attention(width, True), fused, f"{fused}_backward"),
                                  (Attention(width, False), "bmm _softmax", "_softmax_backward_data"))
            layers += [Residual(norms[0], attention),
                       Residual(norms[1], nn.Linear(width, 4 * width), self.activation(), nn.Linear(4 * width, width))]
        layers.append(self.pick((nn.LogSoftmax(-1), "_log_softmax", "_log_softmax_backward_data"),
                                (Lambda(lambda x: x.cumsum(1)), "cumsum", ""), (nn.Identity(), "", "")))
        return layers, torch.randn(2, length, 16)


class Drawn:
    def __init__(self, seed):
        torch.manual_seed(seed)
        plan = Plan(seed)
        self.layers, self.x = plan.convolutional() if seed % 2 else plan.transformer()
        self.gradients = plan.random.random() < 0.5
        in_backward = self.gradients and plan.random.random() < 0.6
        self.op = plan.random.choice(sorted(plan.backward if in_backward else plan.forward))
        self.fault = plan.random.choice(FAULTS)
        self.formula = None
        if plan.random.random() < 0.15:
            self.formula, self.op = plan.random.choice(CANCELLING)

    def results(self, model, x):
        x = x.clone().requires_grad_(self.gradients)
        with torch.set_grad_enabled(self.gradients):
            out = model(x)
        if self.gradients:
            weights = torch.randn(out.shape, generator=torch.Generator().manual_seed(0))
            out.backward(weights.to(out.dtype))
            return x.grad
        return out

    def compare(self, relative_bound):
        model = nn.Sequential(*self.layers)
        wanted = self.results(copy.deepcopy(model).double(), self.x.double()).float()
        bound = relative_bound * wanted.abs().max().item()
        torch.testing.assert_close(self.results(model, self.x), wanted, atol=bound, rtol=0)


@pytest.mark.parametrize("seed, op", [(seed, Drawn(seed).op) for seed in SEEDS])
def test_planted(seed, op):
    drawn = Drawn(seed)
    if drawn.formula:
        drawn.layers.insert(2, Lambda(drawn.formula))
    with contextlib.nullcontext() if drawn.formula else planted(drawn.op, drawn.fault):
        drawn.compare(5e-6)


@pytest.mark.parametrize("seed", SEEDS)
def test_sound(seed):
    Drawn(seed).compare(1e-8)
