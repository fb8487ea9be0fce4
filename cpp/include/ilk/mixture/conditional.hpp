// The distribution of a row's missing cells, given its observed ones, under one component.
#pragma once

#include <cmath>
#include <utility>
#include <vector>

#include "ilk/core/eigen.hpp"
#include "ilk/mixture/cholesky.hpp"
#include "ilk/mixture/normal_inverse_wishart.hpp"

namespace ilk::mixture {

class Conditional {
 public:
  explicit Conditional(const NormalInverseWishart& posterior)
      : Conditional(posterior.mean, Cholesky(posterior.scale).inverse()) {}

  Conditional(Vector mean, Matrix precision)
      : mean_(std::move(mean)), precision_(std::move(precision)) {}

  /// Replaces the row's NaN cells by their mean, mu_m - A_mm^-1 A_mo (x_o - mu_o) with A = P^-1.
  /// Returns the factor of A_mm; missing() then lists the cells.
  Cholesky fill(Eigen::Ref<Vector> row) {
    missing_.clear();
    for (Index j = 0; j < row.size(); ++j) {
      if (!std::isnan(row[j])) continue;
      missing_.push_back(j);
      row[j] = mean_[j];
    }
    const Index m = std::ssize(missing_);
    const bool diagonal = is_diagonal(precision_);
    Matrix block(m, diagonal ? 1 : m);
    for (Index b = 0; b < block.cols(); ++b)
      for (Index a = 0; a < m; ++a)
        block(a, b) = precision_(missing_[a], diagonal ? 0 : missing_[b]);
    Cholesky factor(std::move(block));
    if (diagonal) return factor;
    Vector pull(m);
    for (Index a = 0; a < m; ++a) pull[a] = precision_.col(missing_[a]).dot(row - mean_);
    pull = factor.solve(std::move(pull));
    for (Index a = 0; a < m; ++a) row[missing_[a]] -= pull[a];
    return factor;
  }

  [[nodiscard]] const std::vector<Index>& missing() const { return missing_; }

 private:
  Vector mean_;
  Matrix precision_;
  std::vector<Index> missing_;
};

}  // namespace ilk::mixture
