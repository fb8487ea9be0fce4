// The parameter of a Dirichlet process on the real line: a measure, made of distributions and
// atoms. Observing x adds an atom at x, so a posterior is a measure like any other, and can be a
// prior.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <span>
#include <vector>

#include "ilk/core/eigen.hpp"
#include "ilk/core/errors.hpp"

namespace ilk::mixture {

/// A distribution, by two functions that each map many numbers at once, and its weight.
struct BaseMeasure {
  std::function<Vector(const Vector&)> cdf, quantile;
  double mass = 1;
};

/// Distinct values in increasing order, with their positive weights.
struct Atoms {
  Vector values, weights;

  void validate() const {
    require(
        values.size() == weights.size() && values.allFinite() && (weights.array() > 0).all() &&
            weights.sum() < 1e100 &&
            std::adjacent_find(values.begin(), values.end(), std::greater_equal{}) == values.end(),
        "atoms must be distinct, in order, and of positive weight");
  }
};

/// The atoms with some observations added. An observation of weight w counts w times.
inline Atoms observe(const Atoms& atoms, std::span<const double> values,
                     std::span<const double> weights = {}) {
  atoms.validate();
  require(weights.empty() || weights.size() == values.size(), "there are ", weights.size(),
          " weights for ", values.size(), " observations");
  const auto weight_of = [&](std::size_t i) { return weights.empty() ? 1 : weights[i]; };
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (std::isfinite(values[i]) && weight_of(i) >= 0 && weight_of(i) < 1e90) continue;
    require(std::isfinite(values[i]), "observations must be finite, but one is ", values[i]);
    require(false, "weights must be finite and not negative, but one is ", weight_of(i));
  }
  std::vector<std::size_t> order(std::ranges::is_sorted(values) ? 0 : values.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t i) { return values[i]; });

  const Index known = atoms.values.size();
  Atoms merged{Vector(known + std::ssize(values)), Vector(known + std::ssize(values))};
  Index count = 0;
  const auto add = [&](double value, double weight) {
    if (count > 0 && merged.values[count - 1] == value) {
      merged.weights[count - 1] += weight;
    } else if (weight > 0) {
      merged.values[count] = value;
      merged.weights[count++] = weight;
    }
  };
  Index k = 0;
  for (std::size_t place = 0; place < values.size(); ++place) {
    const std::size_t i = order.empty() ? place : order[place];
    for (; k < known && atoms.values[k] <= values[i]; ++k) add(atoms.values[k], atoms.weights[k]);
    add(values[i], weight_of(i));
  }
  for (; k < known; ++k) add(atoms.values[k], atoms.weights[k]);
  merged.values.conservativeResize(count);
  merged.weights.conservativeResize(count);
  return merged;
}

}  // namespace ilk::mixture
