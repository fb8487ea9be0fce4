"""Draws from a posterior over partitions."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ilk.core.arguments import thread_count
from ilk.core.extension import native


@dataclass(frozen=True, eq=False, repr=False)
class Draws:
    """What `gibbs` and `sample_posterior` return. Each array has one entry for each draw.

    Attributes
    ----------
    labels : (n_draws, n) integers
        Each row's component. Within a draw, components are numbered in order of first row.
    n_components : (n_draws,) integers
    log_joint : (n_draws,) floats
        log p(X, partition | concentration), with any missing cells as drawn.
    concentration : (n_draws,) floats
    chain : (n_draws,) integers
        The chain that made the draw. A chain's draws are consecutive and in order.
    """

    labels: NDArray[np.int32]
    n_components: NDArray[np.int32]
    log_joint: NDArray[np.float64]
    concentration: NDArray[np.float64]
    chain: NDArray[np.int32]

    @property
    def r_hat(self) -> float:
        """The larger split R-hat of `log_joint` and `n_components`.

        Above about 1.1 the chains disagree, and need a longer `burn_in` or a larger `thin`.
        NaN if a chain has fewer than four draws.
        """
        traces = (self.log_joint, self.n_components)
        return max(float(native.mixture.split_r_hat(trace, self.chain)) for trace in traces)

    def n_components_posterior(self) -> dict[int, float]:
        """The probability of each number of components that was drawn."""
        values, counts = np.unique(self.n_components, return_counts=True)
        return dict(zip(values.tolist(), (counts / counts.sum()).tolist(), strict=True))

    def coclustering(
        self, rows: ArrayLike | None = None, *, n_jobs: int | None = None
    ) -> NDArray[np.float64]:
        """For each pair of rows, or of the rows listed, the probability of sharing a component."""
        labels = self.labels if rows is None else self.labels[:, np.asarray(rows)]
        shares: NDArray[np.float64] = native.mixture.coclustering(labels, thread_count(n_jobs))
        return shares

    def __repr__(self) -> str:
        posterior = ", ".join(f"{k}: {p:.2f}" for k, p in self.n_components_posterior().items())
        draws, rows = self.labels.shape
        return (
            f"<Draws: {draws} of {rows} rows, components {{{posterior}}}, r_hat {self.r_hat:.2f}>"
        )

    def _check_state(self) -> None:
        traces = (self.n_components, self.log_joint, self.concentration, self.chain)
        if np.ndim(self.labels) != 2 or any(np.shape(t) != self.labels.shape[:1] for t in traces):
            raise ValueError("the draws' arrays do not have one entry for each draw")
