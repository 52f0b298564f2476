"""Tiny Hugging Face detectors, by folder and by name. The Hub is a folder that the test fills."""

import json
import shutil
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from probe_assets import ProbeError, load_failures, run_replay
from probe_assets.core.offline import go_offline
from probe_assets.detectors import hub
from probe_assets.detectors.model import find_model
from probe_assets.settings.model import ModelSettings
from tests.support import REPOSITORY

go_offline()

import huggingface_hub  # noqa: E402
import transformers  # noqa: E402

NAME = "some-lab/tiny-detr"
LABELS = {0: "screw", 1: "noscrew", 2: "holder"}
ONE_WORKER = {"compute": {"workers": 1}}
BACKBONE = {"backbone": "resnet10t", "out_indices": [1]}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    torch.manual_seed(0)
    small = {"layers": 1, "ffn_dim": 16, "attention_heads": 2}
    config = transformers.DetrConfig(
        backbone_config={"model_type": "timm_backbone", **BACKBONE},
        d_model=32,
        num_queries=5,
        id2label=LABELS,
        init_std=0.5,
        **{f"{half}_{key}": n for half in ("encoder", "decoder") for key, n in small.items()},
    )
    folder = tmp_path_factory.mktemp("hugging-face") / "Bob's [detr]"
    transformers.DetrForObjectDetection(config).save_pretrained(folder)
    size = {"shortest_edge": 64, "longest_edge": 96}
    transformers.DetrImageProcessor(size=size).save_pretrained(folder)
    return folder


@pytest.fixture
def copy(saved, tmp_path):
    return shutil.copytree(saved, tmp_path / "copy")


