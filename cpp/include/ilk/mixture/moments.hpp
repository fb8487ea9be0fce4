// The sufficient statistics of a Gaussian.
#pragma once

#include "ilk/core/eigen.hpp"

namespace ilk::mixture {

// Throughout this family a diagonal matrix is stored as its one column, so the number of stored
// columns is the size of a block of dependent variables: d for a full matrix, 1 for a diagonal one.

inline bool is_diagonal(const Matrix& matrix) { return matrix.cols() == 1; }

/// The diagonal of a full or diagonal matrix, as a view.
template <class Held>
auto diagonal_of(Held& matrix) {
  using Target = std::conditional_t<std::is_const_v<Held>, const Vector, Vector>;
  return Eigen::Map<Target, 0, Eigen::InnerStride<>>(
      matrix.data(), matrix.rows(),
      Eigen::InnerStride<>(is_diagonal(matrix) ? 1 : matrix.rows() + 1));
}

/// matrix += factor * offset * offset'.
inline void add_outer(Matrix& matrix, const Vector& offset, double factor) {
  if (is_diagonal(matrix)) {
    matrix.col(0) += factor * offset.cwiseAbs2();
    return;
  }
  for (Index j = 0; j < matrix.cols(); ++j) matrix.col(j) += (factor * offset[j]) * offset;
}

/// direction' * matrix * direction.
inline double quadratic_form(const Matrix& matrix, const Vector& direction) {
  if (is_diagonal(matrix)) return matrix.col(0).dot(direction.cwiseAbs2());
  double sum = 0;
  for (Index j = 0; j < matrix.cols(); ++j) sum += direction[j] * matrix.col(j).dot(direction);
  return sum;
}

/// The weight, mean and scatter about the mean of a set of rows. Moments of disjoint sets add up.
struct Moments {
  double count = 0;
  Vector mean;
  Matrix scatter;

  Moments() = default;
  Moments(Index dimension, bool diagonal)
      : mean(Vector::Zero(dimension)), scatter(Matrix::Zero(dimension, diagonal ? 1 : dimension)) {}

  /// Chan's update: S = S_a + S_b + (n_a n_b / n) (m_b - m_a)(m_b - m_a)'.
  Moments& operator+=(const Moments& other) {
    if (other.count <= 0) return *this;
    if (count <= 0) return *this = other;
    scatter += other.scatter;
    add_point(other.mean, other.count);
    return *this;
  }

  void add_point(const Eigen::Ref<const Vector>& point, double weight = 1) {
    const Vector offset = point - mean;
    const double share = weight / (count + weight);
    add_outer(scatter, offset, count * share);
    mean += share * offset;
    count += weight;
  }

  friend Moments operator+(Moments left, const Moments& right) { return left += right; }
};

}  // namespace ilk::mixture
