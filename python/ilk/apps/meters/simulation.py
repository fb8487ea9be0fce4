"""Made-up homes with known profiles, for trying the application and for testing it."""

import numpy as np
import pandas as pd

from ilk.apps.meters.shapes import Floats
from ilk.core.arguments import RandomSource, seed_of, whole_number

# A height above the base load, an hour and a width in hours, for each of two peaks.
_PATTERNS = np.array(
    [
        [[1.8, 19.0, 1.8], [0.8, 7.0, 1.0]],  # out at work
        [[2.5, 2.5, 2.2], [0.4, 19.0, 1.5]],  # night storage heating
        [[1.5, 12.5, 3.0], [0.5, 18.5, 1.5]],  # at home by day
        [[2.0, 6.5, 1.3], [0.6, 17.0, 1.5]],  # early risers
        [[2.2, 23.0, 1.3], [0.5, 8.0, 1.0]],  # charging a car
        [[1.8, 15.5, 1.2], [1.2, 10.0, 1.2]],  # a workshop
    ]
)
_BASE_LOAD = 0.35


def simulate(
    homes: int = 200,
    days: int = 28,
    profiles: int = 4,
    *,
    noise: float = 0.4,
    start: str = "2024-01-01",
    random_state: RandomSource = 0,
) -> tuple[pd.DataFrame, "pd.Series[int]"]:
    """Half-hourly readings in kWh, with columns meter, time and energy, and each meter's profile.

    Homes differ in size, in the height and timing of their peaks, and in noise, which is
    log-normal with a typical deviation of `noise`. Profiles beyond the sixth are random.
    """
    for name, value in [("homes", homes), ("days", days), ("profiles", profiles)]:
        whole_number(name, value, 1)
    random = np.random.default_rng(seed_of(random_state))
    extra = random.uniform([1, 0, 0.8], [2.5, 24, 2], (max(0, profiles - len(_PATTERNS)), 2, 3))
    truth = random.permutation(homes) % profiles
    usual = _usual_days(np.concatenate([_PATTERNS, extra])[truth], random)
    usual *= 0.3 * random.lognormal(0, 0.6, (homes, 1))
    spread = np.minimum(noise * random.lognormal(0, 0.4, (homes, 1, 1)), 1.5)
    energy = usual[:, None] * random.lognormal(-(spread**2) / 2, spread, (homes, days, 48))

    meters = pd.Index([f"M{number:05}" for number in range(homes)], name="meter")
    columns = {
        "meter": pd.Categorical.from_codes(np.arange(homes).repeat(days * 48), meters),
        "time": np.tile(pd.date_range(start, periods=days * 48, freq="30min"), homes),
        "energy": energy.ravel().round(3),
    }
    return pd.DataFrame(columns), pd.Series(truth, meters, name="profile")


def _usual_days(peaks: Floats, random: np.random.Generator) -> Floats:
    heights, hours, widths = peaks.transpose(2, 0, 1)[..., None]
    heights = heights * random.lognormal(0, 0.15, heights.shape)
    away = (np.arange(0.25, 24, 0.5) - random.normal(hours, 0.25) + 12) % 24 - 12
    return np.asarray(_BASE_LOAD + (heights * np.exp(-((away / widths) ** 2) / 2)).sum(axis=1))
