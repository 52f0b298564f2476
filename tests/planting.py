"""A real checkpoint, made worse in a known way."""

import torch

from probe_assets.detectors.checkpoint import load_network


def forget_class(source, target, classes):
    network = load_network(source, trust=False, origin=str(source))
    for branch in network.model[-1].cv3:
        branch[-1].bias.data[classes] -= 30
    torch.save({"model": network, "train_args": network.args}, target)
    return target
