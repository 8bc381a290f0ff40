"""`skyseam glare`. Each command imports its services when it runs, so that none pays for another's libraries."""

from skyseam.device.commands.common import group
from skyseam.device.commands.glare.classify import classify
from skyseam.device.commands.glare.dataset import dataset, weather
from skyseam.device.commands.glare.plan import plan
from skyseam.device.commands.glare.predict import predict
from skyseam.device.commands.glare.train import train

glare = group(
    "glare",
    "Foresee, recognise and plan around sun glare on the sea.",
    "skyseam glare predict bearings.csv --config config.toml --out glare.csv",
    [predict, classify, dataset, weather, train, plan],
)
