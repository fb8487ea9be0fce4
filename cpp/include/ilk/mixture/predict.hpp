// What a fitted mixture says about rows. Missing cells are integrated out.
#pragma once

#include <array>
#include <cmath>
#include <span>
#include <vector>

#include "ilk/core/data.hpp"
#include "ilk/core/parallel.hpp"
#include "ilk/mixture/model.hpp"
#include "ilk/mixture/scorer.hpp"

namespace ilk::mixture {

namespace detail {

/// Calls visit(first_row, count, log_joint, scratch) on each tile of the table, in parallel.
template <class Scalar, class Visit>
void score_table(const Model& model, const std::vector<Component>& components,
                 const TableView<Scalar>& table, const Runner& runner, const Visit& visit) {
  require_table(table);
  model.require_columns(table.cols());
  const Standardiser standardiser(model.columns);
  const Scorer scorer(components, runner);
  const Index d = standardiser.dimension();
  runner.parallel_blocks(table.rows(), 1024, scorer.work() + 4 * d, [&](Index first, Index last) {
    if (d < table.cols()) require_no_infinity(table, first, last);
    Rows rows;
    Scorer::Scores scores;
    std::vector<Tile> scratch;
    for (Index top = first; top < last; top += kTile) {
      const Index count = std::min<Index>(kTile, last - top);
      if (rows.size() != count) rows = Rows(count, d);
      for (Index i = 0; i < count; ++i) standardiser.load(table, top + i, 1, rows, i);
      scorer.score(rows, 0, scores);
      visit(top, count, scores.log_joint, scratch);
      runner.poll();
    }
  });
}

/// Turns log joints into joints relative to each row's largest, which it returns.
inline Tile exponentiate(std::span<Tile> log_joint) {
  Tile best = log_joint[0];
  for (const Tile& scores : log_joint) best = best.max(scores);
  for (Tile& scores : log_joint) {
    // Below exp(-80) numbers go subnormal and slow, so they are made exactly zero.
    const Tile gap = (scores - best).max(-80.F);
    scores = gap.exp() * (gap + 80).min(1.F);
  }
  return best;
}

inline void sum_by_cluster(const Model& model, std::vector<Tile>& log_joint,
                           std::vector<Tile>& sums) {
  exponentiate(log_joint);
  sums.assign(model.n_clusters(), Tile::Zero());
  for (Index k = 0; k < model.n_components(); ++k) sums[model.cluster_of[k]] += log_joint[k];
}

}  // namespace detail

struct Prediction {
  Labels labels;            ///< each row's most probable cluster
  Labels component_labels;  ///< its most probable component within that cluster
};

template <class Scalar>
Prediction predict(const Model& model, const TableView<Scalar>& table,
                   const Runner& runner = Runner()) {
  Prediction result{Labels(table.rows()), Labels(table.rows())};
  const bool joined = model.n_clusters() < model.n_components();
  detail::score_table(
      model, model.prior().components(model.summary.parts), table, runner,
      [&](Index first, Index count, std::vector<Tile>& scores, std::vector<Tile>& sums) {
        // Components are ranked by their cluster's sum, and then by their own part of it.
        if (joined) detail::sum_by_cluster(model, scores, sums);
        const auto sum_of = [&](int k) -> const Tile& {
          return joined ? sums[model.cluster_of[k]] : scores[k];
        };
        Tile best_sum = sum_of(0);
        Tile best_own = scores[0];
        std::array<int, kTile> best{};
        for (int k = 1; k < model.n_components(); ++k) {
          const Tile& sum = sum_of(k);
          const Tile& own = scores[k];
          for (int i = 0; i < kTile; ++i) {
            const bool better =
                (sum[i] > best_sum[i]) | ((sum[i] == best_sum[i]) & (own[i] > best_own[i]));
            best[i] = better ? k : best[i];
            best_own[i] = better ? own[i] : best_own[i];
          }
          best_sum = best_sum.max(sum);
        }
        for (Index i = 0; i < count; ++i) {
          result.component_labels[first + i] = best[i];
          result.labels[first + i] = model.cluster_of[best[i]];
        }
      });
  return result;
}

/// The probability of each known cluster, for each row.
template <class Scalar>
RowMatrix<double> predict_proba(const Model& model, const TableView<Scalar>& table,
                                const Runner& runner = Runner()) {
  RowMatrix<double> result(table.rows(), model.n_clusters());
  detail::score_table(
      model, model.prior().components(model.summary.parts), table, runner,
      [&](Index first, Index count, std::vector<Tile>& scores, std::vector<Tile>& sums) {
        detail::sum_by_cluster(model, scores, sums);
        for (Index i = 0; i < count; ++i) {
          auto row = result.row(first + i);
          double total = 0;
          for (Index c = 0; c < row.size(); ++c) total += row[c] = sums[c][i];
          row /= total;
        }
      });
  return result;
}

struct Density {
  Vector log_density;  ///< of the posterior predictive, in the user's units
  Vector novelty;      ///< the probability that the row comes from a component not yet seen
};

template <class Scalar>
Density density(const Model& model, const TableView<Scalar>& table,
                const Runner& runner = Runner()) {
  const Columns& columns = model.columns;
  std::vector<Component> components = model.prior().components(model.summary.parts);
  components.push_back(model.unseen());
  const double log_total = std::log(model.summary.count() + model.concentration);
  const Eigen::ArrayXd log_scale = columns.scale.array().log();
  Density result{Vector(table.rows()), Vector(table.rows())};
  detail::score_table(
      model, components, table, runner,
      [&](Index first, Index count, std::vector<Tile>& scores, auto&) {
        const std::span known(scores.data(), scores.size() - 1);
        const Tile best = detail::exponentiate(known);
        Tile sum = Tile::Zero();
        for (const Tile& joint : known) sum += joint;
        const Tile log_known = best + sum.log();
        for (Index i = 0; i < count; ++i) {
          double seen = log_known[i];
          double unseen = scores.back()[i];
          double units = log_total;
          for (Index j = 0; j < columns.size(); ++j) {
            const double offset = static_cast<double>(table(first + i, j)) - columns.centre[j];
            if (std::isnan(offset)) continue;
            if (columns.scale[j] > 0) {
              units += log_scale[j];
              continue;
            }
            // A column that never varied is a narrow normal, or a Cauchy for an unseen component.
            const double squared =
                std::min(std::pow(offset / columns.constant_deviation(j), 2), 1e300);
            units += std::log(columns.constant_deviation(j));
            seen -= (kLogTwoPi + squared) / 2;
            unseen -= kLogPi + std::log1p(squared);
          }
          const double lesser = std::exp(-std::abs(seen - unseen));
          result.log_density[first + i] = std::max(seen, unseen) + std::log1p(lesser) - units;
          result.novelty[first + i] = (unseen > seen ? 1 : lesser) / (1 + lesser);
        }
      });
  return result;
}

}  // namespace ilk::mixture
