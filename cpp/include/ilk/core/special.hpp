// Special functions. std::lgamma writes a global sign, so threads cannot share it.
#pragma once

#include <cmath>
#include <numbers>

namespace ilk {

inline constexpr double kLogPi = 1.1447298858494001741;
inline constexpr double kLogTwoPi = kLogPi + std::numbers::ln2;

namespace detail {

inline constexpr double kStirlingFrom = 12;

/// log Gamma(x) - [(x - 1/2) log x - x + log(2 pi) / 2], to 1e-14 from kStirlingFrom on.
inline double stirling_remainder(double x) {
  const double s = 1 / (x * x);
  return (1.0 / 12 - s * (1.0 / 360 - s * (1.0 / 1260 - s * (1.0 / 1680 - s / 1188)))) / x;
}

}  // namespace detail

/// log Gamma(x), for x > 0.
inline double log_gamma(double x) {
  double product = 1;
  while (x < detail::kStirlingFrom) product *= x++;
  const double shifted =
      (x - 0.5) * std::log(x) - x + kLogTwoPi / 2 + detail::stirling_remainder(x);
  return product == 1 ? shifted : shifted - std::log(product);
}

/// log Gamma(x + step) - log Gamma(x), without cancellation when x is far larger than step.
inline double log_gamma_ratio(double x, double step) {
  if (x < 1e4 || x + step < 1e4) return log_gamma(x + step) - log_gamma(x);
  return (x - 0.5) * std::log1p(step / x) + step * (std::log(x + step) - 1) +
         detail::stirling_remainder(x + step) - detail::stirling_remainder(x);
}

/// Wilson and Hilferty's chi-squared quantile, at the level of z standard normal deviations.
inline double chi_squared_quantile(double dof, double z) {
  return dof * std::pow(1 - 2 / (9 * dof) + z * std::sqrt(2 / (9 * dof)), 3);
}

/// log Gamma_d(x + step) - log Gamma_d(x), for the multivariate gamma function.
inline double log_multigamma_ratio(double x, double step, long dimension) {
  double sum = 0;
  for (long j = 0; j < dimension; ++j)
    sum += log_gamma_ratio(x - 0.5 * static_cast<double>(j), step);
  return sum;
}

}  // namespace ilk
