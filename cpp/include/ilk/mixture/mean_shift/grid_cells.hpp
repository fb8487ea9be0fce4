// Weighted points, and their folding into the occupied cells of a grid.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <utility>
#include <vector>

#include "ilk/core/eigen.hpp"
#include "ilk/core/parallel.hpp"
#include "ilk/core/random.hpp"

namespace ilk::mixture {

struct WeightedPoints {
  RowMatrix<double> points;
  Vector weights;

  [[nodiscard]] Index size() const { return points.rows(); }
  [[nodiscard]] WeightedPoints subset(const std::vector<Index>& chosen) const {
    return {points(chosen, Eigen::all), weights(chosen)};
  }
};

struct Folded {
  WeightedPoints cells;
  Labels cell_of;  ///< for each point
};

/// Replaces the points of each cell by their weighted mean. Cells
/// are told apart by a 64-bit hash of their coordinates, and numbered in order of first point.
inline Folded fold_on_grid(const WeightedPoints& given, double diagonal, const Runner& runner) {
  const Index d = given.points.cols();
  const double side = diagonal / std::sqrt(static_cast<double>(d));
  std::vector<std::uint64_t> hashes(given.size());
  runner.parallel_blocks(given.size(), 4096, 10 * d, [&](Index first, Index last) {
    for (Index i = first; i < last; ++i)
      for (Index j = 0; j < d; ++j)
        hashes[i] =
            mix_bits(hashes[i] + 1 +
                     std::bit_cast<std::uint64_t>(std::floor(given.points(i, j) / side) + 0.0));
  });
  Labels cell_of(given.size());
  std::vector<int> slots(std::bit_ceil(2 * hashes.size()), -1);  // the first point of each cell
  int count = 0;
  for (int i = 0; i < given.size(); ++i) {
    std::size_t slot = hashes[i] & (slots.size() - 1);
    while (slots[slot] >= 0 && hashes[slots[slot]] != hashes[i])
      slot = (slot + 1) & (slots.size() - 1);
    if (slots[slot] < 0) slots[slot] = i;
    cell_of[i] = slots[slot] == i ? count++ : cell_of[slots[slot]];
  }
  WeightedPoints cells{RowMatrix<double>::Zero(count, d), Vector::Zero(count)};
  for (Index i = 0; i < given.size(); ++i) {
    const double share = given.weights[i] / (cells.weights[cell_of[i]] += given.weights[i]);
    cells.points.row(cell_of[i]) += share * (given.points.row(i) - cells.points.row(cell_of[i]));
  }
  return {std::move(cells), std::move(cell_of)};
}

}  // namespace ilk::mixture
