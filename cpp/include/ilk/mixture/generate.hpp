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
  const std::vector<Component> components = model.prior().components(model.summary.parts);
  Vector weights(model.n_components());
  std::vector<Cholesky> factors;
  for (Index k = 0; k < weights.size(); ++k) {
    weights[k] = components[k].weight;
    factors.emplace_back(components[k].posterior.covariance());
  }
  Generated result{RowMatrix<double>(count, model.columns.size()), Labels(count)};
  runner.parallel_blocks(count, 1024, 50 * model.columns.size(), [&](Index first, Index last) {
    Random random = Random(seed).keyed(first);
    Vector noise(model.base.dimension());
    for (Index i = first; i < last; ++i) {
      const Index k = random.choose(weights);
      for (double& value : noise) value = random.normal();
      result.rows.row(i) =
          model.columns.restore(components[k].posterior.mean + factors[k].colour(noise));
      result.labels[i] = model.cluster_of[k];
    }
  });
  return result;
}

/// Random rows, in standard units, with exactly a part's mean and, if there are more of them than
/// the block has columns, exactly its covariance.
inline Matrix rows_like(const Moments& part, Index count, Random& random) {
  const Index d = part.mean.size();
  Matrix rows = Matrix::NullaryExpr(d, count, [&] { return random.normal(); });
  rows.colwise() -= rows.rowwise().mean().eval();
  if (count > part.scatter.cols()) {
    Moments drawn(d, is_diagonal(part.scatter));
    for (Index i = 0; i < count; ++i) drawn.add_point(rows.col(i));
    const Cholesky own(drawn.scatter / drawn.count);
    for (Index i = 0; i < count; ++i) rows.col(i) = own.whiten(rows.col(i));
  }
  Matrix covariance = part.scatter / part.count;
  diagonal_of(covariance).array() += kLeastDeviation * kLeastDeviation;
  const Cholesky wanted(covariance);
  for (Index i = 0; i < count; ++i) rows.col(i) = part.mean + wanted.colour(rows.col(i));
  return rows.transpose();
}

}  // namespace ilk::mixture
