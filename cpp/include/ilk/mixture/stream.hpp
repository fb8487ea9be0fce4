// One pass over a whole table, in bounded memory, that sums up the rows a model explains and keeps
// those it does not. That is how a cluster too rare for the search's sample is still found.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

#include "ilk/core/data.hpp"
#include "ilk/mixture/model.hpp"
#include "ilk/mixture/partition.hpp"

namespace ilk::mixture {

/// How many rows are held at once: 32,768, or fewer of a wide table.
inline Index batch_rows(Index dimension) {
  return std::clamp<Index>((Index{1} << 22) / dimension, 1024, 32768);
}

struct Streamed {
  Summary explained;
  Rows unexplained;
};

namespace detail {

// The q beyond which a row is unexplained: about 3 in 100,000 of a component's own rows, with
// Bartlett's correction for the estimated covariance.
inline float distance_limit(const NormalInverseWishart& posterior) {
  const auto d = static_cast<double>(posterior.dimension());
  const double quantile = chi_squared_quantile(d, 4);
  if (is_diagonal(posterior.scale))
    return static_cast<float>(quantile / (posterior.predictive_dof() - 2));
  return static_cast<float>(std::expm1(quantile / (posterior.predictive_dof() + d / 2 - 1)));
}

}  // namespace detail

template <class Scalar>
Streamed stream_table(const Model& model, const WeightedTable<Scalar>& data, const Runner& runner) {
  constexpr double kFewRows = 30;  // a component of fewer explains nothing: its shape is a guess
  const Prior prior = model.prior();
  const Standardiser standardiser(model.columns);
  const Index batch = batch_rows(prior.dimension());
  std::vector<float> limits;
  for (const auto& [count, posterior] : prior.components(model.summary.parts))
    limits.push_back(detail::distance_limit(posterior) * (count < kFewRows ? 1e-6F : 1));

  Streamed result;
  result.explained.pad(model.n_components(), prior.dimension(), prior.diagonal());
  result.explained.radial = model.summary.radial;  // the sample's will do
  std::vector<float> surprise;                     // of the unexplained rows
  Rows rows;
  std::optional<Partition> partition;
  for (Index first = 0; first < data.size(); first += batch) {
    const auto pick = [&](Index i) {
      return std::pair(first + i, data.weight(first + i) * model.evidence_per_weight);
    };
    standardiser.load(data, std::min(batch, data.size() - first), pick, rows, runner);
    if (partition)
      partition->reset(model.summary.parts, {});
    else
      partition.emplace(rows, model.summary.parts, Summary{}, runner);
    const Eigen::ArrayXf ratios = partition->sweep_within(prior, limits);
    result.explained += partition->summary();
    std::vector<Index> kept;
    for (Index i = 0; i < rows.size(); ++i) {
      if (ratios[i] <= 1) continue;
      kept.push_back(i);
      surprise.push_back(ratios[i]);
    }
    result.unexplained.append(rows.select(kept));
    runner.report(0.5 + 0.3 * static_cast<double>(first + rows.size()) /
                            static_cast<double>(data.size()));
    if (result.unexplained.size() <= batch) continue;

    // Too many: the least surprising go to their best components after all.
    std::vector<Index> order(surprise.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater{}, [&](Index i) { return surprise[i]; });
    const Rows released = result.unexplained.select({order.begin() + batch / 2, order.end()});
    Partition placed(released, model.summary.parts, {}, runner);
    placed.sweep(prior);
    result.explained += placed.summary();
    order.resize(batch / 2);
    result.unexplained = result.unexplained.select(order);
    std::vector<float> remaining;
    remaining.reserve(order.size());
    for (const Index i : order) remaining.push_back(surprise[i]);
    surprise = std::move(remaining);
  }
  return result;
}

}  // namespace ilk::mixture
