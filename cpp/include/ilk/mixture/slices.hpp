// Diagonal components cut a cluster of correlated columns into slices, and each looks far from the
// next because a diagonal covariance understates the spread along the cut. This measures the real
// spread of the rows between the components' means, without a d x d matrix.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "ilk/mixture/partition.hpp"
#include "ilk/mixture/valley.hpp"

namespace ilk::mixture {

inline constexpr Index kMostFactors = 48;

/// F, of d rows, such that F F' equals the pooled covariance S within components on the span of
/// their means. It is Nystrom's S M (M' S M)^-1/2, where M holds the means, each divided by the
/// prior's variances. Missing cells add nothing. Empty unless the components are diagonal.
inline Matrix within_factors(const Partition& partition, const Prior& prior) {
  const Index d = prior.dimension();
  const std::vector<Moments>& parts = partition.parts();
  const Rows& rows = partition.rows();
  if (!prior.diagonal() || d == 1 || partition.size() == 1) return {};
  std::vector<Index> order(parts.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](Index k) { return parts[k].count; });
  Eigen::MatrixXf axes(d, std::min(partition.size() - 1, kMostFactors));
  for (Index a = 0; a < axes.cols(); ++a)
    axes.col(a) = (parts[order[a + 1]].mean - parts[order[0]].mean)
                      .cwiseQuotient(prior.base().scale.col(0))
                      .normalized()
                      .cast<float>();

  // Up to 4,096 evenly spread rows, less the means of their components.
  const Index step = ceil_div(rows.size(), 4096);
  RowMatrix<float> residuals(ceil_div(rows.size(), step), d);
  double freedom = 0;
  for (Index i = 0; i < residuals.rows(); ++i) {
    const Moments& own = parts[partition.label(i * step)];
    const double weight = std::min(rows.weights[i * step], 1.F);
    residuals.row(i) = std::sqrt(weight) * (rows.values(i * step) - own.mean.cast<float>());
    freedom += weight * std::max(0.0, 1 - 1 / own.count);
  }
  residuals = residuals.array().isNaN().select(0, residuals);
  Matrix spread(d, axes.cols());
  partition.runner().parallel_for(axes.cols(), residuals.size() * axes.cols() / 4, [&](Index a) {
    spread.col(a) =
        (residuals.transpose() * (residuals * axes.col(a))).cast<double>() / std::max(freedom, 1.0);
  });
  Matrix gram = axes.cast<double>().transpose().lazyProduct(spread);
  gram.diagonal().array() += 1e-4 * gram.diagonal().maxCoeff() + 1e-30;
  const Cholesky root(gram);
  for (Index j = 0; j < d; ++j) spread.row(j) = root.whiten(spread.row(j));
  return spread;
}

/// Whether two diagonal components are neighbouring slices: the rows spread much more along the
/// axis between them than the diagonal says, and by that spread they are about as close as the
/// tiles of a flat region, which lie sqrt(12) deviations apart. `typical` is the prior's variances.
inline bool are_slices(const Gaussian& a, const Gaussian& b, const Vector& typical,
                       const Matrix& factors) {
  const Vector offset = b.mean - a.mean;
  const Vector axis = offset.cwiseQuotient(typical);
  const double real = (factors.transpose() * axis).squaredNorm();
  const double assumed =
      (quadratic_form(a.covariance, axis) + quadratic_form(b.covariance, axis)) / 2;
  // The error of the two means adds to their distance in every column.
  const double chance = (a.covariance.col(0) / a.weight + b.covariance.col(0) / b.weight)
                            .cwiseQuotient(typical)
                            .sum();
  return real > 1.3 * assumed && axis.dot(offset) - chance < 4 * std::sqrt(real);
}

}  // namespace ilk::mixture
