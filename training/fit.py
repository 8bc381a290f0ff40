"""Fitting one head. The only part that needs torch."""

from collections import defaultdict

import cv2
import numpy as np
import torch
from torch.nn import functional

from skyseam.base.arrays import Array
from skyseam.services.scene.encoder import FEATURES
from skyseam.services.scene.head import SPLIT
from training.shots import Shot
from training.sources import UNKNOWN, YES

HIDDEN, AROUND = 48, 24
BATCH, LEARNING_RATE, WEIGHT_DECAY, DROPOUT = 8, 3e-3, 0.1, 0.25


class Network(torch.nn.Module):
    """The same as `Head`, which `arrays` are for."""

    def __init__(self, sample: Array) -> None:
        super().__init__()
        self.mean, self.spread = torch.from_numpy(sample.mean(axis=0)), torch.from_numpy(sample.std(axis=0))
        self.patch = torch.nn.Linear(FEATURES, HIDDEN)
        self.around = torch.nn.Conv2d(HIDDEN, AROUND, 3, padding=1, padding_mode="replicate")
        self.output = torch.nn.Conv2d(HIDDEN + AROUND, SPLIT**2, 1)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        kept = functional.dropout(torch.ones(len(features), 1, 1, FEATURES), DROPOUT)
        own = self.patch(features.sub_(self.mean).mul_(kept / self.spread)).relu().permute(0, 3, 1, 2)
        return functional.pixel_shuffle(self.output(torch.cat([own, self.around(own).relu()], 1)), SPLIT)[:, 0]

    def arrays(self) -> dict[str, Array]:
        scaled = self.patch.weight / self.spread
        parts = {
            "patch": scaled.T,
            "patch_bias": self.patch.bias - scaled @ self.mean,
            "around": self.around.weight.flatten(1).T,
            "around_bias": self.around.bias,
            "output": self.output.weight.flatten(1).T,
            "output_bias": self.output.bias,
        }
        return {name: np.ascontiguousarray(part.detach().numpy(), np.float16) for name, part in parts.items()}


def fit_head(shots: list[tuple[Shot, Array]], kind: int, epochs: int = 7) -> dict[str, Array]:
    """`kind` is SKY, TRAIL or WATER. Each part of a patch learns the share of its known pixels that are of it."""
    torch.manual_seed(0)
    random, by_shape = np.random.default_rng(0), defaultdict(list)
    for shot, features in shots:
        labels, size = shot.labels()[..., kind], (SPLIT * features.shape[1], SPLIT * features.shape[0])
        yes, known = (
            cv2.resize(mask.astype(np.float32), size, interpolation=cv2.INTER_AREA)
            for mask in (labels == YES, labels != UNKNOWN)
        )
        if known.mean() > 0.1:
            by_shape[features.shape].append((features, yes / np.maximum(known, 1e-6), known))

    batches = []
    for _ in range(epochs):
        for group in by_shape.values():
            random.shuffle(group)
        epoch = [group[at : at + BATCH] for group in by_shape.values() for at in range(0, len(group), BATCH)]
        random.shuffle(epoch)
        batches += epoch

    network = Network(np.vstack([features[::3, ::3].reshape(-1, FEATURES) for _, features in shots[::5]], dtype="f4"))
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=WEIGHT_DECAY)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, len(batches), pct_start=0.1)
    for batch in batches:
        features, share, known = (torch.from_numpy(np.stack(part)).float() for part in zip(*batch, strict=True))
        optimiser.zero_grad()
        functional.binary_cross_entropy_with_logits(network(features), share, known).backward()
        optimiser.step()
        schedule.step()
    return network.arrays()
