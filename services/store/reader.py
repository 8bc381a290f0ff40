"""The documented import path of `DataFolder`. It is the store's only import from above: nothing else may use it."""

from skyseam.services.recording import DataFolder as DataFolder
from skyseam.services.store.folder import StoredSkyline as StoredSkyline
from skyseam.services.store.stored import calibration_kind as calibration_kind
from skyseam.services.store.stored import calibration_path as calibration_path
