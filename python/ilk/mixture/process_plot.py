"""Pictures of a Dirichlet process."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ilk.core.figures import axes_or_new
from ilk.core.wording import shorten

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from ilk.mixture import DirichletProcess
    from ilk.mixture.measure import Floats

_MOST_CATEGORIES = 30


def plot_cdf(process: DirichletProcess, bulk: Floats, level: float, ax: Axes | None) -> Axes:
    """The mean CDF over the range of some values, with its band and a few draws."""
    low, high = np.quantile(bulk, [0.005, 0.995])
    margin = 0.2 * (high - low) or 1.0
    x = np.linspace(low - margin, high + margin, 800)
    ax = axes_or_new(ax)
    ax.fill_between(
        x,
        *process.credible_band(x, level),
        step="post",
        alpha=0.25,
        lw=0,
        label=f"{100 * level:g}% band, pointwise",
    )
    for k, curve in enumerate(process.sample_cdf(x, 5, random_state=0)):
        ax.step(x, curve, where="post", color="0.4", lw=0.5, label=None if k else "draws")
    ax.step(x, process.cdf(x), where="post", color="C0", lw=2, label="mean")
    ax.set(xlabel="x", ylabel="probability of x or less", xlim=(x[0], x[-1]))
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(loc="upper left", fontsize="small", framealpha=0.6, edgecolor="none")
    return ax


def plot_categories(table: pd.DataFrame, level: float, ax: Axes | None) -> Axes:
    """The probability of each of the likeliest categories, with its interval."""
    shown = table if len(table) <= _MOST_CATEGORIES else table.nlargest(_MOST_CATEGORIES, "mean")
    places = np.arange(len(shown))
    ax = axes_or_new(ax)
    ax.hlines(places, shown["lower"], shown["upper"], lw=6, alpha=0.35)
    ax.plot(shown["mean"], places, "o")
    ax.set_yticks(places, [shorten(str(name), 40) for name in shown.index], parse_math=False)
    ax.set(xlabel=f"probability: mean and {100 * level:g}% interval", ylim=(len(shown) - 0.5, -0.5))
    ax.set_xlim(left=0)
    if len(shown) < len(table):
        ax.set_title(f"the likeliest {len(shown)} of {len(table):,} categories", loc="left")
    ax.spines[["top", "right"]].set_visible(False)
    return ax
