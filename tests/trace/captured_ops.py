"""Prints an op case for a sound call of each op that the tracer can capture, one to a line."""
import json
import sys
from pathlib import Path

import torch
import torch.nn.functional as F

sys.path.insert(0, str(Path(__file__).parents[2] / "probes/rerun"))
from opflake_trace import calls, case_forms, cases  # noqa: E402


def data(*shape):
    return torch.randn(*shape)


def backward(function, x):
    function(x.requires_grad_()).backward(data(*x.shape))


def quantized():
    x = torch.quantize_per_tensor(data(4, 6, 9, 9), 0.08, 64, torch.quint8).clamp(-5, 5)  # too small to saturate
    rows = x.reshape(-1, 9)
    by_tensor = torch.quantize_per_tensor(data(8, 9), 0.05, 0, torch.qint8)
    by_channel = torch.quantize_per_channel(data(8, 6, 3, 3), torch.rand(8) / 20 + 0.05, torch.zeros(8).long(), 0,
                                            torch.qint8)
    ops = torch.ops.quantized
    ops.linear(rows, ops.linear_prepack(by_tensor, data(8)), 0.1, 120)
    ops.linear_relu(x, ops.linear_prepack(by_tensor, None), 0.1, 3)
    ops.conv2d_relu(x, ops.conv2d_prepack(by_channel, data(8), [2, 1], [1, 0], [1, 1], 1), 0.2, 10)
    ops.add(x, x.flip(0), 0.07, 100)
    ops.mul(x, x.flip(0), 0.07, 100)


def run_every_op():
    image, matrix, positive = data(4, 6, 10, 10), data(24, 16), data(8, 40).abs() + 0.1
    for function in (torch.abs, torch.cos, torch.erf, torch.exp, torch.log, F.mish, torch.neg, torch.reciprocal, F.relu,
                     torch.rsqrt, torch.sigmoid, torch.sin, torch.sqrt, torch.tanh, F.hardswish):
        function(positive)
    for function in (F.gelu, lambda x: F.gelu(x, approximate="tanh"), F.silu, F.mish, F.hardswish,
                     lambda x: F.leaky_relu(x, 0.2), lambda x: x.softmax(0), lambda x: x.log_softmax(-1)):
        backward(function, data(12, 20))
    F.gelu(matrix.bfloat16()), matrix.half().clone().tanh_()
    for function in (torch.add, torch.sub, torch.mul, torch.div, torch.maximum, torch.minimum):
        function(matrix, positive[0, :16])
    image.sum((0, 2)), image.mean(-1, keepdim=True), image.amax(1), image.amin(3), matrix.sum(), image.cumsum(2)
    matrix @ matrix.T, F.linear(matrix, data(20, 16), data(20)), image[0] @ image[1]
    torch.addmm(data(24), matrix, matrix.T, alpha=2, beta=0.5)
    F.conv2d(image.contiguous(memory_format=torch.channels_last), data(8, 6, 3, 3), data(8), (2, 1), (1, 0), 2)
    F.conv2d(image, data(6, 3, 3, 3), groups=2), F.conv1d(image[0], data(4, 10, 3), padding=1)
    F.conv_transpose2d(image, data(6, 4, 3, 3), data(4), 2, 1, 1)
    F.max_pool2d(image, 3, 2, 1, ceil_mode=True), F.avg_pool2d(image, 3, 2, 1), F.avg_pool3d(image[None], 2)
    F.layer_norm(image, (10, 10), data(10, 10), data(10, 10)), F.layer_norm(matrix, (16,), eps=0.1)
    F.group_norm(image[:1].contiguous(memory_format=torch.channels_last), 3, data(6), data(6))
    for training in (True, False):
        F.batch_norm(image, data(6), data(6).abs(), data(6), data(6), training)
    F.instance_norm(image)
    F.scaled_dot_product_attention(image, image.flip(0), image.flip(1), is_causal=True)
    F.scaled_dot_product_attention(image, image.flip(0), image.flip(1), data(10, 10), scale=0.2)
    F.interpolate(image, scale_factor=1.7), F.interpolate(image, (7, 13), mode="bilinear", align_corners=True)
    F.interpolate(image, scale_factor=1.55, mode="bicubic"), F.interpolate(image[0], 17, mode="linear")
    index = torch.randint(0, 24, (5, 4))
    F.embedding_bag(index, matrix, padding_idx=int(index[0, 0])), F.embedding_bag(index, matrix, mode="max")
    F.embedding_bag(index, matrix, mode="sum", per_sample_weights=data(5, 4))
    torch.cdist(data(30, 8), data(28, 8)), torch.cdist(data(2, 12, 8), data(2, 14, 8), 1)
    quantized()


class Capture(calls.OpWatcher):
    def __init__(self):
        super().__init__()
        self.calls = []

    def visit(self, call):
        self.calls.append(call.kept())


if __name__ == "__main__":
    torch.manual_seed(0)
    cases.MOST_BYTES = int(sys.argv[1])
    with Capture() as capture:
        run_every_op()
    for number, call in enumerate(capture.calls):
        case = case_forms.form_of(call) and cases.case_of(call, f"{number} {call.op.name}")
        if case:
            print(json.dumps(case))
