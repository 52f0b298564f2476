"""Average a child's weights with its parent's, which wins back clean accuracy (as in WiSE-FT)."""

import copy
from typing import Any

PARENT_SHARES = (0.2, 0.4, 0.6, 0.8)
ALWAYS_TRIED = 0.4
"""More only to mend a loss: validation is too mild a test to see the robustness that it costs."""


def averaged(child: Any, parent: Any, parent_share: float) -> Any:
    network, parents = copy.deepcopy(child).float(), parent.state_dict()
    for key, tensor in network.state_dict().items():
        if tensor.is_floating_point():
            tensor.lerp_(parents[key].to(tensor), parent_share)
    return network
