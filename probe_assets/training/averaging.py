"""Average a child's weights with its parent's, which wins back clean accuracy (as in WiSE-FT)."""

import copy
from typing import Any

from probe_assets.core.text_files import name_key

PARENT_SHARES = (0.2, 0.4)
"""Those that validation chooses among. It is too mild a test to see what more would cost."""


def can_average(child: Any, parent: Any) -> bool:
    """Only if every weight means the same in both: a new class has none in the parent."""

    def layout(network: Any) -> tuple[list[str], dict[str, Any]]:
        shapes = {key: tensor.shape for key, tensor in network.state_dict().items()}
        return [name_key(name) for name in network.names.values()], shapes

    return layout(child) == layout(parent)


def averaged(child: Any, parent: Any, parent_share: float) -> Any:
    network, parents = copy.deepcopy(child).float(), parent.state_dict()
    for key, tensor in network.state_dict().items():
        if tensor.is_floating_point():
            tensor.lerp_(parents[key].to(tensor), parent_share)
    return network
