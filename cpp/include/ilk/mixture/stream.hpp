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
  std::vector<float> surprise;  ///< of each unexplained row: its q over the limit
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

/// Hands the less surprising half of a batch of unexplained rows to their best components after
/// all.
inline void release_half(Streamed& streamed, const Model& model, Index kept, const Runner& runner) {
  std::vector<Index> order(streamed.surprise.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](Index i) { return streamed.surprise[i]; });
  const Rows released = streamed.unexplained.select({order.begin() + kept, order.end()});
  Partition placed(released, model.summary.parts, {}, runner);
  placed.sweep(model.prior());
  streamed.explained += placed.summary();
  order.resize(kept);
  streamed.unexplained = streamed.unexplained.select(order);
  std::vector<float> remaining(kept);
  for (Index i = 0; i < kept; ++i) remaining[i] = streamed.surprise[order[i]];
  streamed.surprise = std::move(remaining);
}

}  // namespace detail

/// Each thread takes whole chunks of rows, and their results are added in the table's order.
template <class Scalar>
Streamed stream_table(const Model& model, const WeightedTable<Scalar>& data, const Runner& runner) {
  constexpr double kFewRows = 30;  // a component of fewer explains nothing: its shape is a guess
  const Prior prior = model.prior();
  const Standardiser standardiser(model.columns);
  const Index batch = batch_rows(prior.dimension());
  std::vector<float> limits;
  for (const auto& [count, posterior] : prior.components(model.summary.parts))
    limits.push_back(detail::distance_limit(posterior) * (count < kFewRows ? 1e-6F : 1));

  // A chunk factors every component anew, so one with large covariances needs more rows to pay.
  const Index wanted = std::min(std::max<Index>(256 * prior.base().block_size(), 2048), batch);
  const Index chunks = round_up(ceil_div(data.size(), wanted), 2);
  const auto stream_chunk = [&](Index chunk) {
    const Index first = data.size() * chunk / chunks;
    const auto pick = [&](Index i) {
      return std::pair(first + i, data.weight(first + i) * model.evidence_per_weight);
    };
    Rows rows;
    standardiser.load(data, data.size() * (chunk + 1) / chunks - first, pick, rows, runner);
    Partition partition(rows, model.summary.parts, {}, runner);
    const Eigen::ArrayXf ratios = partition.sweep_within(prior, limits);
    Streamed result{partition.summary(), {}, {}};
    std::vector<Index> kept;
    for (Index i = 0; i < rows.size(); ++i) {
      if (ratios[i] <= 1) continue;
      kept.push_back(i);
      result.surprise.push_back(ratios[i]);
    }
    result.unexplained = rows.select(kept);
    return result;
  };

  Streamed total;
  total.explained.pad(model.n_components(), prior.dimension(), prior.diagonal());
  total.explained.radial = model.summary.radial;  // the sample's will do
  // As many chunks at once as fit 16 MB, were all their rows unexplained.
  const Index chunk_bytes =
      8 * model.n_components() * (prior.base().scale.size() + model.n_components()) +
      4 * wanted * (prior.dimension() + 8);
  const Index wave = round_up(std::max<Index>(1, 16'000'000 / chunk_bytes), runner.threads());
  for (Index first = 0; first < chunks; first += wave) {
    std::vector<Streamed> parts(std::min(wave, chunks - first));
    runner.parallel_for(std::ssize(parts), data.size() * 100,
                        [&](Index i) { parts[i] = stream_chunk(first + i); });
    for (const Streamed& part : parts) {
      total.explained += part.explained;
      total.unexplained.append(part.unexplained);
      total.surprise.insert(total.surprise.end(), part.surprise.begin(), part.surprise.end());
      if (total.unexplained.size() > batch) detail::release_half(total, model, batch / 2, runner);
    }
    runner.report(0.5 + 0.3 * static_cast<double>(first + std::ssize(parts)) /
                            static_cast<double>(chunks));
  }
  return total;
}

}  // namespace ilk::mixture
