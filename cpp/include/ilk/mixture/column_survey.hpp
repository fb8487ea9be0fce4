// What a sample says about each column: its centre, scale and rounding noise.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "ilk/core/data.hpp"
#include "ilk/mixture/columns.hpp"
#include "ilk/mixture/sample.hpp"

namespace ilk::mixture {

struct ColumnSurvey {
  Columns columns;
  Vector floor;  ///< for each column, active or not, in standard units
};

namespace detail {

// The variance of uniform noise over a cell of the column's grid, in standard units. A value that
// holds a share p of the rows gets a cell 3.5 p^1.5 wide: at p = 1/2 that is the width in which a
// normal curve's peak holds as much, while the slight ties of fine rounding count for little.
inline double noise_floor(const std::vector<double>& sorted, double scale) {
  double step = std::numeric_limits<double>::infinity();
  Index most_ties = 0;
  Index ties = 0;
  for (std::size_t i = 1; i < sorted.size(); ++i) {
    const double gap = (sorted[i] - sorted[i - 1]) / scale;
    ties = gap > 1e-12 ? 0 : ties + 1;
    if (ties == 0) step = std::min(step, gap);
    most_ties = std::max(most_ties, ties);
  }
  const double share =
      static_cast<double>(most_ties) / static_cast<double>(std::max<std::size_t>(sorted.size(), 1));
  const double width =
      std::max(std::isfinite(step) && most_ties > 0 ? step : 0, 3.5 * std::pow(share, 1.5));
  return std::max(width * width / 12, kLeastDeviation * kLeastDeviation);
}

}  // namespace detail

/// `ranges` are the whole table's: they tell a constant column from one that seldom varies.
template <class Scalar>
ColumnSurvey survey_columns(const WeightedTable<Scalar>& data, const Sample& sample,
                            const Ranges& ranges, const Runner& runner) {
  const Index d = data.columns();
  ColumnSurvey survey{{Vector(d), Vector::Zero(d)},
                      Vector::Constant(d, kLeastDeviation * kLeastDeviation)};
  auto& [centre, scale] = survey.columns;
  runner.parallel_for(d, 100 * d * sample.size(), [&](Index j) {
    centre[j] = ranges.low[j] <= ranges.high[j] ? ranges.low[j] : std::nan("");
    if (ranges.low[j] >= ranges.high[j]) return;
    require(std::isfinite(ranges.high[j] - ranges.low[j]), "column ", j,
            " spans more than a double can hold");
    std::vector<double> values = observed_values(data, sample, j);
    std::ranges::sort(values);
    if (values.empty() || values.front() == values.back()) {
      if (!values.empty()) centre[j] = values[0];
      scale[j] = ranges.high[j] - ranges.low[j];
    } else {
      // Working within the span keeps the squares in range and a large offset from costing digits.
      const double span = values.back() - values.front();
      const Eigen::ArrayXd unit =
          (Eigen::ArrayXd::Map(values.data(), std::ssize(values)) - values[0]) / span;
      centre[j] = values[0] + span * unit.mean();
      scale[j] = span * std::sqrt((unit - unit.mean()).square().mean());
      require(scale[j] < 1e150, "column ", j, " varies by about ", scale[j],
              ", and a double cannot hold the square of that; rescale it");
      survey.floor[j] = detail::noise_floor(values, scale[j]);
    }
    scale[j] = std::max(scale[j], std::numeric_limits<double>::min());
  });
  if ((scale.array() > 0).any()) return survey;
  // Nothing varies, but the one component needs a column to live in.
  for (Index j = 0; j < d; ++j)
    if (!std::isnan(centre[j])) scale[j] = std::max(std::abs(centre[j]), 1.0);
  require((scale.array() > 0).any(), "every cell of X is missing");
  return survey;
}

}  // namespace ilk::mixture
