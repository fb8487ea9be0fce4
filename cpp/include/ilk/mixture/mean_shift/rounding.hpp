// The grid that rounded columns lie on. Its gaps are no evidence of clusters.
#pragma once

#include <algorithm>
#include <cmath>
#include <map>
#include <vector>

#include "ilk/mixture/mean_shift/grid_cells.hpp"

namespace ilk::mixture {

struct Rounding {
  Vector origin, steps;  ///< a step of 0 is a column that is not rounded

  /// The nearest point of the grid. Only there do two balls hold comparable numbers of its points.
  [[nodiscard]] Vector snapped(Vector x) const {
    for (Index j = 0; j < steps.size(); ++j)
      if (steps[j] > 0) x[j] = origin[j] + std::round((x[j] - origin[j]) / steps[j]) * steps[j];
    return x;
  }
};

/// A column is rounded if its least gap is also its usual one. A few evenly spaced and equally
/// common values are the levels of a factor instead, and may well be clusters. So may the rare
/// exceptions to one value.
inline Rounding find_rounding(const WeightedPoints& sample) {
  Rounding rounding{sample.points.row(0), Vector::Zero(sample.points.cols())};
  for (Index j = 0; j < sample.points.cols(); ++j) {
    Vector values = sample.points.col(j);
    std::sort(values.begin(), values.end());
    std::vector<double> gaps;
    for (Index i = 1; i < values.size(); ++i)
      if (values[i] > values[i - 1]) gaps.push_back(values[i] - values[i - 1]);
    std::ranges::sort(gaps);
    if (gaps.size() < 3 || gaps[gaps.size() / 2] > 1.01 * gaps[0]) continue;
    if (gaps.size() < 20) {
      std::map<double, double> weights;
      for (Index i = 0; i < sample.size(); ++i) weights[sample.points(i, j)] += sample.weights[i];
      const auto [least, most] =
          std::ranges::minmax_element(weights, {}, [](const auto& level) { return level.second; });
      const bool factor = gaps.back() < 1.5 * gaps[0] && most->second < 3 * least->second;
      if (factor || most->second > 0.75 * sample.weights.sum()) continue;
    }
    rounding.steps[j] = gaps[0];
  }
  return rounding;
}

}  // namespace ilk::mixture
