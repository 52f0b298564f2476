"""Find a Hugging Face model's files: in a folder, in a cache, or else on the Hub."""

import importlib.util
import json
import os
import re
from functools import partial
from pathlib import Path
from typing import Any

from probe_assets.core.errors import ProbeError, describe
from probe_assets.core.identity import digest, file_digest
from probe_assets.core.offline import go_offline
from probe_assets.detectors.user_cache import CAP_BYTES, downloads_folder, keep_within_cap

GIVE_A_DETECTOR = "Give a model for `AutoModelForObjectDetection`, with its image processor."
_CONFIG = "config.json"
_PROCESSORS = ("preprocessor_config.json", "processor_config.json")
_WEIGHTS = ("model*.safetensors", "pytorch_model*.bin")
"""In the order that transformers prefers them."""


def is_hub_name(name: str) -> bool:
    """`owner/name`, unless it reads as a path: a mistyped one must not go to the network."""
    is_a_path = os.path.exists(name.partition("/")[0]) or re.search(r"\.[A-Za-z]+$", name)
    return not is_a_path and re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name, re.ASCII) is not None


def needs_download(name: str) -> bool:
    return is_hub_name(name) and _cached(name) is None


def hub_folder(name: str) -> Path:
    """A copy that is here is used as it is, so a model never changes between two commands."""
    require_transformers(name)
    folder = _cached(name) or _download(name)
    if folder.is_relative_to(downloads_folder()):
        keep_within_cap(folder.parents[1])
    return folder


def folder_digest(folder: Path, origin: str) -> str:
    """Of the files that shape the detections, so not of a trainer's logs or optimiser state."""
    _require_detector(folder, origin)
    weights, processors = _files(folder, _WEIGHTS), _files(folder, _PROCESSORS)
    if not weights or not processors:
        cause = f"has no {_PROCESSORS[0] if weights else 'model.safetensors'}"
        remedy = "Call `save_pretrained` of both the model and its image processor."
        raise ProbeError(origin, cause, remedy)
    return digest({one.name: file_digest(one) for one in (folder / _CONFIG, *processors, *weights)})


def require_transformers(origin: str) -> None:
    if not importlib.util.find_spec("transformers"):
        cause = "is not a model file, and a Hugging Face model needs transformers"
        raise ProbeError(origin, cause, "Check the path, or install `probe-assets[huggingface]`.")


def _require_detector(folder: Path, origin: str) -> None:
    try:
        kinds = [str(kind) for kind in json.loads((folder / _CONFIG).read_bytes())["architectures"]]
    except (OSError, ValueError, KeyError, TypeError) as error:
        cause = f"has no {_CONFIG} that names its architecture ({describe(error)})"
        raise ProbeError(origin, cause, GIVE_A_DETECTOR) from error
    if not any(kind.endswith("ForObjectDetection") for kind in kinds):
        raise ProbeError(origin, f"is a {', '.join(kinds)}, not a detector", GIVE_A_DETECTOR)


def _files(folder: Path, patterns: tuple[str, ...]) -> list[Path]:
    return [path for pattern in patterns for path in sorted(folder.glob(pattern))]


def _cached(name: str) -> Path | None:
    """In our cache, or in the one that the user's other programs fill, which is only read."""
    if not importlib.util.find_spec("huggingface_hub"):
        return None
    go_offline()
    from huggingface_hub import try_to_load_from_cache

    for cache in (downloads_folder(), None):
        config = try_to_load_from_cache(name, _CONFIG, cache_dir=cache)
        folder = Path(config).parent if isinstance(config, str) else None
        if folder and _files(folder, _WEIGHTS) and _files(folder, _PROCESSORS):
            return folder
    return None


def _download(name: str) -> Path:
    from huggingface_hub import snapshot_download

    fetch: Any = partial(snapshot_download, name, cache_dir=downloads_folder())
    try:
        # The small files come first, so that the weights of a language model are never fetched.
        folder = Path(fetch(allow_patterns=[_CONFIG, *_PROCESSORS, "*.index.json"]))
        _require_detector(folder, name)
        for weights in _WEIGHTS:
            files = fetch(allow_patterns=[weights], dry_run=True)
            if sum(file.file_size for file in files) > CAP_BYTES:
                cause = f"is larger than the cache, which holds {CAP_BYTES / 1e9:g} GB"
                raise ProbeError(name, cause, "Fetch it with `hf download`, and run again.")
            if files:
                return Path(fetch(allow_patterns=[weights]))
    except ProbeError:
        raise
    except Exception as error:
        cause = f"is not a path here, and Hugging Face did not give it ({describe(error)})"
        remedy = "Check the name and the network. For a private model, set HF_TOKEN."
        raise ProbeError(name, cause, remedy) from error
    raise ProbeError(name, "has no PyTorch weights", GIVE_A_DETECTOR)
