// The density valley between two Gaussians, seen along the axis that best tells them apart.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>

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

using Gaussians = std::span<const Gaussian* const>;

/// The one Gaussian with the weight, mean and covariance of several.
inline Gaussian pooled(Gaussians gaussians) {
  Moments sum;
  for (const Gaussian* each : gaussians) {
    Moments own;
    own.count = each->weight;
    own.mean = each->mean;
    own.scatter = each->weight * each->covariance;
    sum += own;
  }
  return {sum.count, sum.mean, sum.scatter / sum.count};
}

/// The valley between two sets of Gaussians. The axis is Fisher's for the pooled sets,
/// (C_a + C_b)^-1 (mu_b - mu_a), scaled so that their means lie at 0 and 1.
inline Valley valley_between(Gaussians left, Gaussians right) {
  constexpr int kPoints = 65;
  using Curve = Eigen::Array<double, kPoints, 1>;
  const Gaussian a = pooled(left);
  const Gaussian b = pooled(right);
  const Vector offset = b.mean - a.mean;
  const Vector axis = Cholesky(a.covariance + b.covariance).solve(offset);
  const double length = axis.dot(offset);
  if (!(length > 1e-12)) return {};
  Curve density = Curve::Zero();
  for (const Gaussians side : {left, right}) {
    for (const Gaussian* each : side) {
      const double deviation =
          std::sqrt(std::max(quadratic_form(each->covariance, axis), 1e-300)) / length;
      const Curve z = (Curve::LinSpaced(0, 1) - axis.dot(each->mean - a.mean) / length) / deviation;
      density += each->weight / deviation * (-(z.square().min(1000.0) + kLogTwoPi) / 2).exp();
    }
  }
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
