"""The Dirichlet process mixture, written plainly on SciPy's distributions."""

import numpy as np
from scipy import integrate, special, stats


def log_predictive(x, members, mean, kappa, dof, scale):
    """The Student-t density of the observed cells of x, given a component's complete members."""
    if np.ndim(scale) == 1:
        return sum(
            log_predictive(x[[j]], members[:, [j]], mean[[j]], kappa, dof, scale[[j], None])
            for j in range(len(x))
        )
    seen = ~np.isnan(x)
    if not seen.any():
        return 0.0
    for member in members:
        scale = scale + kappa / (kappa + 1) * np.outer(member - mean, member - mean)
        mean, kappa, dof = (kappa * mean + member) / (kappa + 1), kappa + 1, dof + 1
    freedom = dof - len(x) + 1
    shape = scale * (kappa + 1) / (kappa * freedom)
    return stats.multivariate_t(mean[seen], shape[np.ix_(seen, seen)], freedom).logpdf(x[seen])


def log_joint(X, labels, prior, concentration):
    """log p(X, partition), row by row. Only the last row may have missing cells."""
    total = 0.0
    for i, label in enumerate(labels):
        members = X[:i][np.asarray(labels[:i]) == label]
        total += np.log((len(members) or concentration) / (i + concentration))
        total += log_predictive(X[i], members, prior.mean, prior.kappa, prior.dof, prior.scale)
    return total


def partitions(n):
    """Every partition of n rows, with components numbered in order of first row."""
    found = [(0,)]
    for _ in range(n - 1):
        found = [(*labels, label) for labels in found for label in range(max(labels) + 2)]
    return found


def posterior(X, prior, concentration):
    """The probability of every partition. None integrates the concentration over Gamma(1, 1)."""
    n = len(X)
    logs = {p: log_joint(X, p, prior, concentration or 1.0) for p in partitions(n)}
    if concentration is None:

        def weight(alpha, k):
            return np.exp(k * np.log(alpha) - alpha) / special.poch(alpha, n)

        weights = [integrate.quad(weight, 0, 80, args=(k + 1,))[0] for k in range(n)]
        logs = {p: value + np.log(weights[max(p)]) for p, value in logs.items()}
    return dict(zip(logs, special.softmax(list(logs.values())), strict=True))
