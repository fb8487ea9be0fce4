// A start for the sampler. The prior makes features independent, so independent component analysis
// of the directions that stand above the noise points at them.
#pragma once

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>
#include <vector>

#include "ilk/mixture/buffet/chain.hpp"

namespace ilk::mixture::buffet {

namespace detail {

// The point midway between the means of the best two groups of some numbers, by Otsu's search.
inline double best_cut(Vector values) {
  std::sort(values.begin(), values.end());
  const double total = values.sum();
  double best = values[0];
  double most = 0;
  double sum = 0;
  for (Index i = 1; i < values.size(); ++i) {
    const auto below = static_cast<double>(i);
    const auto above = static_cast<double>(values.size() - i);
    sum += values[i - 1];
    const double gap = (total - sum) / above - sum / below;
    if (below * above * gap * gap <= most) continue;
    most = below * above * gap * gap;
    best = sum / below + gap / 2;
  }
  return best;
}

inline Matrix normal_matrix(Index rows, Index columns, Random& random) {
  return Matrix::NullaryExpr(rows, columns, [&] { return random.normal(); });
}

// M V L^-1/2 and L, for M'M = V L V', from the largest eigenvalue down to the last that is not
// zero.
struct Whitened {
  Matrix basis, rotation;
  Vector values;
};

inline Whitened whiten(const Matrix& matrix) {
  const Eigen::SelfAdjointEigenSolver<Matrix> solver(matrix.transpose() * matrix);
  const Vector all = solver.eigenvalues().reverse();
  const Index rank = (all.array() > 1e-13 * std::max(all[0], 1e-100)).count();
  Whitened result{{}, solver.eigenvectors().rowwise().reverse().leftCols(rank), all.head(rank)};
  result.basis = matrix * (result.rotation * result.values.cwiseSqrt().cwiseInverse().asDiagonal());
  return result;
}

}  // namespace detail

/// The leading principal components, by subspace iteration.
struct Principal {
  Matrix scores;     ///< uncorrelated, with unit variance
  Vector origin;     ///< the scores of a row of zeros
  Index signal = 0;  ///< how many stand above the noise
  double noise = 0;  ///< the variance that those leave in each cell
};

inline Principal principal_components(const Rows& rows, Index most, Random random,
                                      const Runner& runner) {
  const Eigen::RowVectorXd mean = rows.colwise().mean();
  const Matrix centred = rows.rowwise() - mean;
  Matrix axes = Matrix::Identity(rows.cols(), std::min(rows.cols(), most));
  if (rows.cols() > most) axes = detail::normal_matrix(rows.cols(), most, random);
  for (int pass = 0; pass < 2 && rows.cols() > most && axes.cols() > 0; ++pass) {
    runner.poll();
    axes = detail::whiten(centred.transpose() * (centred * axes)).basis;
  }
  if (axes.cols() == 0) return {};
  const auto [basis, rotation, values] = detail::whiten(centred * axes);
  const auto n = static_cast<double>(rows.rows());
  const auto d = static_cast<double>(rows.cols());
  Principal found{basis * std::sqrt(n),
                  -(mean * axes * rotation).transpose().cwiseQuotient((values / n).cwiseSqrt())};
  // Noise alone has no eigenvalue much over its variance times (sqrt n + sqrt d)^2.
  double rest = centred.squaredNorm();
  found.noise = rest / (n * d);
  for (Index r = 1; r <= values.size() && r < std::min(rows.rows() - 1, rows.cols()); ++r) {
    rest -= values[r - 1];
    const double rows_left = n - 1 - static_cast<double>(r);
    const double columns_left = d - static_cast<double>(r);
    const double edge = std::pow(std::sqrt(rows_left + 1) + std::sqrt(columns_left + 1), 2);
    const double noise = rest / (rows_left * columns_left);
    if (values[r - 1] <= 1.1 * edge * noise) continue;
    found.signal = r;
    found.noise = noise;
  }
  return found;
}

/// Rotates the first `count` components to the most of skewness^2 + kurtosis^2 / 4, which no
/// yes/no source lacks, and cuts each in two. The side nearer a row of zeros lacks the feature.
inline std::vector<Column> independent_features(const Principal& principal, Index count,
                                                Random random, const Runner& runner) {
  if (count == 0) return {};
  const auto scores = principal.scores.leftCols(count);
  const auto n = static_cast<double>(scores.rows());
  Matrix rotation = Matrix::Identity(count, count);
  Matrix next = detail::normal_matrix(count, count, random);
  for (int step = 0; step < 40; ++step) {
    runner.poll();
    const detail::Whitened polar = detail::whiten(next);
    if (polar.values.size() < count || !next.allFinite()) break;
    next = polar.basis * polar.rotation.transpose();
    const double turned = 1 - next.cwiseProduct(rotation).colwise().sum().cwiseAbs().minCoeff();
    rotation = next;
    if (step > 0 && turned < 1e-4) break;
    Matrix sources = scores * rotation;
    Vector kurtosis(count);
    for (Index k = 0; k < count; ++k) {
      auto y = sources.col(k).array();
      const double skewness = y.cube().mean();
      kurtosis[k] = y.square().square().mean() - 3;
      y = skewness * y.square() + kurtosis[k] / 3 * y.cube();
    }
    next = scores.transpose() * sources / n - rotation * kurtosis.asDiagonal();
    next.colwise().normalize();
  }
  std::vector<Column> columns;
  for (Index k = 0; k < count; ++k) {
    // A sample's features are not quite uncorrelated, so each axis is refitted to its own cut.
    Vector axis = rotation.col(k);
    Vector source = scores * axis;
    double cut = detail::best_cut(source);
    for (int pass = 0; pass < 10; ++pass) {
      const Vector side = (source.array() > cut).cast<double>();
      const double share = side.mean();
      if (share == 0 || share == 1) break;
      axis = scores.transpose() * side / n;
      source = scores * axis;
      cut = axis.squaredNorm() * (1 / share - 1 / (1 - share)) / 2;
    }
    const bool low_lacks = principal.origin.head(count).dot(axis) < cut;
    columns.emplace_back(((source.array() > cut) == low_lacks).cast<std::uint8_t>());
  }
  return columns;
}

}  // namespace ilk::mixture::buffet
