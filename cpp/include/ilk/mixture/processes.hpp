// Draws from the Dirichlet process prior, in its two classic forms.
#pragma once

#include <cmath>
#include <numbers>
#include <optional>

#include "ilk/core/errors.hpp"
#include "ilk/core/parallel.hpp"
#include "ilk/core/random.hpp"

namespace ilk::mixture {

/// The most numbers that one call draws and returns.
inline constexpr double kDrawLimit = 5e8;

inline void require_concentration(double concentration) {
  require(concentration > 0 && concentration < 1e100,
          "concentration must be positive and finite, but is ", concentration);
}

inline void require_drawable(double numbers) {
  require(numbers <= kDrawLimit, "that would draw ", numbers, " numbers; the limit is ",
          kDrawLimit);
}

/// The number of sticks that leaves about 1e-9 to the last: the log of what is left after k breaks
/// is Gamma(k) / -concentration.
inline double enough_sticks(double concentration) {
  const double breaks = 9 * std::numbers::ln10 * concentration;
  return std::ceil(breaks + 3 * std::sqrt(breaks)) + 10;
}

/// Weights that sum to 1. Each takes a Beta(1, concentration) share of what the others have left,
/// except for the last, which takes it all.
inline Vector stick_breaking(double concentration, std::optional<Index> sticks, Random random) {
  require_concentration(concentration);
  const double count = sticks ? static_cast<double>(*sticks) : enough_sticks(concentration);
  require(count >= 1, "there must be at least one stick");
  require_drawable(count);
  Vector weights(static_cast<Index>(count));
  double left = 1;
  for (Index k = 0; k + 1 < weights.size(); ++k) {
    const double log_kept = std::log(random.uniform()) / concentration;
    weights[k] = -left * std::expm1(log_kept);
    left *= std::exp(log_kept);
  }
  weights[weights.size() - 1] = left;
  return weights;
}

/// Each customer's table, numbered in order of opening. Customer i opens one with probability
/// concentration / (i + concentration), and otherwise sits with a random earlier customer.
inline Labels chinese_restaurant(Index customers, double concentration, Random random,
                                 const Runner& runner = Runner()) {
  require_concentration(concentration);
  require(customers >= 0, "the number of customers must not be negative, but is ", customers);
  require_drawable(static_cast<double>(customers));
  Labels tables(customers);
  int opened = 0;
  for (Index i = 0; i < customers; ++i) {
    if (i % 65536 == 0) runner.poll();
    const double place = random.uniform() * (static_cast<double>(i) + concentration);
    tables[i] = place < static_cast<double>(i) ? tables[static_cast<Index>(place)] : opened++;
  }
  return tables;
}

}  // namespace ilk::mixture
