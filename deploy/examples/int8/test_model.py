import torch
from model import classify


def test_classify():
    torch.manual_seed(0)
    images, weights = torch.rand(32, 128), torch.rand(10, 128) * 2 - 1
    expected = (images @ weights.T).div(8).softmax(-1)
    torch.testing.assert_close(classify(images, weights), expected, atol=0.004, rtol=0)
