// The search for a good partition: sweeps, merges, splits and a learned prior, in turn.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "ilk/core/random.hpp"
#include "ilk/mixture/merge.hpp"
#include "ilk/mixture/partition.hpp"
#include "ilk/mixture/prior_learning.hpp"
#include "ilk/mixture/split.hpp"

namespace ilk::mixture {

class Search {
 public:
  /// Without a learner the prior stays as given.
  Search(Partition partition, Prior prior, std::optional<PriorLearner> learner,
         Index max_components, Random random)
      : partition_(std::move(partition)),
        prior_(std::move(prior)),
        learner_(std::move(learner)),
        max_components_(max_components),
        random_(random),
        unsplittable_at_(partition_.size(), 0) {}

  [[nodiscard]] const Partition& partition() const { return partition_; }
  [[nodiscard]] const Prior& prior() const { return prior_; }
  [[nodiscard]] double score() const {
    return partition_.bound(prior_) + (learner_ ? learner_->occam() : 0);
  }

  [[nodiscard]] Summary summary() const {
    Summary result = partition_.summary();
    result.radial += partition_.radial_sums(prior_);
    return result;
  }

  /// Carries the components over to other rows.
  void move_to(const Rows& rows) {
    partition_ = Partition(rows, partition_.parts(), partition_.frozen(), partition_.runner());
    std::ranges::fill(unsplittable_at_, 0);
    // One component makes the prior certain of its own shape, which would forbid every split.
    if (!learner_ || partition_.size() > 1) return;
    learner_->restart();
    relearn(0);
  }

  /// Alternates the moves until none changes anything.
  void climb(int max_rounds) {
    partition_.sweep(prior_);
    for (int round = 0; round < max_rounds; ++round) {
      const Index before = partition_.size();
      relearn(1);
      int merged = 0;
      // Merges come first and fast while the start's many cells last.
      while (const int found = merge()) {
        merged += found;
        sweep(2);
        relearn(1);
        if (found * 8 < before) break;
      }
      const int added = split();
      if (added > 0) sweep(2);
      if (merged + added == 0 && !settle(10)) break;
    }
  }

  /// Splits until none pays. Rows of a new cluster bloat whichever component takes them, and a
  /// merge of frozen rows cannot be undone, so this comes before climb() when there are any.
  void grow(int max_rounds) {
    partition_.sweep(prior_);
    while (max_rounds-- > 0 && split() > 0) partition_.sweep(prior_);
  }

  /// Makes the merges that cost least, until no more than `count` components are left.
  void trim(Index count) {
    while (partition_.size() > count) {
      std::vector<Merge> merges = rank_merges(partition_, prior_, true);
      merges.resize(std::min(std::ssize(merges), ceil_div(partition_.size() - count, 2)));
      apply(merges);
      sweep(1);
    }
  }

  /// Sweeps until the bound is steady. Returns whether it rose much.
  bool settle(int max_sweeps) {
    const double start = partition_.bound(prior_);
    double last = start;
    const double tolerance = 0.05 + 2e-4 * static_cast<double>(partition_.rows().size());
    for (int step = 0; step < max_sweeps; ++step) {
      partition_.sweep(prior_);
      const double now = partition_.bound(prior_);
      if (std::abs(now - std::exchange(last, now)) < tolerance) break;
    }
    return last - start > 10 * tolerance;
  }

  /// Many small components teach the prior to expect small ones, and then no single merge pays.
  /// This makes all the merges of cheap or overlapping pairs at once, again and again, and keeps
  /// the best stage.
  bool coarsen() {
    Search trial = *this;
    bool improved = false;
    for (;;) {
      std::vector<Merge> merges = rank_merges(trial.partition_, trial.prior_);
      const std::vector<Moments>& parts = trial.partition_.parts();
      std::erase_if(merges, [&](const Merge& merge) {
        const double rows = parts[merge.first].count + parts[merge.second].count;
        return merge.gain < -0.15 * rows && merge.overlap < 0.06 * rows;
      });
      if (3 * merges.size() < parts.size() || trial.apply(merges) == 0) return improved;
      trial.follow();
      if (trial.score() <= score() + 0.1) continue;
      *this = trial;
      improved = true;
    }
  }

  /// With few components each one shapes the prior, so that a move can pay only once the prior has
  /// followed it. This forces the best merges and the best split, one at a time.
  void try_leaps() {
    relearn(4);
    settle(10);
    for (int round = 0; round < 10; ++round) {
      std::vector<Merge> merges = rank_merges(partition_, prior_);
      merges.resize(std::min<std::size_t>(merges.size(), 2));
      const auto merged = [&](const Merge& merge) {
        return leap([&](Search& trial) { return trial.apply({merge}); });
      };
      if (!std::ranges::any_of(merges, merged) &&
          !leap([](Search& trial) { return trial.split(true); }))
        break;
    }
  }

