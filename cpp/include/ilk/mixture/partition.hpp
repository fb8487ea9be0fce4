// A soft partition of rows into components, and the sweep that improves it.
#pragma once

#include <cmath>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "ilk/core/eigen.hpp"
#include "ilk/core/parallel.hpp"
#include "ilk/core/random.hpp"
#include "ilk/mixture/accumulate.hpp"
#include "ilk/mixture/assignment.hpp"
#include "ilk/mixture/prior.hpp"
#include "ilk/mixture/rows.hpp"
#include "ilk/mixture/scorer.hpp"
#include "ilk/mixture/summary.hpp"

namespace ilk::mixture {

/// Each component holds shares of the live rows, and may also hold a frozen summary of past rows.
class Partition {
 public:
  /// Starts from components alone: the first sweep hands out the rows.
  Partition(const Rows& rows, std::vector<Moments> parts, Summary frozen, const Runner& runner)
      : rows_(&rows), runner_(&runner) {
    reset(std::move(parts), std::move(frozen));
  }

  /// Starts from one label for each row, with missing cells expected under `guess`.
  Partition(const Rows& rows, const std::vector<int>& labels, Index count,
            const NormalInverseWishart& guess, Summary frozen, const Runner& runner)
      : Partition(rows, std::vector(count, Moments(rows.dimension, is_diagonal(guess.scale))),
                  std::move(frozen), runner) {
    shares_.resize(ceil_div(rows.size(), kTile));
    for (TileShares& tile : shares_) tile.slots = 1;
    for (Index i = 0; i < rows.size(); ++i) shares_[i / kTile].set_label(i % kTile, labels[i]);
    gather([&](Index) -> const NormalInverseWishart& { return guess; });
  }

  [[nodiscard]] Index size() const { return std::ssize(parts_); }
  [[nodiscard]] const Rows& rows() const { return *rows_; }
  [[nodiscard]] const Runner& runner() const { return *runner_; }
  [[nodiscard]] const std::vector<Moments>& parts() const { return parts_; }
  [[nodiscard]] const Summary& frozen() const { return frozen_; }

  /// The entropy of the live rows' assignment and of their missing cells.
  [[nodiscard]] double entropy() const {
    return std::accumulate(missing_entropy_.begin(), missing_entropy_.end(), assignment_entropy_);
  }
  [[nodiscard]] double missing_entropy(Index k) const { return missing_entropy_[k]; }

  /// The live rows of component k, as of the last sweep.
  [[nodiscard]] std::span<const Member> members(Index k) const {
    return {members_.data() + starts_[k], members_.data() + starts_[k + 1]};
  }

  /// Replaces the components. Until the next sweep only parts() and frozen() are valid.
  void reset(std::vector<Moments> parts, Summary frozen) {
    parts_ = std::move(parts);
    frozen_ = std::move(frozen);
    frozen_.pad(size(), rows_->dimension, is_diagonal(parts_[0].scatter));
    assigned_ = false;
  }

  /// Updates every row at once from its collapsed Gibbs conditional. With `draws`, each row takes
  /// one draw from it; without, the row is shared out by the probabilities themselves.
  void sweep(const Prior& prior, const Random* draws = nullptr) {
    sweep_then(prior, [&](TileShares& shares, Index first, const Scorer::Scores&) {
      if (draws) shares.draw(first, *draws);
    });
    if (draws) assignment_entropy_ = 0;
  }

  /// A sweep that places only the rows within their best component's limit on q.
  /// Returns each row's q as a multiple of that limit.
  Eigen::ArrayXf sweep_within(const Prior& prior, const std::vector<float>& limits) {
    Eigen::ArrayXf ratios(round_up(rows_->size(), kTile));
    sweep_then(prior, [&](TileShares& shares, Index first, const Scorer::Scores& scores) {
      for (int i = 0; i < kTile; ++i) {
        const int best = shares.component[0][i];
        ratios[first + i] = scores.distance[best][i] / limits[best];
        for (int slot = 0; ratios[first + i] > 1 && slot < shares.slots; ++slot)
          shares.share[slot][i] = 0;
      }
    });
    return ratios;
  }

  /// What the search climbs: a lower bound on log p(rows), up to a constant.
  [[nodiscard]] double bound(const Prior& prior) const {
    return prior.log_evidence(parts_, *runner_).sum() + entropy();
  }

  /// The overlap of each pair of components, on live and frozen rows.
  [[nodiscard]] Matrix overlap() const {
    Matrix sum = Matrix::Zero(size(), size());
    runner_->parallel_for(size(), 30 * rows_->size(), [&](Index k) {
      for (const Member& member : members(k)) {
        const TileShares& tile = shares_[member.row / kTile];
        const int i = member.row % kTile;
        // Each pair is counted from the slot that comes first.
        int slot = 0;
        while (tile.component[slot][i] != k) ++slot;
        const float a = tile.share[slot][i];
        for (++slot; slot < tile.slots && tile.share[slot][i] > 0; ++slot) {
          const float b = tile.share[slot][i];
          sum(tile.component[slot][i], k) +=
              rows_->weights[member.row] * ((a + b) * std::log(1 + b / a) - b * std::log(b / a));
        }
      }
    });
    return sum + sum.transpose() + frozen_.overlap;
  }

