// The beta distribution's CDF and quantiles.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>

#include "ilk/core/special.hpp"

namespace ilk {

/// A parameter of zero puts all of the mass at that end.
class Beta {
 public:
  Beta(double a, double b) : a_(a), b_(b) {
    if (a > 0 && b > 0)
      log_beta_ = log_gamma(std::min(a, b)) - log_gamma_ratio(std::max(a, b), std::min(a, b));
  }

  [[nodiscard]] double cdf(double x) const {
    if (x >= 1 || a_ <= 0) return 1;
    if (x <= 0 || b_ <= 0) return 0;
    if (nearly_normal()) return normal_cdf(unskewed((x - mean()) / deviation()));
    return at(std::log(x) - std::log1p(-x)).cdf;
  }

  /// Halley's method on the log odds, kept inside a bracket.
  [[nodiscard]] double quantile(double p) const {
    if (a_ <= 0 || b_ <= 0) return a_ <= 0 ? 0 : 1;
    double low = -750;
    double high = 40;
    const double scale = std::min(std::sqrt(1 / a_ + 1 / b_), 1.0);
    double t = std::clamp(guess(p), low, high);
    for (int step = 0; step < 100; ++step) {
      const Point point = at(t);
      (point.cdf < p ? low : high) = t;
      const double newton = (p - point.cdf) / point.density;
      const double move = newton / std::clamp(1 + newton * point.slope / 2, 0.5, 2.0);
      if (std::abs(move) < 5e-4 * scale) return logistic(t + move);
      t = t + move > low && t + move < high ? t + move : (low + high) / 2;
      if (high - low < 1e-14 * (1 + std::abs(t))) break;
    }
    return logistic(t);
  }

 private:
  struct Point {
    double cdf, density, slope;  // of the log odds; the slope is the log density's
  };

  // Cornish and Fisher's expansion; or, near an end, the leading term x^a / (a B(a, b)) of the CDF.
  [[nodiscard]] double guess(double p) const {
    if (a_ < 1 && a_ <= b_) return std::min((std::log(p * a_) + log_beta_) / a_, -std::log(b_));
    if (b_ < 1) return std::max(-(std::log((1 - p) * b_) + log_beta_) / b_, std::log(a_));
    double z = 4.91 * (std::pow(p, 0.14) - std::pow(1 - p, 0.14));
    if (std::abs(z) < 3) z += (p - normal_cdf(z)) * std::exp((z * z + kLogTwoPi) / 2);
    const double u = 1 / (a_ - 0.5);
    const double v = 1 / (b_ - 0.5);
    return std::log(v / u) + z * std::sqrt(u + v) + (v - u) * (z * z - 1) / 6;
  }

  static double normal_cdf(double z) { return std::erfc(-z / std::numbers::sqrt2) / 2; }
  static double logistic(double t) { return 1 / (1 + std::exp(-t)); }

  // The continued fraction takes about the root of the parameters in terms, and loses digits.
  [[nodiscard]] bool nearly_normal() const { return std::min(a_, b_) > 1e5; }
  [[nodiscard]] double mean() const { return a_ / (a_ + b_); }
  [[nodiscard]] double deviation() const {
    return std::sqrt(mean() * (b_ / (a_ + b_)) / (a_ + b_ + 1));
  }

  // Cornish and Fisher's first correction, for skewness.
  [[nodiscard]] double unskewed(double z) const {
    z = std::clamp(z, -40.0, 40.0);
    return z - (1 - 2 * mean()) / (3 * (a_ + b_ + 2) * deviation()) * (z * z - 1);
  }

  [[nodiscard]] Point at(double t) const {
    const double x = logistic(t);
    const double y = logistic(-t);
    const double slope = a_ * y - b_ * x;
    if (nearly_normal()) {
      const double z = unskewed((x - mean()) / deviation());
      return {normal_cdf(z), std::exp(-z * z / 2 - kLogTwoPi / 2) * x * y / deviation(), slope};
    }
    const double shared = std::log1p(std::exp(-std::abs(t)));
    const double density =
        std::exp(a_ * (std::min(t, 0.0) - shared) + b_ * (std::min(-t, 0.0) - shared) - log_beta_);
    if (x < (a_ + 1) / (a_ + b_ + 2)) return {density * fraction(a_, b_, x) / a_, density, slope};
    return {1 - density * fraction(b_, a_, y) / b_, density, slope};
  }

  // 1 / (1 + d1 / (1 + d2 / ...)), with d(2m) = m (b - m) x / ((a + 2m - 1) (a + 2m)) and
  // d(2m + 1) = -(a + m) (a + b + m) x / ((a + 2m) (a + 2m + 1)), by Lentz's method.
  static double fraction(double a, double b, double x) {
    double value = 1;
    double above = 1;
    double below = 0;
    const auto extend = [&](double term) {
      const auto nonzero = [](double number) {
        return std::abs(number) < 1e-300 ? 1e-300 : number;
      };
      below = 1 / nonzero(1 + term * below);
      above = nonzero(1 + term / above);
      value *= above * below;
      return std::abs(above * below - 1);
    };
    extend(-(a + b) * x / (a + 1));
    for (int term = 1; term < 5000; ++term) {
      const double m = term;
      const double even = extend(m * (b - m) * x / ((a + 2 * m - 1) * (a + 2 * m)));
      if (even + extend(-(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1))) < 1e-13)
        break;
    }
    return 1 / value;
  }

  double a_, b_;
  double log_beta_ = 0;
};

}  // namespace ilk
