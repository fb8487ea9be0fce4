// The working copy of some rows: standardised, in single precision, padded for SIMD loads.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "ilk/core/eigen.hpp"

namespace ilk::mixture {

struct Rows {
  static constexpr Index kPadding = 8;

  Index dimension = 0;
  RowMatrix<float> cells;  ///< NaN where missing; zero past `dimension`
  Eigen::ArrayXf weights;
  Eigen::Array<bool, Eigen::Dynamic, 1> incomplete;

  Rows() = default;
  Rows(Index count, Index dimension)
      : dimension(dimension),
        cells(count, round_up(dimension, kPadding)),
        weights(count),
        incomplete(count) {}

  [[nodiscard]] Index size() const { return cells.rows(); }
  [[nodiscard]] const float* row(Index i) const { return cells.data() + i * cells.cols(); }
  [[nodiscard]] auto values(Index i) const { return cells.row(i).head(dimension).transpose(); }

  void copy_row(Index to, const Rows& source, Index from) {
    for (Index j = 0; j < cells.cols(); j += kPadding)
      cells.row(to).segment<kPadding>(j) = source.cells.row(from).segment<kPadding>(j);
    weights[to] = source.weights[from];
    incomplete[to] = source.incomplete[from];
  }

  [[nodiscard]] Rows select(const std::vector<Index>& chosen) const {
    Rows result(std::ssize(chosen), dimension);
    for (Index i = 0; i < result.size(); ++i) result.copy_row(i, *this, chosen[i]);
    return result;
  }

  void append(const Rows& more) {
    const Index before = size();
    if (before == 0) {
      *this = more;
      return;
    }
    cells.conservativeResize(before + more.size(), Eigen::NoChange);
    weights.conservativeResize(size());
    incomplete.conservativeResize(size());
    for (Index i = 0; i < more.size(); ++i) copy_row(before + i, more, i);
  }
};

}  // namespace ilk::mixture
