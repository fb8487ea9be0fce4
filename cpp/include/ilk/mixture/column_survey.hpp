// What a sample says about each column: its centre, scale and rounding noise.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <tuple>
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

inline double deviation(const Eigen::ArrayXd& values) {
  return std::sqrt((values - values.mean()).square().mean());
}

// The deviation of sorted values once each gulf, a gap over twice as wide as all smaller gaps
// together, is narrowed to that. A sentinel such as -9999, or a far group, then leaves the scale of
// the ordinary values as it is, down to what single precision can still reach from there.
inline double scale_without_gulfs(const Eigen::ArrayXd& sorted) {
  constexpr Index kGulfs = 4;
  const Index count = sorted.size() - 1;
  if (count < 10) return deviation(sorted);
  const Eigen::ArrayXd gaps = sorted.tail(count) - sorted.head(count);
  Eigen::ArrayXd ranked = gaps;
  std::partial_sort(ranked.begin(), ranked.begin() + kGulfs, ranked.end(), std::greater{});
  for (Index gulfs = kGulfs; gulfs > 0; --gulfs) {
    const double widest = 2 * ranked.tail(count - gulfs).sum();
    if (widest == 0 || ranked[gulfs - 1] <= widest) continue;
    Eigen::ArrayXd closed = Eigen::ArrayXd::Zero(sorted.size());
    for (Index i = 0; i < count; ++i) closed[i + 1] = closed[i] + std::min(gaps[i], widest);
    return std::max(deviation(closed), 1e-7 * deviation(sorted));
  }
  return deviation(sorted);
}

// The width of a cell of the column's grid: its step or, if one value holds a share p of the rows,
// 3.5 p^1.5 deviations of the other values. At p = 1/2 a normal curve's peak holds as much in that
// width, while the slight ties of fine rounding count for little.
// A step counts sqrt(1.5) times, for a variance of step^2 / 8: at the plain step^2 / 12, splitting
// every cluster on an unrelated yes/no column would cost nothing.
inline double cell_width(const Eigen::ArrayXd& sorted) {
  double step = 1;
  Index longest = 1;
  Index longest_end = 0;
  for (Index i = 1, run = 1; i < sorted.size(); ++i) {
    const double gap = sorted[i] - sorted[i - 1];
    run = gap > 1e-14 ? 1 : run + 1;
    if (run == 1) step = std::min(step, gap);
    if (run > longest) std::tie(longest, longest_end) = std::pair(run, i + 1);
  }
  if (longest == 1) {
    // Repeated rows are folded, so a lone rounded column has no ties left: its gaps show the grid.
    const Index gaps = sorted.size() - 1;
    const Index steps = (sorted.tail(gaps) - sorted.head(gaps) < 1.01 * step).count();
    return steps >= 3 && 3 * steps >= gaps ? std::sqrt(1.5) * step : 0;
  }
  Eigen::ArrayXd others(sorted.size() - longest);
  others << sorted.head(longest_end - longest), sorted.tail(sorted.size() - longest_end);
  const double share = static_cast<double>(longest - 1) / static_cast<double>(sorted.size());
  return std::max(std::sqrt(1.5) * step,
                  3.5 * std::pow(share, 1.5) *
                      std::min(scale_without_gulfs(others), scale_without_gulfs(sorted)));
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
      centre[j] = values[values.size() / 2];
      const double unit_scale = detail::scale_without_gulfs(unit);
      scale[j] = span * unit_scale;
      require(scale[j] < 1e150, "column ", j, " varies by about ", scale[j],
              ", and a double cannot hold the square of that; rescale it");
      // The noise is uniform over a cell.
      const double width = detail::cell_width(unit) / unit_scale;
      survey.floor[j] = std::max(survey.floor[j], width * width / 12);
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
