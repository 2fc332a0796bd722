"""A small classifier whose hidden layer runs in int8."""
import torch

INPUT_STEPS = 127


def classify(images: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    inputs = torch.quantize_per_tensor(images, 1 / INPUT_STEPS, 0, torch.quint8)
    packed = torch.ops.quantized.linear_prepack(torch.quantize_per_tensor(weights, 1 / 127, 0, torch.qint8), None)
    hidden = torch.ops.quantized.linear(inputs, packed, 0.15, 128)
    return hidden.dequantize().div(8).softmax(-1)
