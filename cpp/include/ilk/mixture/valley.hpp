// The density valley between two Gaussians, seen along the axis that best tells them apart.
#pragma once

#include <algorithm>
#include <cmath>

#include "ilk/core/eigen.hpp"
#include "ilk/core/special.hpp"
#include "ilk/mixture/cholesky.hpp"
#include "ilk/mixture/moments.hpp"

namespace ilk::mixture {

/// A weighted Gaussian. A diagonal covariance is stored as one column.
struct Gaussian {
  double weight = 0;
  Vector mean;
  Matrix covariance;
};

struct Valley {
  double ratio = 1;    ///< the lowest density over the lower of the peaks round it; 1 if no valley
  double missing = 0;  ///< the weight that would fill the valley up to that peak
};

/// The axis is Fisher's, (C_a + C_b)^-1 (mu_b - mu_a), scaled so that the means lie at 0 and 1.
inline Valley valley_between(const Gaussian& a, const Gaussian& b) {
  constexpr int kPoints = 65;
  using Curve = Eigen::Array<double, kPoints, 1>;
  const Vector offset = b.mean - a.mean;
  const Vector axis = Cholesky(a.covariance + b.covariance).solve(offset);
  const double length = axis.dot(offset);
  if (!(length > 1e-12)) return {};
  const auto projected = [&](const Gaussian& gaussian, double centre) -> Curve {
    const double deviation =
        std::sqrt(std::max(quadratic_form(gaussian.covariance, axis), 1e-300)) / length;
    const Curve z = (Curve::LinSpaced(0, 1) - centre) / deviation;
    return gaussian.weight / deviation * (-(z.square().min(1000.0) + kLogTwoPi) / 2).exp();
  };
  const Curve density = projected(a, 0) + projected(b, 1);
  Valley valley;
  for (int i = 0; i < kPoints; ++i) {
    const double brim =
        std::min(density.head(i + 1).maxCoeff(), density.tail(kPoints - i).maxCoeff());
    valley.ratio = std::min(valley.ratio, density[i] / brim);
    valley.missing += (brim - density[i]) / (kPoints - 1);
  }
  return valley;
}

}  // namespace ilk::mixture
