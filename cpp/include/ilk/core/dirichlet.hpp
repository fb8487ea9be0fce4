// Draws from a Dirichlet distribution, many gamma variables at a time so that the logs vectorise.
#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include "ilk/core/eigen.hpp"
#include "ilk/core/random.hpp"

namespace ilk {

/// Random::gamma for each of many shapes of at least 1. Its normal comes from the polar method,
/// whose rejections are tried again together with its own.
inline Eigen::ArrayXd draw_gammas(const Eigen::ArrayXd& shapes, Random& random) {
  constexpr Index kBatch = 32;
  using Batch = Eigen::Array<double, kBatch, 1>;
  const auto uniforms = [&] {
    Batch batch;
    for (double& value : batch) value = random.uniform();
    return batch;
  };
  Eigen::ArrayXd drawn(shapes.size());
  std::vector<Index> waiting(shapes.size());
  std::iota(waiting.begin(), waiting.end(), 0);
  while (!waiting.empty()) {
    const Index count = std::min(kBatch, std::ssize(waiting));
    Index kept = std::ssize(waiting) - count;
    const Index* items = &waiting[kept];
    Batch offset = Batch::Ones();
    for (Index i = 0; i < count; ++i) offset[i] = shapes[items[i]] - 1.0 / 3;
    const Batch x = 2 * uniforms() - 1;
    const Batch square = x.square() + uniforms().square();
    const Batch z = x * (-2 * square.min(1.0).log() / square).sqrt();
    const Batch cube = (1 + z / (9 * offset).sqrt()).cube();
    const Batch room =
        z.square() / 2 + offset * (1 - cube + cube.max(1e-300).log()) - uniforms().log();
    const Batch least = room.min(cube).min(1 - square);
    for (Index i = 0; i < count; ++i) {
      drawn[items[i]] = offset[i] * cube[i];
      waiting[kept] = items[i];
      kept += least[i] > 0 ? 0 : 1;
    }
    waiting.resize(kept);
  }
  return drawn;
}

/// Weights that sum to 1; a parameter of zero gets none. For a < 1, Gamma(a) is Gamma(a + 1) times
/// U^(1/a), which is taken in logs because it can underflow.
inline Vector draw_dirichlet(const Vector& parameters, Random& random) {
  Eigen::ArrayXd shapes(parameters.size());
  Eigen::ArrayXd logs(parameters.size());
  for (Index k = 0; k < shapes.size(); ++k) {
    const double uniform = random.uniform();
    shapes[k] = parameters[k] + (parameters[k] < 1 ? 1 : 0);
    logs[k] = parameters[k] < 1 ? uniform : 1;
  }
  logs = logs.log() / parameters.array().max(1e-300);
  logs -= logs.maxCoeff();
  // The cut keeps clear of subnormal numbers, which are slow.
  Eigen::ArrayXd weights = logs.max(-600.0).exp() * draw_gammas(shapes, random);
  for (Index k = 0; k < weights.size(); ++k) weights[k] = logs[k] > -600 ? weights[k] : 0;
  return weights / weights.sum();
}

}  // namespace ilk
