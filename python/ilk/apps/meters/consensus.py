"""The one partition that best agrees with many."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Labels = NDArray[np.intp]

_MOST_ROUNDS = 50


def renumber(labels: NDArray[np.integer]) -> Labels:
    """The same groups, numbered without gaps."""
    return np.unique(labels, return_inverse=True)[1]


def consensus(partitions: list[Labels]) -> Labels:
    """Minimise Binder's loss: keep together the pairs that most partitions keep together.

    With H the rows' memberships in all partitions, P = H H' / M is the share that joins each pair.
    The gain, the sum of P - 1/2 over joined pairs, needs only H'Z, so the cost is linear in rows.
    A row that would lower the gain of every group gets -1.
    """
    count, rows = len(partitions), len(partitions[0])
    offsets = np.cumsum([0, *(labels.max() + 1 for labels in partitions)])
    columns = (np.column_stack(partitions) + offsets[:-1]).ravel()
    memberships = sparse.csr_array((np.ones(rows * count), columns, np.arange(rows + 1) * count))

    def gains(labels: Labels) -> tuple[NDArray[np.float64], NDArray[np.float64], Labels]:
        """Between each two groups; then H'Z and the groups' sizes."""
        sizes = np.bincount(labels + 1)
        cells = columns * len(sizes) + (labels + 1).repeat(count)
        overlaps = np.bincount(cells, minlength=offsets[-1] * len(sizes)).reshape(-1, len(sizes))
        shared, sizes = overlaps[:, 1:].astype(np.float64), sizes[1:]
        return shared.T @ shared / count - np.outer(sizes, sizes) / 2, shared, sizes

    labels = max(partitions, key=lambda each: gains(each)[0].trace())
    for _ in range(_MOST_ROUNDS):
        between, shared, sizes = gains(labels)
        np.fill_diagonal(between, 0)
        if between.max() > 0:
            kept, absorbed = divmod(int(between.argmax()), len(sizes))
            moved = np.where(labels == absorbed, kept, labels)
        else:
            scores = memberships @ (shared / count) - sizes / 2
            moved = np.where(scores.max(axis=1) > 0, scores.argmax(axis=1), -1)
        if (moved == labels).all() or moved.max() < 0:
            break
        labels = renumber(moved) - int(moved.min() < 0)
    return labels


def agreement(one: Labels, other: Labels) -> float:
    """Of the pairs that each partition keeps together, the share that both do."""
    joint = np.unique(one * (other.max() + 1) + other, return_counts=True)[1]
    first, second, both = (int(n @ n) for n in (np.bincount(one), np.bincount(other), joint))
    return 2 * both / (first + second)
