// Plain versions of the mixture's fast routines, and random cases to compare them on.
#pragma once

#include <Eigen/LU>
#include <cmath>
#include <vector>

#include "ilk/mixture.hpp"

namespace reference {

using namespace ilk;
using namespace ilk::mixture;

inline Matrix normals(Index rows, Index columns, Random& random) {
  return Matrix::NullaryExpr(rows, columns, [&] { return random.normal(); });
}

/// Numbers that single precision holds exactly, so that both versions see the same rows.
inline Matrix random_rows(Index count, Index d, Random& random) {
  return (2 * normals(count, d, random)).cast<float>().cast<double>();
}

inline Rows rows_of(const Matrix& table) {
  Rows rows(table.rows(), table.cols());
  rows.cells.setZero();
  rows.cells.leftCols(table.cols()) = table.cast<float>();
  rows.weights.setOnes();
  rows.incomplete = table.array().isNaN().rowwise().any();
  return rows;
}

inline NormalInverseWishart random_prior(Index d, bool diagonal, Random& random) {
  const Matrix root = normals(d, d, random);
  const Matrix scale = root * root.transpose() + Matrix::Identity(d, d);
  return {normals(d, 1, random), 0.2 + random.uniform(),
          static_cast<double>(d) + 5 * random.uniform(),
          diagonal ? Matrix(scale.diagonal()) : scale};
}

inline Moments moments_of(const Matrix& table, bool diagonal) {
  Moments moments(table.cols(), diagonal);
  moments.count = static_cast<double>(table.rows());
  moments.mean = table.colwise().mean();
  const Matrix centred = table.rowwise() - moments.mean.transpose();
  const Matrix scatter = centred.transpose() * centred;
  moments.scatter = diagonal ? Matrix(scatter.diagonal()) : scatter;
  return moments;
}

inline NormalInverseWishart after(NormalInverseWishart prior, const Matrix& table) {
  prior.observe(moments_of(table, is_diagonal(prior.scale)));
  return prior;
}

inline double log_student(const Vector& offset, const Matrix& shape, double dof) {
  const auto d = static_cast<double>(offset.size());
  return std::lgamma((dof + d) / 2) - std::lgamma(dof / 2) -
         d / 2 * std::log(dof * std::numbers::pi) - std::log(shape.determinant()) / 2 -
         (dof + d) / 2 * std::log1p(offset.dot(shape.inverse() * offset) / dof);
}

/// The predictive density of a row's observed cells.
inline double log_predictive(const NormalInverseWishart& posterior, const Vector& row) {
  std::vector<Index> seen;
  for (Index j = 0; j < row.size(); ++j)
    if (!std::isnan(row[j])) seen.push_back(j);
  if (seen.empty()) return 0;
  const double dof = posterior.predictive_dof();
  const Matrix shape = posterior.scale * (posterior.kappa + 1) / (posterior.kappa * dof);
  const Vector offset = row - posterior.mean;
  if (!is_diagonal(shape)) return log_student(offset(seen), shape(seen, seen), dof);
  double sum = 0;
  for (const Index j : seen) sum += log_student(offset.segment(j, 1), shape.row(j), dof);
  return sum;
}

/// Runs a check on sizes round every block and lane boundary, with full and diagonal matrices.
template <class Check>
void for_each_case(const Check& check) {
  Random random(7);
  for (const Index d : {1, 2, 3, 4, 5, 8, 9, 17, 50, 70})
    for (const bool diagonal : {false, true}) check(d, diagonal || d == 1, random);
}

}  // namespace reference
