// The last step of a fit: join the components, label the rows and number the clusters.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>
#include <utility>
#include <vector>

#include "ilk/core/data.hpp"
#include "ilk/mixture/join.hpp"
#include "ilk/mixture/options.hpp"
#include "ilk/mixture/predict.hpp"

namespace ilk::mixture::detail {

/// The alpha at which a Chinese restaurant process expects as many tables: K = alpha log(1 + n /
/// alpha).
inline double matching_concentration(double components, double rows) {
  double alpha = 1;
  for (int step = 0; step < 20; ++step)
    alpha = std::min(components / std::log1p(rows / alpha), components);
  return alpha;
}

/// Numbers the clusters by falling size, and the components by cluster and falling size.
/// Returns each component's new number.
inline std::vector<int> sort_by_size(Model& model, const Vector& sizes) {
  const Index count = model.n_components();
  Vector totals = Vector::Zero(model.n_clusters());
  for (Index k = 0; k < count; ++k) totals[model.cluster_of[k]] += sizes[k];
  std::vector<int> order(count);
  std::iota(order.begin(), order.end(), 0);
  const Labels old = model.cluster_of;
  std::ranges::stable_sort(order, {},
                           [&](int k) { return std::tuple(-totals[old[k]], old[k], -sizes[k]); });
  std::vector<int> target(count);
  for (int k = 0; k < count; ++k) {
    target[order[k]] = k;
    model.cluster_of[k] =
        k == 0 ? 0 : model.cluster_of[k - 1] + (old[order[k]] == old[order[k - 1]] ? 0 : 1);
  }
  model.summary = model.summary.regrouped(target, count);
  return target;
}

inline void form_clusters(Model& model, const Options& options, const Runner& runner) {
  const auto count = static_cast<int>(model.n_components());
  model.concentration = matching_concentration(count, model.summary.count());
  model.cluster_of =
      options.join ? join_components(model, runner) : Labels::LinSpaced(count, 0, count - 1);
}

/// Labels the table. A component that no row would choose is first merged into its neighbour.
template <class Scalar>
Result label_table(Model model, const WeightedTable<Scalar>& data, const Options& options,
                   const Runner& runner) {
  for (;;) {
    form_clusters(model, options, runner);
    auto [labels, component_labels] = predict(model, data.table(), runner);
    constexpr Index kBlock = 8192;
    Matrix block_sizes =
        Matrix::Zero(model.n_components(), std::min<Index>(64, ceil_div(data.size(), kBlock)));
    const Index block = ceil_div(data.size(), block_sizes.cols());
    runner.parallel_blocks(data.size(), block, 4, [&](Index first, Index last) {
      Vector sizes = Vector::Zero(model.n_components());
      for (Index i = first; i < last; ++i)
        sizes[component_labels[data.position(i)]] += data.weight(i);
      block_sizes.col(first / block) = sizes;
    });
    const Vector sizes = block_sizes.rowwise().sum();
    if (sizes.minCoeff() > 0) {
      const std::vector<int> target = sort_by_size(model, sizes);
      runner.parallel_blocks(labels.size(), kBlock, 4, [&](Index first, Index last) {
        for (Index i = first; i < last; ++i)
          labels[i] = model.cluster_of[component_labels[i] = target[component_labels[i]]];
      });
      return {std::move(model), std::move(labels), std::move(component_labels)};
    }
    std::vector<int> target(sizes.size());
    int kept = 0;
    for (Index k = 0; k < sizes.size(); ++k) target[k] = sizes[k] > 0 ? kept++ : -1;
    for (Index k = 0; k < sizes.size(); ++k) {
      if (sizes[k] > 0) continue;
      Index neighbour = 0;
      (sizes.array() > 0).select(model.summary.overlap.col(k).array(), -1).maxCoeff(&neighbour);
      target[k] = target[neighbour];
    }
    model.summary = model.summary.regrouped(target, kept);
  }
}

}  // namespace ilk::mixture::detail
