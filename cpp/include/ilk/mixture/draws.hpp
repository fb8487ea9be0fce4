// Draws of partitions from several chains, and what is read from them.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "ilk/core/eigen.hpp"
#include "ilk/core/errors.hpp"
#include "ilk/core/parallel.hpp"

namespace ilk::mixture {

/// One entry, or row of `labels`, for each draw. A chain's draws are consecutive.
struct Draws {
  RowMatrix<int> labels;  ///< components, numbered in the order of their first rows
  Labels n_components;
  Vector log_joint;
  Vector concentration;
  Labels chain;
};

/// Gelman and Rubin's split R-hat: how much wider a quantity's spread over all half-chains is than
/// within one. Near 1 when the chains agree; NaN with under four draws in a chain.
inline double split_r_hat(const Vector& values, const Labels& chain) {
  std::vector<Index> starts = {0};
  for (Index i = 1; i <= chain.size(); ++i)
    if (i == chain.size() || chain[i] != chain[i - 1]) starts.push_back(i);
  Index half = chain.size();
  for (std::size_t c = 1; c < starts.size(); ++c)
    half = std::min(half, (starts[c] - starts[c - 1]) / 2);
  if (half < 2) return std::nan("");
  Eigen::ArrayXXd halves(half, 2 * (starts.size() - 1));
  for (Index c = 0; c < halves.cols(); ++c)
    halves.col(c) = values.segment(starts[c / 2] + c % 2 * half, half);
  const Eigen::ArrayXd means = halves.colwise().mean();
  const auto length = static_cast<double>(half);
  // Chains that hold one and the same partition differ by rounding alone.
  const double rounding = std::pow(1e-9 * (1 + std::abs(means.mean())), 2);
  const double within =
      (halves.rowwise() - means.transpose()).square().mean() * length / (length - 1);
  const double between =
      (means - means.mean()).square().sum() / static_cast<double>(means.size() - 1);
  return std::sqrt((within * (length - 1) / length + between + rounding) / (within + rounding));
}

inline constexpr Index kCoclusteringLimit = 20'000;

/// For each pair of rows, the share of draws in which they have one label.
inline Matrix coclustering(const Eigen::Ref<const RowMatrix<int>>& labels,
                           const Runner& runner = Runner()) {
  const Index n = labels.cols();
  require(n <= kCoclusteringLimit, "the co-clustering matrix of ", n,
          " rows is too large; the limit is ", kCoclusteringLimit);
  const Eigen::MatrixXi by_row = labels;
  const auto draws = static_cast<double>(labels.rows());
  Matrix shares(n, n);
  runner.parallel_blocks(n, 16, n * labels.rows() / 16, [&](Index first, Index last) {
    for (Index i = first; i < n; ++i) {
      for (Index j = first; j < std::min(last, i + 1); ++j) {
        int same = 0;
        for (Index draw = 0; draw < by_row.rows(); ++draw)
          same += by_row(draw, i) == by_row(draw, j) ? 1 : 0;
        shares(i, j) = shares(j, i) = same / draws;
      }
    }
  });
  return shares;
}

}  // namespace ilk::mixture
