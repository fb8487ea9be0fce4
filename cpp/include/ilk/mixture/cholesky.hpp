// The Cholesky factor of a full or diagonal positive definite matrix.
#pragma once

#include <cmath>
#include <utility>

#include "ilk/core/eigen.hpp"
#include "ilk/mixture/moments.hpp"

namespace ilk::mixture {

/// L with L L' = matrix. Most matrices here are small, where plain column sweeps beat Eigen's
/// blocked LLT. The sweeps also survive a pivot that is lost to rounding.
class Cholesky {
 public:
  Cholesky() = default;

  explicit Cholesky(Matrix matrix) : lower_(std::move(matrix)) {
    if (is_diagonal(lower_)) {
      log_determinant_ = lower_.array().log().sum();
      lower_ = lower_.cwiseSqrt();
      return;
    }
    const Index d = lower_.rows();
    if (d >= kBlockedFrom) {
      const Eigen::LLT<Matrix> blocked(lower_);
      const auto roots = blocked.matrixLLT().diagonal().array();
      if (blocked.info() == Eigen::Success &&
          (roots.square() >= kLeastRelativePivot * lower_.diagonal().array()).all()) {
        log_determinant_ = 2 * roots.log().sum();
        lower_ = blocked.matrixL();
        return;
      }
    }
    double product = 1;
    for (Index j = 0; j < d; ++j) {
      double* __restrict column = &lower_(0, j);
      const double least_pivot = kLeastRelativePivot * column[j];
      for (Index k = 0; k < j; ++k) {
        const double* __restrict earlier = &lower_(0, k);
        const double factor = earlier[j];
        for (Index i = j; i < d; ++i) column[i] -= factor * earlier[i];
      }
      if (column[j] < least_pivot) {
        column[j] = least_pivot;
        std::fill(column + j + 1, column + d, 0.0);
      }
      const double root = std::sqrt(column[j]);
      for (Index i = j; i < d; ++i) column[i] *= 1 / root;
      std::fill(column, column + j, 0.0);
      product *= root;
      if (product > 1e100 || product < 1e-100 || j + 1 == d)
        log_determinant_ += 2 * std::log(std::exchange(product, 1));
    }
  }

  [[nodiscard]] const Matrix& lower() const { return lower_; }
  [[nodiscard]] double log_determinant() const { return log_determinant_; }

  /// L^-1 x, whose squared norm is x' matrix^-1 x.
  [[nodiscard]] Vector whiten(Vector x) const {
    if (is_diagonal(lower_)) return x.cwiseQuotient(lower_.col(0));
    substitute(x.data(), 0);
    return x;
  }

  /// L z, which has the matrix as its covariance if z is standard normal.
  [[nodiscard]] Vector colour(const Vector& z) const {
    if (is_diagonal(lower_)) return z.cwiseProduct(lower_.col(0));
    return lower_.lazyProduct(z);
  }

  /// L'^-1 x.
  [[nodiscard]] Vector back_substitute(Vector x) const {
    if (is_diagonal(lower_)) return x.cwiseQuotient(lower_.col(0));
    for (Index j = x.size() - 1; j >= 0; --j) {
      const Index below = x.size() - 1 - j;
      x[j] = (x[j] - lower_.col(j).tail(below).dot(x.tail(below))) / lower_(j, j);
    }
    return x;
  }

  /// matrix^-1 x.
  [[nodiscard]] Vector solve(Vector x) const { return back_substitute(whiten(std::move(x))); }

  /// L^-1.
  [[nodiscard]] Matrix whitener() const {
    if (is_diagonal(lower_)) return lower_.cwiseInverse();
    Matrix result = Matrix::Identity(lower_.rows(), lower_.rows());
    for (Index j = 0; j < result.cols(); j += result.cols() < kBlockedFrom ? 1 : kBlockedFrom) {
      const Index rest = result.cols() - j;
      if (result.cols() < kBlockedFrom)
        substitute(&result(0, j), j);
      else
        lower_.bottomRightCorner(rest, rest)
            .triangularView<Eigen::Lower>()
            .solveInPlace(result.block(j, j, rest, std::min(rest, kBlockedFrom)));
    }
    return result;
  }

  /// matrix^-1.
  [[nodiscard]] Matrix inverse() const {
    const Matrix root = whitener();
    if (is_diagonal(root)) return root.cwiseAbs2();
    Matrix result(root.rows(), root.rows());
    for (Index j = 0; j < root.cols(); ++j) {
      const Index rest = root.rows() - j;
      for (Index i = 0; i <= j; ++i)
        result(i, j) = result(j, i) = root.col(i).tail(rest).dot(root.col(j).tail(rest));
    }
    return result;
  }

 private:
  static constexpr Index kBlockedFrom = 48;
  static constexpr double kLeastRelativePivot = 1e-14;

  // Forward substitution, in place, on a vector that is zero above `first`.
  void substitute(double* __restrict x, Index first) const {
    const Index d = lower_.rows();
    for (Index j = first; j < d; ++j) {
      const double* __restrict column = &lower_(0, j);
      const double solved = x[j] /= column[j];
      for (Index i = j + 1; i < d; ++i) x[i] -= solved * column[i];
    }
  }

  Matrix lower_;
  double log_determinant_ = 0;
};

}  // namespace ilk::mixture
