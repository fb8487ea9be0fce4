// How much evidence a weight or a repeat is. Taken literally, ten copies of each row would make
// each a tight cluster of its own, and weights that sum to 1 would be no evidence at all.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "ilk/core/eigen.hpp"

namespace ilk::mixture {

class Weighing {
 public:
  Weighing() = default;

  Weighing(std::vector<double> sorted, const Vector& floor) {
    constexpr double kFewRepeated = 30;  // the evidence left to a few rows that repeat often
    if (!std::ranges::is_sorted(sorted)) std::ranges::sort(sorted);
    const double total = std::accumulate(sorted.begin(), sorted.end(), 0.0);
    const auto rows = static_cast<double>(sorted.size());
    const auto quantile = [&](double share) {
      return sorted[static_cast<std::size_t>(share * (rows - 1))];
    };
    unit_ =
        std::min({quantile(0.5), std::max(1.0, sorted[0]), std::max(1.0, total / kFewRepeated)});
    unit_ = std::max(unit_, total / std::max(total, 2 * rows));

    // On a coarse grid, rows repeat by chance: about as often as a cell of it is likely.
    const double cell = (12 * floor.array()).sqrt().min(1.0).prod();
    grid_cap_ = total * cell;
    cap_ = std::max({unit_, grid_cap_, unit_ * kFewRepeated / rows});
    spike_ = std::max(30 * quantile(0.9), total / 20);

    // Kish's unit, sum w^2 / sum w, over all but the spikes.
    double sum = 0;
    double squares = 0;
    for (const double weight : sorted) {
      if (weight > spike_) break;
      if (capped(weight)) ignored_ += (weight - cap_) / total;
      sum += weight / unit_;
      squares += std::pow(weight / unit_, 2);
    }
    heavy_unit_ = unit_ * std::max(1.0, squares / sum);
  }

  /// The weight that counts as one row: the least, for copies, or the median, for fractions.
  [[nodiscard]] double unit() const { return unit_; }

  /// The weight that counts as one row if the heavy rows are not to count for more than they are.
  [[nodiscard]] double heavy_unit() const { return heavy_unit_; }

  /// In the search a distinct row counts once, unless the grid explains its repeats or it stands
  /// out as a point mass.
  [[nodiscard]] double for_search(double weight) const {
    return (capped(weight) ? cap_ : weight) / unit_;
  }

  /// The same for weights that are already amounts of evidence, as when rows join a fitted model.
  [[nodiscard]] double for_absorbing(double weight) const {
    return std::min(weight, std::max(1.0, grid_cap_));
  }

  /// The share of the sample's weight that the search ignores.
  [[nodiscard]] double ignored() const { return ignored_; }

 private:
  [[nodiscard]] bool capped(double weight) const { return weight > cap_ && weight <= spike_; }

  double unit_ = 1, heavy_unit_ = 1, cap_ = 1, spike_ = 1, grid_cap_ = 0, ignored_ = 0;
};

}  // namespace ilk::mixture
