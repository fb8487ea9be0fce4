"""Load profiles from smart-meter readings."""

from ilk.apps.meters.clustering import ProfileRule
from ilk.apps.meters.features import ShapeFeatures
from ilk.apps.meters.profiles import LoadProfiles, load_profiles
from ilk.apps.meters.readings import Readings, read_readings
from ilk.apps.meters.simulation import simulate

__all__ = [
    "LoadProfiles",
    "ProfileRule",
    "Readings",
    "ShapeFeatures",
    "load_profiles",
    "read_readings",
    "simulate",
]
