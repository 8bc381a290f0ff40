"""The import path that the docs give for `DataFolder`. The source imports it from `recording`."""

from skyseam.services.recording import DataFolder as DataFolder
