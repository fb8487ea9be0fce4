// The map from the user's units to the standard ones in which the model is kept.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "ilk/core/data.hpp"
#include "ilk/mixture/rows.hpp"

namespace ilk::mixture {

/// The least deviation that a column can have, as a fraction of its scale: single precision
/// resolves about a hundredth of this.
inline constexpr double kLeastDeviation = 1e-5;

/// z = (x - centre) / scale. A column that never varied has scale 0 and stays out of the
/// components; its centre is its value, or NaN if it had none.
struct Columns {
  Vector centre;
  Vector scale;

  [[nodiscard]] Index size() const { return centre.size(); }

  [[nodiscard]] std::vector<Index> active() const {
    std::vector<Index> indices;
    for (Index j = 0; j < size(); ++j)
      if (scale[j] > 0) indices.push_back(j);
    return indices;
  }

  /// The row in the user's units, with each column that never varied at its value.
  [[nodiscard]] Vector restore(const Vector& standard) const {
    Vector row = centre;
    for (Index j = 0, next = 0; j < size(); ++j)
      if (scale[j] > 0) row[j] += scale[j] * standard[next++];
    return row;
  }

  /// The deviation that the density gives to a column that never varied.
  [[nodiscard]] double constant_deviation(Index j) const {
    return kLeastDeviation * std::fmax(std::abs(centre[j]), 1.0);
  }
};

class Standardiser {
 public:
  explicit Standardiser(const Columns& columns)
      : active_(columns.active()),
        centre_(columns.centre(active_)),
        factor_(columns.scale(active_).cwiseInverse()) {}

  [[nodiscard]] Index dimension() const { return centre_.size(); }

  /// Writes one row of the table into `rows`. Refuses an infinite cell.
  template <class Scalar>
  void load(const TableView<Scalar>& table, Index from, double weight, Rows& rows, Index to) const {
    const Scalar* __restrict source = table.data() + from * table.rowStride();
    float* __restrict target = &rows.cells(to, 0);
    const double* __restrict centre = centre_.data();
    const double* __restrict factor = factor_.data();
    const Index d = dimension();
    Eigen::Array<float, Rows::kPadding, 1>::Map(target + rows.cells.cols() - Rows::kPadding)
        .setZero();
    int unusual = 0;
    const auto convert = [&](Index j, Scalar value) {
      target[j] = static_cast<float>((static_cast<double>(value) - centre[j]) * factor[j]);
      unusual |= static_cast<int>(!(std::abs(target[j]) < kFarthest));
    };
    if (d == table.cols() && table.colStride() == 1) {
      // Whole runs of a known length become SIMD code with no set-up.
      Index j = 0;
      for (; j + Rows::kPadding <= d; j += Rows::kPadding)
        for (Index i = j; i < j + Rows::kPadding; ++i) convert(i, source[i]);
      for (Index i = 0; i < (d - j) % Rows::kPadding; ++i) convert(j + i, source[j + i]);
    } else {
      for (Index j = 0; j < d; ++j) convert(j, source[active_[j] * table.colStride()]);
    }
    if (weight > kHeaviest)
      require(false, "row ", from, " weighs over ", kHeaviest, " times as much as a light row");
    rows.weights[to] = static_cast<float>(weight);
    rows.incomplete[to] = false;
    if (unusual == 0) return;
    for (Index j = 0; j < d; ++j) {
      if (std::isinf(target[j])) require_no_infinity(table, from, from + 1);
      rows.incomplete[to] |= std::isnan(target[j]);
      target[j] = std::clamp(target[j], -kFarthest, kFarthest);
    }
  }

  /// Loads `count` rows; `pick(i)` gives the row of `data` and the weight for the i-th.
  template <class Scalar, class Pick>
  void load(const WeightedTable<Scalar>& data, Index count, const Pick& pick, Rows& rows,
            const Runner& runner) const {
    if (rows.size() != count) rows = Rows(count, dimension());
    runner.parallel_blocks(count, 512, 4 * dimension() + 8, [&](Index first, Index last) {
      for (Index i = first; i < last; ++i) {
        const auto [row, weight] = pick(i);
        load(data.table(), data.position(row), weight, rows, i);
      }
    });
  }

 private:
  // Farther cells are brought in to here, so that squared distances fit single precision.
  static constexpr float kFarthest = 1e11F;
  static constexpr double kHeaviest = 1e18;

  std::vector<Index> active_;
  Vector centre_;
  Vector factor_;
};

}  // namespace ilk::mixture
