"""The one partition that best agrees with many."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Labels = NDArray[np.intp]

_MOST_ROUNDS = 100


def renumber(labels: NDArray[np.integer]) -> Labels:
    """The same groups, numbered without gaps."""
    return np.unique(labels, return_inverse=True)[1]


def consensus(partitions: list[Labels]) -> Labels:
    """Minimise Binder's loss: keep together the pairs that most partitions keep together.

    With H the rows' memberships in all partitions, P = H H' / M is the share that joins each pair.
    The gain, the sum of P - 1/2 over joined pairs, needs only H'Z, so the cost is linear in rows.
    """
    count, rows = len(partitions), len(partitions[0])
    offsets = np.cumsum([0, *(labels.max() + 1 for labels in partitions)])
    columns = (np.column_stack(partitions) + offsets[:-1]).ravel()
    memberships = sparse.csr_array((np.ones(rows * count), columns, np.arange(rows + 1) * count))

    def gains(labels: Labels) -> tuple[NDArray[np.float64], NDArray[np.float64], Labels]:
        sizes = np.bincount(labels)
        cells = columns * len(sizes) + labels.repeat(count)
        overlaps = np.bincount(cells, minlength=offsets[-1] * len(sizes)).reshape(-1, len(sizes))
        overlaps = overlaps.astype(np.float64)
        return overlaps.T @ overlaps / count - np.outer(sizes, sizes) / 2, overlaps, sizes

    labels = renumber(max(partitions, key=lambda each: gains(each)[0].trace()))
    for _ in range(_MOST_ROUNDS):
        between, overlaps, sizes = gains(labels)
        np.fill_diagonal(between, 0)
        if between.max() > 0:
            kept, absorbed = divmod(int(between.argmax()), len(sizes))
            moved = np.where(labels == absorbed, kept, labels)
        else:
            moved = (memberships @ overlaps / count - sizes / 2).argmax(axis=1)
        if (moved == labels).all():
            break
        labels = renumber(moved)
    return labels