  /// Summary::radial for the live, complete rows.
  [[nodiscard]] Matrix radial_sums(const Prior& prior) const {
    Matrix sums = Matrix::Zero(size(), 3);
    runner_->parallel_for(
        size(), rows_->size() * (parts_[0].scatter.size() / 4 + 20), [&](Index k) {
          if (members(k).empty()) return;
          const Rows own = member_rows(*rows_, members(k));
          const NormalInverseWishart posterior = prior.posterior(parts_[k]);
          const Eigen::ArrayXd r =
              distances_from(posterior, own, *runner_).cast<double>() * posterior.predictive_dof();
          const Eigen::ArrayXd weights = own.incomplete.select(0, own.weights).cast<double>();
          sums.row(k) << weights.sum(), (weights * r).sum(), (weights * r.square()).sum();
        });
    return sums;
  }

  /// Live and frozen rows together, but with the radial sums of the frozen ones only.
  [[nodiscard]] Summary summary() const {
    Summary result = frozen_;
    result.parts = parts_;
    result.overlap = overlap();
    return result;
  }

  /// The component with the largest share of a row.
  [[nodiscard]] int label(Index row) const {
    return shares_[row / kTile].component[0][row % kTile];
  }

 private:
  static constexpr Index kBlock = 256;   // rows in one task of a sweep
  static constexpr Index kPiece = 2048;  // members in one task of gather()

  // `adjust` may change each tile's shares before the moments are rebuilt.
  template <class Adjust>
  void sweep_then(const Prior& prior, const Adjust& adjust) {
    const std::vector<Component> components = prior.components(parts_);
    const Scorer scorer(components, *runner_);
    const LeaveOneOut leave_one_out(components);
    shares_.resize(ceil_div(rows_->size(), kTile));
    std::vector<double> entropies(ceil_div(rows_->size(), kBlock));
    runner_->parallel_blocks(
        rows_->size(), kBlock, scorer.work() + 50, [&](Index first, Index last) {
          Scorer::Scores scores;
          double sum = 0;
          for (Index row = first; row < last; row += kTile) {
            TileShares& shares = shares_[row / kTile];
            scorer.score(*rows_, row, scores);
            if (assigned_) leave_one_out.apply(shares, *rows_, row, scorer, scores);
            const Tile entropy = shares.set(scores.log_joint);
            const Index count = std::min<Index>(kTile, last - row);
            sum += (entropy.head(count) * rows_->weights.segment(row, count)).sum();
            adjust(shares, row, scores);
          }
          entropies[first / kBlock] = sum;
        });
    assignment_entropy_ = std::accumulate(entropies.begin(), entropies.end(), 0.0);
    gather([&](Index k) -> const NormalInverseWishart& { return components[k].posterior; });
  }

  // Lists each component's members, by a counting sort in which each block has its own cursors.
  void list_members() {
    Eigen::MatrixXi cursors = Eigen::MatrixXi::Zero(size(), ceil_div(rows_->size(), kPiece));
    const auto for_each_share = [&](const auto& visit) {
      runner_->parallel_blocks(rows_->size(), kPiece, 16, [&](Index first, Index last) {
        Eigen::VectorXi cursor = cursors.col(first / kPiece);
        for (Index top = first; top < last; top += kTile) {
          const TileShares& tile = shares_[top / kTile];
          const int count = static_cast<int>(std::min<Index>(kTile, last - top));
          for (int i = 0; i < count; ++i)
            visit(cursor[tile.component[0][i]], top + i, tile.share[0][i]);
          for (int slot = 1; slot < tile.slots; ++slot) {
            std::array<int, kTile> used;
            int found = 0;
            for (int i = 0; i < count; ++i) {
              used[found] = i;
              found += tile.share[slot][i] > 0 ? 1 : 0;
            }
            for (const int i : std::span(used.data(), found))
              visit(cursor[tile.component[slot][i]], top + i, tile.share[slot][i]);
          }
        }
        cursors.col(first / kPiece) = cursor;
      });
    };
    for_each_share([](int& cursor, Index, float) { ++cursor; });
    starts_.assign(1, 0);
    int total = 0;
    for (Index k = 0; k < size(); ++k) {
      for (int& cursor : cursors.row(k)) total += std::exchange(cursor, total);
      starts_.push_back(total);
    }
    if (std::ssize(members_) < total) members_.resize(total + total / 8);
    for_each_share([&](int& cursor, Index row, float share) {
      members_[cursor++] = {static_cast<int>(row), share * rows_->weights[row]};
    });
  }

  // Rebuilds the moments from the shares, in pieces of fixed size that are added in a fixed order.
  template <class PosteriorOf>
  void gather(const PosteriorOf& posterior_of) {
    list_members();
    std::vector<std::pair<Index, std::span<const Member>>> tasks;
    for (Index k = 0; k < size(); ++k) {
      const auto all = members(k);
      for (std::size_t first = 0; first < all.size(); first += kPiece)
        tasks.emplace_back(k,
                           all.subspan(first, std::min<std::size_t>(kPiece, all.size() - first)));
    }
    std::vector<Accumulated> pieces(tasks.size());
    runner_->parallel_for(
        std::ssize(tasks), starts_.back() * (parts_[0].scatter.size() / 4 + 20), [&](Index t) {
          pieces[t] = accumulate(*rows_, tasks[t].second, posterior_of(tasks[t].first));
        });
    parts_ = frozen_.parts;
    missing_entropy_.assign(size(), 0);
    for (std::size_t t = 0; t < tasks.size(); ++t) {
      parts_[tasks[t].first] += pieces[t].moments;
      missing_entropy_[tasks[t].first] += pieces[t].entropy;
    }
    assigned_ = true;
  }

  const Rows* rows_;
  const Runner* runner_;
  std::vector<Moments> parts_;
  Summary frozen_;
  bool assigned_ = false;
  std::vector<TileShares> shares_;
  std::vector<Member> members_;
  std::vector<Index> starts_;
  double assignment_entropy_ = 0;
  std::vector<double> missing_entropy_;
};

}  // namespace ilk::mixture