@pytest.fixture(autouse=True)
def fetched(copy, tmp_path, monkeypatch):
    """The files that were asked of the Hub, which serves `copy` under `NAME`."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "theirs"))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    asked = []

    def download(name, allow_patterns, cache_dir, dry_run=False):
        if name != NAME:
            raise OSError("404")
        files = [path for pattern in allow_patterns for path in copy.glob(pattern)]
        if dry_run:
            return [SimpleNamespace(file_size=path.stat().st_size) for path in files]
        repository = Path(cache_dir, "models--some-lab--tiny-detr")
        for folder in ("refs", "snapshots/abc"):
            (repository / folder).mkdir(parents=True, exist_ok=True)
        (repository / "refs/main").write_text("abc")
        asked.extend(Path(shutil.copy(path, repository / "snapshots/abc")).name for path in files)
        return repository / "snapshots/abc"

    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    return asked


def edit_config(folder, **changes):
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | changes))


def test_a_folder_gives_what_transformers_gives(saved, dataset):
    image = dataset.samples[0].read_image()[:150]
    processor = transformers.AutoImageProcessor.from_pretrained(saved)
    network = transformers.DetrForObjectDetection.from_pretrained(saved, use_kernels=False)

    def theirs(rgb):
        outputs = network(**processor(images=rgb.copy(), return_tensors="pt"))
        (found,) = processor.post_process_object_detection(outputs, 0.05, [rgb.shape[:2]])
        boxes = found["boxes"].clamp(torch.tensor(0), torch.tensor(rgb.shape[1::-1] * 2))
        rows = torch.column_stack([boxes, found["scores"], found["labels"]])
        return rows[found["scores"].argsort(descending=True)].detach().numpy()

    detector = find_model(saved, ModelSettings()).open()
    ours = detector.detect([image, image[:90]])[0]
    assert detector.names == LABELS and len(ours)
    assert np.allclose(ours, theirs(image[..., ::-1]), atol=1e-3)
    assert not np.allclose(ours, theirs(image), atol=1e-3)

    larger = find_model(saved, ModelSettings(imgsz=160)).open()
    assert larger.preprocessing["size"] == {"shortest_edge": 160, "longest_edge": 160}
    assert not np.allclose(larger.reference(image), ours, atol=1e-3)


def test_a_folder_that_version_4_saved_loads_with_no_network(saved, copy, dataset):
    old = {"backbone": "resnet10t", "backbone_kwargs": {"in_chans": 3, "out_indices": [1]}}
    edit_config(copy, backbone_config=None, use_timm_backbone=True, **old)
    image = dataset.samples[0].read_image()
    found = [find_model(one, ModelSettings()).open().reference(image) for one in (saved, copy)]
    assert np.array_equal(*found)


def test_the_digest_follows_the_model_and_not_a_trainers_logs(saved, copy):
    (copy / "trainer_state.json").write_text("{}")
    model = find_model(copy, ModelSettings())
    assert model.key == find_model(saved, ModelSettings()).key and not model.is_file
    edit_config(copy, id2label=LABELS | {0: "bolt"})
    with pytest.raises(ProbeError, match="changed while in use"):
        model.open()


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda at: (at / "preprocessor_config.json").unlink(), "no preprocessor_config.json"),
        (lambda at: (at / "model.safetensors").unlink(), "no model.safetensors"),
        (lambda at: (at / "model.safetensors").write_text("version https"), "cannot be loaded"),
        (lambda at: (at / "config.json").write_text("[]"), "names its architecture"),
        (lambda at: edit_config(at, decoder_layers=2), "would be random"),
    ],
)
def test_a_damaged_folder_is_refused_with_its_cause(copy, damage, cause):
    damage(copy)
    with pytest.raises(ProbeError, match=cause):
        find_model(copy, ModelSettings()).open()


def test_a_name_is_downloaded_once(saved, copy, fetched):
    (copy / "pytorch_model.bin").write_text("the same weights, in the older format")
    assert hub.needs_download(NAME) and not fetched
    models = [find_model(NAME, ModelSettings()) for _ in range(2)]
    assert sorted(fetched) == ["config.json", "model.safetensors", "preprocessor_config.json"]
    assert {model.sha256 for model in models} == {find_model(saved, ModelSettings()).sha256}
    assert not hub.needs_download(NAME)


def test_a_replay_downloads_only_a_model_that_the_user_names(fetched, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(REPOSITORY / "tests/released/format-1", tmp_path / "stored"))
    summary = json.loads(Path("search/summary.json").read_text())
    summary["model"]["name"] = NAME
    Path("search/summary.json").write_text(json.dumps(summary))
    failure_id = next(iter(load_failures("search"))).id
    replay = partial(run_replay, failure_id, failures="search", data="scenes", out="replayed")
    with pytest.raises(ProbeError, match="Name it with --model to download it"):
        replay(settings=ONE_WORKER)
    assert not fetched
    assert list(replay(models=[NAME], settings=ONE_WORKER)["by_model"]) == [NAME]
    assert "model.safetensors" in fetched


def test_a_copy_in_the_users_own_cache_is_used(fetched, tmp_path):
    theirs = huggingface_hub.snapshot_download(NAME, ["*"], tmp_path / "theirs")
    fetched.clear()
    assert find_model(NAME, ModelSettings()).path == theirs and not fetched


def test_weights_that_could_not_be_used_are_not_downloaded(copy, fetched, monkeypatch):
    monkeypatch.setattr(hub, "CAP_BYTES", 1000)
    with pytest.raises(ProbeError, match="larger than the cache"):
        find_model(NAME, ModelSettings())
    edit_config(copy, architectures=["GPT2LMHeadModel"])
    with pytest.raises(ProbeError, match="GPT2LMHeadModel, not a detector"):
        find_model(NAME, ModelSettings())
    assert "model.safetensors" not in fetched
    with pytest.raises(ProbeError, match="Hugging Face did not give it"):
        find_model("some-lab/typo", ModelSettings())


@pytest.mark.parametrize("name", ["gone/best.pt", "gone/best.engine", "copy/x", "a/b/c", "./a/b"])
def test_a_mistyped_path_is_not_taken_for_a_name(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ProbeError, match="no such model file"):
        find_model(name, ModelSettings())


def test_boxes_are_shares_of_the_padded_canvas(copy, monkeypatch):
    """As the processor scales the labels that such a model is trained on."""
    processor = transformers.DetrImageProcessor(
        size={"max_height": 64, "max_width": 64}, pad_size={"height": 64, "width": 64}
    )
    processor.save_pretrained(copy)
    image, box = np.zeros((720, 1280, 3), np.uint8), {"bbox": [100, 500, 200, 100]}
    labels = {"image_id": 0, "annotations": [box | {"category_id": 0, "area": 1}]}
    (taught,) = processor(images=image, annotations=labels, return_tensors="pt")["labels"]
    answer = SimpleNamespace(
        logits=torch.tensor([[[9.0, 0, 0, 0]]]), pred_boxes=taught["boxes"][None]
    )
    detector = find_model(copy, ModelSettings()).open()
    monkeypatch.setattr(detector, "_network", lambda **_: answer)
    assert detector.reference(image)[0, :4] == pytest.approx([100, 500, 300, 600], abs=0.01)
