// Adds rows to a model that holds only a summary of its past.
#pragma once

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "ilk/mixture/model.hpp"
#include "ilk/mixture/options.hpp"
#include "ilk/mixture/search.hpp"
#include "ilk/mixture/slices.hpp"
#include "ilk/mixture/weighing.hpp"

namespace ilk::mixture::detail {

inline void drop_empty(Summary& summary) {
  const double least = 1e-6 * std::min(summary.count(), 1.0);
  std::vector<int> target;
  target.reserve(summary.parts.size());
  int kept = 0;
  for (const Moments& part : summary.parts) target.push_back(part.count > least ? kept++ : -1);
  if (kept < summary.size()) summary = summary.regrouped(target, kept);
}

/// Places live rows among the model's components, which hold `past`, and opens more if they pay.
inline void absorb(Model& model, const Rows& rows, Summary past, const Options& options,
                   Random random, const Runner& runner) {
  // A full model still opens a new cluster, and then merges two components that matter less.
  constexpr Index kHeadroom = 8;
  if (rows.size() == 0) {
    model.summary = std::move(past);
  } else {
    std::vector<Moments> start = past.parts;
    for (Index k = 0; k < past.size(); ++k)
      if (start[k].count < model.summary.parts[k].count) start[k] += model.summary.parts[k];
    const Weighing weighing({rows.weights.begin(), rows.weights.end()}, model.floor);
    Rows capped = rows;
    for (float& weight : capped.weights)
      weight = static_cast<float>(weighing.for_absorbing(weight));
    Search search({capped, std::move(start), std::move(past), runner},
                  {model.base, model.floor, kSearchConcentration}, std::nullopt,
                  std::min<Index>(options.max_components + kHeadroom, kComponentLimit), random);
    search.grow(16);
    search.climb(6);
    search.trim(options.max_components);
    if ((capped.weights != rows.weights).any()) {
      search.move_to(rows);
      search.sweep(1);
    }
    // New components may be slices along directions that the factors do not cover yet.
    if (rows.size() >= 100 && search.partition().size() > model.n_components() &&
        model.factors.cols() < kMostFactors)
      model.factors = within_factors(search.partition(), search.prior());
    model.summary = search.summary();
  }
  drop_empty(model.summary);
}

inline void relearn_prior(Model& model, Covariance type, const Runner& runner) {
  model.base =
      PriorLearner(type, model.floor).best_evidence(model.summary.parts, runner).second.base();
}

}  // namespace ilk::mixture::detail
