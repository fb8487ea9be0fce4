// Which modes are more than chance, and what becomes of the others.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <span>
#include <vector>

#include "ilk/core/kd_tree.hpp"
#include "ilk/mixture/mean_shift/modes.hpp"
#include "ilk/mixture/mean_shift/rounding.hpp"

namespace ilk::mixture {

/// In few columns random points fall into clumps with gaps between them. In many, the way between
/// two clumps leads through the crowd.
constexpr bool clumps_by_chance(Index dimension) { return dimension <= 3; }

struct Scale {
  double radius = 1;      ///< of a flat kernel
  double row_weight = 1;  ///< the weight that counts as one independent row
  Rounding rounding = {};
};

/// A mode is prominent if a ball round it holds clearly more rows than one somewhere on the way to
/// the nearest higher mode, or if it has a few rows and nothing else is near. The square root of a
/// Poisson count has a deviation of 1/2, so the test is on roots.
inline std::vector<bool> prominent_modes(const WeightedPoints& cells, const Modes& modes,
                                         const Scale& scale, const Runner& runner) {
  const RowMatrix<double>& centres = modes.centres;
  const KdTree tree(cells.points, cells.weights);
  KdTree::Mass mass;
  const auto root_count = [&](const Vector& x, double radii = 1) {
    tree.mass_within(scale.rounding.snapped(x).data(), std::pow(radii * scale.radius, 2), mass);
    return std::sqrt(mass.weight / scale.row_weight);
  };
  Vector heights(centres.rows());
  for (Index k = 0; k < centres.rows(); ++k) heights[k] = root_count(centres.row(k));
  std::vector<Index> order(centres.rows());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](Index k) { return heights[k]; });

  const Vector rows = modes.sizes / scale.row_weight;
  const double enough_rows = std::min(rows.sum() / 4, clumps_by_chance(centres.cols()) ? 7.5 : 3.5);
  const auto stands_out = [&](Index k, const auto& higher_modes) {
    if (rows[k] < 2.5) return false;
    if (rows[k] < enough_rows) return root_count(centres.row(k), 4) < 1.001 * heights[k];
    const auto square_to = [&](Index other) {
      return (centres.row(other) - centres.row(k)).squaredNorm();
    };
    const Eigen::RowVectorXd way =
        centres.row(std::ranges::min(higher_modes, {}, square_to)) - centres.row(k);
    const double near = scale.radius / way.norm();
    // A high mode must rise further: plateaus offer chance many places to dip.
    const double pass = 0.96 * heights[k] - 1.15;
    return std::ranges::any_of(
        std::array{0.5, 0.375, 0.625, 0.25, near, 1.5 * near, 2.2 * near},
        [&](double part) { return part < 0.7 && root_count(centres.row(k) + part * way) < pass; });
  };
  std::vector<bool> prominent(centres.rows());
  prominent[order[0]] = true;
  for (std::size_t rank = 1; rank < order.size(); ++rank) {
    runner.poll();
    prominent[order[rank]] = stands_out(order[rank], std::span(order).first(rank));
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
