// Rows far outside a column's ordinary range are left out of the search and placed afterwards, so
// that a wild value cannot bend the scales or the prior.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "ilk/core/data.hpp"
#include "ilk/mixture/sample.hpp"

namespace ilk::mixture {

/// Takes out of a sample the rows with a cell beyond the fences, unless they are too many to be
/// exceptions. Fences stand `reach` times the span of a column's middle 98% beyond each end of it.
template <class Scalar>
Sample set_aside(const WeightedTable<Scalar>& data, Sample& sample, double reach,
                 const Runner& runner) {
  constexpr Index kSurveyed = 2500;  // rows enough to place the fences
  const Index d = data.columns();
  Sample spread;
  const Index step = ceil_div(sample.size(), kSurveyed);
  for (Index i = 0; i < sample.size(); i += step) spread.rows.push_back(sample.rows[i]);
  Vector middle = Vector::Zero(d);
  Vector radius = Vector::Constant(d, HUGE_VAL);
  runner.parallel_for(d, 20 * d * spread.size(), [&](Index j) {
    std::vector<double> values = observed_values(data, spread, j);
    if (values.size() < 10) return;
    const Index rank = 1 + std::ssize(values) / 100;
    std::ranges::partial_sort(values, values.begin() + rank + 1);
    const double low = values[rank];
    std::ranges::partial_sort(values, values.begin() + rank + 1, std::greater{});
    const double span = values[rank] - low;
    if (span == 0) return;
    middle[j] = low + span / 2;
    radius[j] = span * (0.5 + reach);
  });
  Eigen::Array<bool, Eigen::Dynamic, 1> far(sample.size());
  runner.parallel_blocks(sample.size(), 1024, 4 * d, [&](Index first, Index last) {
    for (Index i = first; i < last; ++i)
      far[i] =
          ((data.row(sample.rows[i]).template cast<double>().transpose() - middle).array().abs() >
           radius.array())
              .any();
  });
  if (far.count() == 0 || far.count() > 1 + sample.size() / 30) return {};
  return sample.extract([&](Index i) { return far[i]; });
}

}  // namespace ilk::mixture