  /// Gibbs sweeps that draw the labels shake the partition out of a shallow optimum.
  void shake(int sweeps) {
    Search trial = *this;
    for (int step = 0; step < sweeps; ++step) {
      const Random draws = trial.random_.fork();
      trial.partition_.sweep(prior_, &draws);
    }
    random_ = trial.random_.fork();
    trial.climb(5);
    if (trial.score() > score()) *this = std::move(trial);
  }

  void relearn(int rounds) {
    if (learner_) prior_ = learner_->learn(partition_.parts(), rounds, partition_.runner());
  }

  void sweep(int count) {
    while (count-- > 0) partition_.sweep(prior_);
  }

 private:
  static constexpr double kLeastGain = 0.5;  // nats; less, and splits and merges undo each other

  // Lets the rows and the prior adapt to a forced move.
  void follow() {
    for (int step = 0; step < 3; ++step) {
      sweep(2);
      relearn(1);
    }
    settle(10);
  }

  // Makes a move on a copy, and keeps it if the score rose.
  template <class Move>
  bool leap(const Move& move) {
    const Random random = random_.fork();
    Search trial = *this;
    trial.random_ = random;
    if (move(trial) == 0) return false;
    trial.follow();
    if (trial.score() <= score() + 0.1) return false;
    *this = std::move(trial);
    return true;
  }

  int merge() {
    std::vector<Merge> merges = rank_merges(partition_, prior_);
    std::erase_if(merges, [](const Merge& merge) { return merge.gain <= 0; });
    return apply(merges);
  }

  // Makes those merges that share no component with an earlier one, and drops empty components.
  int apply(const std::vector<Merge>& merges) {
    const Index before = partition_.size();
    const std::vector<Moments>& parts = partition_.parts();
    std::vector<int> target(before, -1);
    std::vector<bool> done(before);
    for (Index k = 0; k < before; ++k)
      done[k] = before > 1 && parts[k].count < 0.02 && partition_.frozen().parts[k].count == 0;
    std::vector<double> unsplittable_at;
    for (const auto& [a, b, gain, overlap] : merges) {
      if (done[a] || done[b]) continue;
      done[a] = done[b] = true;
      target[a] = target[b] = static_cast<int>(unsplittable_at.size());
      unsplittable_at.push_back(std::max(unsplittable_at_[a], unsplittable_at_[b]));
    }
    for (Index k = 0; k < before; ++k) {
      if (done[k]) continue;
      target[k] = static_cast<int>(unsplittable_at.size());
      unsplittable_at.push_back(unsplittable_at_[k]);
    }
    const Index after = std::ssize(unsplittable_at);
    if (after == before) return 0;
    unsplittable_at_ = std::move(unsplittable_at);
    const Summary current(parts);
    partition_.reset(current.regrouped(target, after).parts,
                     partition_.frozen().regrouped(target, after));
    return static_cast<int>(before - after);
  }

  // Makes every split that pays or, if forced, the best one alone.
  int split(bool forced = false) {
    std::vector<Moments> parts = partition_.parts();
    if (std::ssize(parts) >= max_components_) return 0;
    std::vector<Index> order;
    for (Index k = 0; k < std::ssize(parts); ++k)
      if (forced || std::abs(parts[k].count - unsplittable_at_[k]) > 0.2 * parts[k].count)
        order.push_back(k);
    std::vector<Split> splits(parts.size());
    const Random random = random_.fork();
    partition_.runner().parallel_for(
        std::ssize(order), 500 * partition_.rows().size(), [&](Index i) {
          splits[order[i]] = Splitter(partition_, order[i], prior_).best(random.keyed(order[i]));
        });
    std::ranges::stable_sort(order, std::greater{}, [&](Index k) { return splits[k].gain; });
    int added = 0;
    for (const Index k : order) {
      const bool wanted =
          forced ? added == 0 && std::isfinite(splits[k].gain) : splits[k].gain > kLeastGain;
      unsplittable_at_[k] = wanted ? 0 : parts[k].count;
      if (!wanted || std::ssize(parts) >= max_components_) continue;
      parts[k] = std::move(splits[k].kept);
      parts.push_back(std::move(splits[k].added));
      ++added;
    }
    unsplittable_at_.resize(parts.size(), 0);
    if (added > 0) partition_.reset(std::move(parts), partition_.frozen());
    return added;
  }

  Partition partition_;
  Prior prior_;
  std::optional<PriorLearner> learner_;
  Index max_components_;
  Random random_;
  // A component that would not split is tried again only once its count is a fifth away from this.
  std::vector<double> unsplittable_at_;
};

}  // namespace ilk::mixture
