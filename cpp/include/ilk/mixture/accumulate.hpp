// The moments of a weighted selection of rows, in double precision.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <span>

#include "ilk/core/eigen.hpp"
#include "ilk/core/special.hpp"
#include "ilk/mixture/conditional.hpp"
#include "ilk/mixture/moments.hpp"
#include "ilk/mixture/rows.hpp"

namespace ilk::mixture {

/// A row and the weight that it gives to one component.
struct Member {
  int row;
  float weight;
};

/// The members of a component as rows of their own, weighted by their shares. Slight members are
/// left out to save time.
inline Rows member_rows(const Rows& rows, std::span<const Member> members) {
  const auto counts = [&](const Member& member) {
    return member.weight > 0.03F * rows.weights[member.row];
  };
  Rows local(std::ranges::count_if(members, counts), rows.dimension);
  Index next = 0;
  for (const Member& member : members) {
    if (!counts(member)) continue;
    local.copy_row(next, rows, member.row);
    local.weights[next++] = member.weight;
  }
  return local;
}

struct Accumulated {
  Moments moments;
  double entropy = 0;  ///< of the missing cells
};

namespace detail {

// scatter = rows' rows, by register blocks of 8 columns against one SIMD vector of columns.
inline void full_scatter(const double* rows, Index count, Index stride, Matrix& scatter) {
  constexpr int kWidth = kLanes<double>;
  constexpr int kBlock = Rows::kPadding;
  using Lanes = Eigen::Array<double, kWidth, 1>;
  const Index d = scatter.rows();
  for (Index left = 0; left < d; left += kBlock) {
    for (Index top = left; top < d; top += kWidth) {
      std::array<Lanes, kBlock> sums;
      sums.fill(Lanes::Zero());
      for (const double* row = rows; row < rows + count * stride; row += stride) {
        const Lanes values = Lanes::Map(row + top);
        for (int j = 0; j < kBlock; ++j) sums[j] += row[left + j] * values;
      }
      for (Index j = left; j < std::min(d, left + kBlock); ++j)
        for (Index i = top; i < std::min(d, top + kWidth); ++i)
          scatter(i, j) = scatter(j, i) = sums[j - left][i - top];
    }
  }
}

// Expectation over missing cells: each is filled with its conditional mean, and the conditional
// covariance A_mm^-1 / v is what the scatter then lacks.
class Imputer {
 public:
  explicit Imputer(const NormalInverseWishart& posterior)
      : lacking(Matrix::Zero(posterior.scale.rows(), posterior.scale.cols())),
        conditional_(posterior),
        dof_(posterior.dof) {}

  void fill(double* row, double weight) {
    const Cholesky factor = conditional_.fill(Vector::Map(row, lacking.rows()));
    const Matrix covariance = factor.inverse();
    const auto& missing = conditional_.missing();
    for (Index b = 0; b < covariance.cols(); ++b)
      for (Index a = 0; a < covariance.rows(); ++a)
        lacking(missing[a], is_diagonal(lacking) ? 0 : missing[b]) +=
            weight / dof_ * covariance(a, b);
    entropy += weight / 2 *
               (static_cast<double>(missing.size()) * (1 + kLogTwoPi - std::log(dof_)) -
                factor.log_determinant());
  }

  Matrix lacking;
  double entropy = 0;

 private:
  Conditional conditional_;
  double dof_;
};

}  // namespace detail

/// Missing cells are taken in expectation under `current`, which also says whether the scatter is
/// full or diagonal. Each batch is centred on its own mean, so no far row costs the others digits.
inline Accumulated accumulate(const Rows& rows, std::span<const Member> members,
                              const NormalInverseWishart& current) {
  constexpr int kStep = Rows::kPadding;
  using Piece = Eigen::Array<double, kStep, 1>;
  const Index d = rows.dimension;
  const Index stride = rows.cells.cols();
  const bool diagonal = is_diagonal(current.scale);
  const Index batch =
      std::min<Index>(std::ssize(members), std::clamp<Index>(4096 / stride, 64, 256));
  Accumulated total{Moments(d, diagonal)};
  Moments part(d, diagonal);
  RowMatrix<double> buffer(batch, stride);
  Eigen::ArrayXf weights(batch);
  std::optional<detail::Imputer> imputer;
  for (Index first = 0; first < std::ssize(members); first += batch) {
    const Index count = std::min(batch, std::ssize(members) - first);
    part.count = 0;
    for (Index r = 0; r < count; ++r) {
      const auto [row, weight] = members[first + r];
      const float* __restrict from = rows.row(row);
      double* __restrict to = &buffer(r, 0);
      for (Index j = 0; j < stride; j += kStep)
        Piece::Map(to + j) = Eigen::Array<float, kStep, 1>::Map(from + j).cast<double>();
      if (rows.incomplete[row]) {
        if (!imputer) imputer.emplace(current);
        imputer->fill(&buffer(r, 0), weight);
      }
      weights[r] = weight;
      part.count += weight;
    }
    if (part.count <= 0) continue;
    const Eigen::ArrayXd roots = weights.head(count).cast<double>().sqrt();
    for (Index j = 0; j < stride; j += kStep) {
      Piece mean = Piece::Zero();
      Piece squares = Piece::Zero();
      for (Index r = 0; r < count; ++r)
        mean += static_cast<double>(weights[r]) * Piece::Map(&buffer(r, j));
      mean /= part.count;
      for (Index r = 0; r < count; ++r) {
        const Piece centred = (Piece::Map(&buffer(r, j)) - mean) * roots[r];
        Piece::Map(&buffer(r, j)) = centred;
        squares += centred.square();
      }
      for (Index i = j; i < std::min(d, j + kStep); ++i) {
        part.mean[i] = mean[i - j];
        if (diagonal) part.scatter(i, 0) = squares[i - j];
      }
    }
    if (!diagonal) detail::full_scatter(buffer.data(), count, stride, part.scatter);
    total.moments += part;
  }
  if (imputer) {
    total.moments.scatter += imputer->lacking;
    total.entropy = imputer->entropy;
  }
  return total;
}

}  // namespace ilk::mixture
