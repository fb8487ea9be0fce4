// The first search on a sample: which covariance family, and from where.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <memory>
#include <vector>

#include "ilk/core/random.hpp"
#include "ilk/mixture/search.hpp"

namespace ilk::mixture {

/// Labels each row by the nearest of `count` k-means++ seeds, with missing cells at the centre.
inline std::vector<int> seed_cells(const Rows& rows, Index count, Random& random) {
  const Index n = rows.size();
  const Index d = rows.dimension;
  const Index tiles = ceil_div(n, kTile);
  std::vector<Tile> points(tiles * d, Tile::Zero());
  std::vector<Tile> weights(tiles, Tile::Zero());
  for (Index i = 0; i < n; ++i) {
    weights[i / kTile][i % kTile] = rows.weights[i];
    for (Index j = 0; j < d; ++j)
      points[i / kTile * d + j][i % kTile] = std::isnan(rows.cells(i, j)) ? 0 : rows.cells(i, j);
  }
  std::vector<int> labels(tiles * kTile, 0);
  std::vector<Tile> nearest(tiles, Tile::Constant(std::numeric_limits<float>::max()));
  Eigen::ArrayXf chances(tiles);
  Index seed = random.choose(rows.weights);
  for (int cell = 0; cell < count; ++cell) {
    const Tile* centre = &points[seed / kTile * d];
    for (Index t = 0; t < tiles; ++t) {
      Tile distance = Tile::Zero();
      for (Index j = 0; j < d; ++j)
        distance += (points[t * d + j] - centre[j][seed % kTile]).square();
      int* own = &labels[t * kTile];
      for (int i = 0; i < kTile; ++i) own[i] = distance[i] < nearest[t][i] ? cell : own[i];
      nearest[t] = nearest[t].min(distance);
      chances[t] = (nearest[t] * weights[t]).sum();
    }
    const Index t = random.choose(chances);
    seed = t * kTile + random.choose((nearest[t] * weights[t]).eval());
  }
  labels.resize(n);
  return labels;
}

/// Finds a first partition of a sample.
class Starter {
 public:
  Starter(const Rows& rows, Vector floor, Index max_components, Random random, const Runner& runner)
      : rows_(rows),
        floor_(std::move(floor)),
        max_components_(max_components),
        random_(random),
        runner_(runner) {}

  Search search(Covariance type) {
    const Index d = rows_.dimension;
    const Covariance family = type == Covariance::kAuto ? Covariance::kFull : type;
    // A small table's optima differ more, and cost less to visit.
    const int starts = rows_.size() <= kSmallTable ? 2 : 1;
    const bool few_rows = rows_.size() < kRowsPerColumn * d;
    if (family != Covariance::kDiagonal &&
        (d > kDiagonalFirst || (few_rows && type == Covariance::kAuto))) {
      // Diagonal components cost d, not d^3, so they do the first, long part of the climb.
      Search diagonal = climb(cells(Covariance::kDiagonal), Covariance::kDiagonal);
      const bool automatic = type == Covariance::kAuto;
      const bool wide = automatic && d > kAlwaysTryFull;
      if (wide && !correlated(diagonal)) {
        offer(std::move(diagonal));
        for (int start = 1; start < starts; ++start)
          offer(climb(cells(Covariance::kDiagonal), Covariance::kDiagonal));
        return finish(Covariance::kDiagonal);
      }
      offer(climb(as_full(diagonal.partition()), family));
      if (automatic && few_rows) offer(std::move(diagonal));
      if (starts > 1 && d <= kAlwaysTryFull) offer(climb(cells(family), family));
    } else {
      for (int start = 0; start < starts; ++start) offer(climb(cells(family), family));
    }
    return finish(family);
  }

 private:
  static constexpr Index kRowsPerColumn = 5;  // with fewer, diagonal covariances may be chosen
  static constexpr Index kSmallTable = 2000;  // rows
  static constexpr Index kFewComponents = 12;
  static constexpr Index kDiagonalFirst = 24;   // columns
  static constexpr Index kAlwaysTryFull = 128;  // columns
  static constexpr Index kNeverTryFull = 512;   // columns

  [[nodiscard]] Partition from_labels(const std::vector<int>& labels, Index count,
                                      Covariance type) const {
    const Index d = rows_.dimension;
    const Matrix unit =
        type == Covariance::kDiagonal ? Matrix::Ones(d, 1).eval() : Matrix::Identity(d, d).eval();
    return {rows_, labels, count, {Vector::Zero(d), 1, 10, unit}, {}, runner_};
  }

  // Many more cells than there are likely to be clusters: merging is surer than splitting.
  Partition cells(Covariance type) {
    const Index count = std::clamp<Index>(std::lround(1.5 * std::sqrt(rows_.size())), 1,
                                          std::min<Index>(max_components_, 64));
    return from_labels(seed_cells(rows_, count, random_), count, type);
  }

  [[nodiscard]] Partition as_full(const Partition& diagonal) const {
    std::vector<int> labels(rows_.size());
    for (Index i = 0; i < rows_.size(); ++i) labels[i] = diagonal.label(i);
    return from_labels(labels, diagonal.size(), Covariance::kFull);
  }

  // Whether one shared full covariance explains the diagonal components' rows so much better than
  // they do that they may be slices of correlated clusters.
  [[nodiscard]] bool correlated(const Search& diagonal) const {
    if (rows_.dimension > kNeverTryFull || diagonal.partition().size() == 1) return false;
    const Partition full = as_full(diagonal.partition());
    return PriorLearner(Covariance::kTied, floor_).best_evidence(full.parts(), runner_).first +
               full.entropy() >
           diagonal.score() + 0.03 * rows_.weights.sum() * static_cast<double>(rows_.dimension);
  }

  Search begin(Partition partition, Covariance type) {
    PriorLearner learner(type, floor_);
    Prior prior = learner.learn(partition.parts(), 0, runner_);
    return {std::move(partition), std::move(prior), std::move(learner), max_components_,
            random_.fork()};
  }

  Search climb(Partition partition, Covariance type) {
    Search search = begin(std::move(partition), type);
    search.sweep(2);
    search.climb(30);
    if (search.coarsen()) search.climb(10);
    if (search.partition().size() <= kFewComponents && rows_.size() <= kSmallTable)
      search.try_leaps();
    return search;
  }

  void offer(Search found) {
    if (!best_ || found.score() > best_->score())
      best_ = std::make_unique<Search>(std::move(found));
  }

  Search finish(Covariance family) {
    // Components of a few rows can mimic one Gaussian, and no merge of two leads away from them.
    if (8 * best_->partition().size() > rows_.size()) {
      Search single = begin(from_labels(std::vector<int>(rows_.size(), 0), 1, family), family);
      single.relearn(8);
      offer(std::move(single));
    }
    best_->shake(8);
    return std::move(*best_);
  }

  const Rows& rows_;
  Vector floor_;
  Index max_components_;
  Random random_;
  const Runner& runner_;
  std::unique_ptr<Search> best_;
};

}  // namespace ilk::mixture
