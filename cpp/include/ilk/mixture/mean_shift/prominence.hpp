// Which modes are more than chance, and what becomes of the others.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "ilk/core/kd_tree.hpp"
#include "ilk/mixture/mean_shift/modes.hpp"

namespace ilk::mixture {

/// In few columns random points fall into clumps with gaps between them. In many, the way between
/// two clumps leads through the crowd.
constexpr bool clumps_by_chance(Index dimension) { return dimension <= 3; }

/// A mode is prominent if a ball round it holds clearly more rows than one somewhere on the way to
/// the nearest higher mode. The square root of a Poisson count has a deviation of 1/2, so the test
/// is on roots. `row_weight` is the weight that counts as one row.
inline std::vector<bool> prominent_modes(const WeightedPoints& cells, const Modes& modes,
                                         double radius, double row_weight, const Runner& runner) {
  // A high mode must rise further: plateaus offer chance many places to dip.
  const auto lowest_pass = [](double height) { return 0.96 * height - 1.15; };
  const double least_size =
      std::clamp(modes.sizes.sum() / 4, 2.5 * row_weight,
                 (clumps_by_chance(cells.points.cols()) ? 7.5 : 3.5) * row_weight);
  const RowMatrix<double>& centres = modes.centres;
  const KdTree tree(cells.points, cells.weights);
  KdTree::Mass mass;
  const auto root_count = [&](const Vector& x) {
    tree.mass_within(x.data(), radius * radius, mass);
    return std::sqrt(mass.weight / row_weight);
  };
  Vector heights(centres.rows());
  for (Index k = 0; k < centres.rows(); ++k) heights[k] = root_count(centres.row(k));
  std::vector<Index> order(centres.rows());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](Index k) { return heights[k]; });
  std::vector<bool> prominent(centres.rows());
  prominent[order[0]] = true;
  for (auto mode = order.begin() + 1; mode != order.end() && lowest_pass(heights[*mode]) > 0;
       ++mode) {
    if (modes.sizes[*mode] < least_size) continue;
    runner.poll();
    const Index higher = *std::ranges::min_element(order.begin(), mode, {}, [&](Index k) {
      return (centres.row(k) - centres.row(*mode)).squaredNorm();
    });
    for (const double part : {0.5, 0.375, 0.625, 0.25, 0.125})
      if (!prominent[*mode])
        prominent[*mode] = root_count((1 - part) * centres.row(*mode) +
                                      part * centres.row(higher)) < lowest_pass(heights[*mode]);
  }
  return prominent;
}

/// Each basin that is not prominent joins the nearest that is, if that comes within `reach` of it.
inline Modes join_strays(const WeightedPoints& cells, const Modes& modes,
                         const std::vector<bool>& prominent, double reach, const Runner& runner) {
  std::vector<Index> settled;
  for (Index i = 0; i < cells.size(); ++i)
    if (prominent[modes.mode_of[i]]) settled.push_back(i);
  if (std::ssize(settled) == cells.size()) return modes;
  const KdTree tree(cells.points(settled, Eigen::all), cells.weights(settled));
  Labels owner = count_from_zero(modes.centres.rows());
  Vector gaps = Vector::Constant(owner.size(), reach * reach);
  for (Index i = 0; i < cells.size(); ++i) {
    const int mode = modes.mode_of[i];
    if (prominent[mode]) continue;
    runner.poll();
    const auto [nearest, gap] = tree.nearest(&cells.points(i, 0), gaps[mode]);
    if (gap >= gaps[mode]) continue;
    gaps[mode] = gap;
    owner[mode] = modes.mode_of[settled[nearest]];
  }
  return by_size(modes.centres, owner(modes.mode_of), cells.weights);
}

}  // namespace ilk::mixture
