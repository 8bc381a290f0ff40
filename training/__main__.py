"""Trains the heads in two rounds. The first learns the physical method's sky, and then mends those labels."""

import tempfile
from pathlib import Path

import click
import numpy as np
from safetensors.numpy import save_file
from tqdm import tqdm

from skyseam.services.scene import SceneModel, find_encoder
from skyseam.services.scene.model import HEADS
from skyseam.services.skyline import Default
from skyseam.services.skyline.learnt import with_sky_odds
from training.features import encoded_shots
from training.fit import fit_head
from training.sources import CLASSES, SKY, UNKNOWN, YES, read_sources

NAMES = ("sky", "trail", "water")
LEAST_SKY = 0.04


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--cache", type=Path, default=Path("build/features"), help="For 2 GB of the encoder's features.")
@click.option("--out", type=Path, default=HEADS)
def train(data: Path, cache: Path, out: Path) -> None:
    sources = read_sources(data)
    unknown = [(each, where) for each in sources if (where := each.labels[..., SKY] == UNKNOWN).any()]
    for source, where in unknown:
        if not source.is_misjudged:
            source.labels[where, SKY] = YES * Default().sky(source.view())[where]
    shots = list(tqdm(encoded_shots(sources, cache), unit=" shots"))

    first = fit_head(shots, SKY, epochs=3)
    with tempfile.TemporaryDirectory() as folder:
        save_file({f"{name}.{part}": first[part] for name in NAMES for part in first}, path := Path(folder, "heads"))
        model = SceneModel(find_encoder(), heads=path)
    for source, where in tqdm(unknown, unit=" labels"):
        view = with_sky_odds(source.view(), model)
        sky = Default().sky(view)
        if source.is_misjudged and (source.kind == "forest" or sky.mean() < LEAST_SKY):
            continue  # in a wood, the first head misses the gaps too
        other = view.sky_odds > 0 if source.is_misjudged else source.labels[..., SKY] == YES
        source.labels[where, SKY] = np.where(sky == other, YES * sky, UNKNOWN)[where]

    heads = {f"{NAMES[kind]}.{part}": values for kind in CLASSES for part, values in fit_head(shots, kind).items()}
    save_file(heads, out)


train()
