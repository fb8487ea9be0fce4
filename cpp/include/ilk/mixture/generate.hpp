// New rows from a fitted mixture.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "ilk/core/data.hpp"
#include "ilk/core/random.hpp"
#include "ilk/mixture/model.hpp"

namespace ilk::mixture {

struct Generated {
  RowMatrix<double> rows;
  Labels labels;  ///< the cluster that each came from
};

/// Draws from Model::gaussians().
inline Generated generate(const Model& model, Index count, std::uint64_t seed,
                          const Runner& runner = Runner()) {
  require(count > 0 && count <= kRowLimit, "the number of rows must be from 1 to ", kRowLimit,
          ", but is ", count);
  const std::vector<Gaussian> gaussians = model.gaussians();
  Vector weights(model.n_components());
  std::vector<Cholesky> factors;
  for (Index k = 0; k < weights.size(); ++k) {
    weights[k] = gaussians[k].weight;
    factors.emplace_back(gaussians[k].covariance);
  }
  const Index d = model.columns.size();
  Generated result{RowMatrix<double>(count, d), Labels(count)};
  runner.parallel_blocks(count, 1024, 50 * d, [&](Index first, Index last) {
    Random random = Random(seed).keyed(first);
    Vector noise(d);
    for (Index i = first; i < last; ++i) {
      const Index k = random.choose(weights);
      for (double& value : noise) value = random.normal();
      result.rows.row(i) = gaussians[k].mean + factors[k].colour(noise);
      result.labels[i] = model.cluster_of[k];
    }
  });
  return result;
}

}  // namespace ilk::mixture
