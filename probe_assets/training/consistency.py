"""The loss of a retrain: match the labels, ignore a patch, and keep what the parent knew."""

import random
from collections.abc import Sequence
from typing import Any

import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from probe_assets.settings.project import TrainingSettings
from probe_assets.training.patchers import Patcher
from probe_assets.training.separation import FAINTEST_SCORE, confusion

_BOX_GAIN, _CLASS_GAIN = 7.5, 0.5
"""As in Ultralytics' own loss, so that a weight of 1 counts about as much as the labels."""
_FORGETTING_GAIN, _MOST_CLASS_WEIGHT = 2.0, 10.0
_AIMED_AT_CLASSES = 0.6
"""With separation, the share of batches whose patches are aimed to confuse classes."""

Batch = dict[str, Any]
"""Ultralytics' batch, with a `View` of each image under `views`.

Where there are field cases, `not_cases` has the positions of the other images.
"""


class ConsistencyLoss:
    """Stands in for a network's criterion, and shows it each batch once more, patched.

    Labels are too loose to teach that a box should not move at all, so the patched answer is also
    held to the clean one. That alone blurs the boxes, so both are held to the parent's too.
    """

    def __init__(
        self,
        network: Any,
        parent: Any,
        known: Sequence[int],
        patcher: Patcher | None,
        settings: TrainingSettings,
    ) -> None:
        """`parent` is `network` as it starts; `known` are the classes that it has learnt."""
        self._network, self._parent = network, parent
        self._against_labels = network.init_criterion()
        self._known, self._patcher, self._settings = list(known), patcher, settings
        self._random = random.Random(settings.seed)

    def __call__(self, clean: Any, batch: Batch) -> tuple[torch.Tensor, Any]:
        images, answers = batch["img"], [clean]
        losses, items = self._against_labels(clean, batch)
        loss, gaps = losses.sum(), images.new_zeros(())
        aim, separation = loss, self._settings.separation
        if separation:
            confused = confusion(clean, batch)
            gaps += separation * confused
            aim = confused if self._random.random() < _AIMED_AT_CLASSES else loss
        if self._patcher:
            patched = self._network(_patched(batch, self._patcher, aim))
            if separation:
                gaps += separation * confusion(patched, batch)
            answers.append(patched)
            loss = loss + self._against_labels(patched, batch)[0].sum()
            gaps += self._settings.consistency * disagreement(patched, _fixed(clean), slice(None))
        # The parent is wrong on a field case, so there the child is not held to it.
        held = batch.get("not_cases", slice(None))
        if self._settings.distillation and self._known and held != []:
            with torch.no_grad():
                _, parents = self._parent(images[held])
            for answer in answers:
                gap = disagreement(_of_images(answer, held), parents, self._known)
                gaps += self._settings.distillation * gap
            gap = forgetting(_of_images(clean, held), parents, self._known)
            gaps += self._settings.distillation * _FORGETTING_GAIN * gap
        return loss + len(images) * gaps, items

    def reseed(self, seed: int) -> None:
        self._random.seed(seed)
        if self._patcher:
            self._patcher.reseed(seed)

    def update(self) -> None:
        """After each epoch, YOLO26 shifts weight from one of its heads to the other."""
        if hasattr(self._against_labels, "update"):
            self._against_labels.update()


def disagreement(answer: Any, reference: Any, classes: list[int] | slice) -> torch.Tensor:
    """How far scores differ, and boxes too where the reference sees something, per object seen."""
    if "boxes" not in answer:
        return torch.stack([disagreement(answer[k], reference[k], classes) for k in answer]).mean()
    scores, wanted_scores = (head["scores"][:, classes].sigmoid() for head in (answer, reference))
    edges, wanted_edges = (_edges(head["boxes"]) for head in (answer, reference))
    seen = wanted_scores.detach().amax(dim=1)
    seen = seen * (seen > FAINTEST_SCORE)
    sides = (wanted_edges.detach().sum(dim=1) / 2).clamp(min=0.5)
    moved = ((edges - wanted_edges).abs().sum(dim=1) / sides * seen).sum()
    rescored = (scores - wanted_scores).abs().sum()
    gap: torch.Tensor = (_BOX_GAIN * moved + _CLASS_GAIN * rescored) / seen.sum().clamp(min=1)
    return gap


def forgetting(answer: Any, reference: Any, classes: list[int]) -> torch.Tensor:
    """Cross-entropy with the reference's scores, per object seen, with rare classes weighted up.

    `disagreement` has no gradient left once a score has faded, and a common class drowns it.
    """
    if "scores" not in answer:
        return torch.stack([forgetting(answer[k], reference[k], classes) for k in answer]).mean()
    wanted = reference["scores"][:, classes].sigmoid()
    seen = (wanted * (wanted > FAINTEST_SCORE)).sum(dim=(0, 2))
    weights = (seen.mean() / seen.clamp(min=1)).clamp(1, _MOST_CLASS_WEIGHT)[:, None]
    loss = binary_cross_entropy_with_logits(
        answer["scores"][:, classes], wanted, weights, reduction="sum"
    )
    gap: torch.Tensor = loss / seen.sum().clamp(min=1)
    return gap


def _fixed(answer: Any) -> Any:
    if "boxes" not in answer:
        return {head: _fixed(answer[head]) for head in answer}
    return {part: answer[part].detach() for part in ("boxes", "scores")}


def _of_images(answer: Any, images: list[int] | slice) -> Any:
    if "boxes" not in answer:
        return {head: _of_images(answer[head], images) for head in answer}
    return {part: answer[part][images] for part in ("boxes", "scores")}


def _edges(boxes: torch.Tensor) -> torch.Tensor:
    """Each anchor's distance to four edges. Before YOLO26, each is a distribution over bins."""
    bins: torch.Tensor = boxes.unflatten(1, (4, -1))
    if bins.shape[2] == 1:
        return boxes
    return (bins.softmax(dim=2) * torch.arange(bins.shape[2]).to(boxes)[:, None]).sum(dim=2)


def _patched(batch: Batch, patcher: Patcher, loss: torch.Tensor) -> torch.Tensor:
    images: torch.Tensor = batch["img"]
    gradients: Any = [None] * len(images)
    if patcher.needs_gradient:
        (gradients,) = torch.autograd.grad(loss, images, retain_graph=True)
    patched = images.detach().clone()
    for image, view, gradient in zip(patched, batch["views"], gradients, strict=True):
        if len(view.boxes):
            image.copy_(patcher.paint(image, view, gradient))
    return patched
