// Alternates Gibbs sweeps with moves between modes, keeping those that gain posterior mass.
//
// A move that changes nothing else is judged by the joint probability before and after it. Any
// other is followed by a few sweeps, whose estimate of the mass is noisy, and must win clearly.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "ilk/mixture/buffet/moves.hpp"

namespace ilk::mixture::buffet {

/// The least noise variance, for data whose mean square is about 1: rounding hides anything less.
inline constexpr double kLeastNoise = 1e-11;

class Search {
 public:
  Search(Chain chain, Random random, const Runner& runner)
      : chain_(std::move(chain)), random_(random), runner_(&runner) {
    chain_.learn(kLeastNoise);
    settle();
  }

  [[nodiscard]] const Chain& chain() const { return chain_; }

  /// Whether this has clearly more mass than another, or as much with fewer features.
  [[nodiscard]] bool beats(const Search& other) const {
    const double lead = chain_.log_mass() - other.chain_.log_mass();
    const double margin = this->margin() + other.margin();
    return lead > margin || (lead > -margin && chain_.size() < other.chain_.size());
  }

  /// Tries moves until none helps. A `thorough` search also tries those that look unpromising.
  void improve(bool thorough) {
    for (int round = 0; round < 30; ++round) {
      const double before = chain_.log_mass();
      int kept = 0;
      for (int i = 0; i < 20 && add(thorough); ++i) ++kept;
      for (int i = 0; i < 20 && (prune() || recombine() || remove(thorough)); ++i) ++kept;
      if (kept == 0) return;
      settle();
      if (chain_.log_mass() - before < margin() + 0.002 * cells()) return;
    }
  }

  /// Ends the search by dropping features that the data do not need. The prior takes features to be
  /// independent, and so would spend a third on two that often come together.
  void simplify() {
    for (bool again = true; again;) {
      while (prune()) {
      }
      const Removals removals(chain_);
      again = std::ranges::any_of(removals.redundant(0.5), [&](Index k) {
        Chain trial = better(with(removals.dissolved(k)), with(removals.rechosen(k)));
        sweep(trial);
        if (trial.size() >= chain_.size() ||
            trial.log_likelihood() < chain_.log_likelihood() - margin())
          return false;
        chain_ = std::move(trial);
        return true;
      });
    }
  }

 private:
  static constexpr double kEvidence = 5;  // the log odds that a feature needs in its favour

  [[nodiscard]] double cells() const { return static_cast<double>(chain_.rows().size()); }

  // About the noise in a difference of two estimates of the mass.
  [[nodiscard]] double margin() const { return 2 + std::sqrt(chain_.surprise().sum()) / 2; }

  [[nodiscard]] static Chain better(Chain a, Chain b) {
    return a.log_joint() >= b.log_joint() ? std::move(a) : std::move(b);
  }

  [[nodiscard]] Chain with(Columns columns) const {
    runner_->poll();
    Chain trial = chain_;
    trial.assign(std::move(columns));
    trial.learn(kLeastNoise);
    return trial;
  }

  double sweep(Chain& chain) {
    chain.sweep(random_, *runner_);
    chain.learn(kLeastNoise);
    return chain.log_mass();
  }

  // Sweeps until the mass stops rising.
  void settle() {
    double best = sweep(chain_);
    for (int i = 0, stalls = 0; i < 40 && stalls < 2; ++i) {
      const double mass = sweep(chain_);
      if (mass < best + 1 + 1e-4 * cells()) ++stalls;
      best = std::max(best, mass);
    }
  }

  bool take(Chain trial) {
    chain_ = std::move(trial);
    sweep(chain_);
    return true;
  }

  // Gives up once the trial is rising too slowly to catch up.
  bool attempt(Chain trial, double needed) {
    needed += chain_.log_mass();
    double last = -std::numeric_limits<double>::infinity();
    for (int i = 0; i < 8; ++i) {
      const double mass = sweep(trial);
      if (mass > needed) {
        chain_ = std::move(trial);
        return true;
      }
      if (mass + 4 * (mass - last) < needed) break;
      last = mass;
    }
    return false;
  }

  bool add(bool thorough) {
    if (chain_.full()) return false;
    const auto extended = [&](Column column) {
      Columns columns = chain_.columns();
      columns.push_back(std::move(column));
      return with(std::move(columns));
    };
    return std::ranges::any_of(residual_cuts(chain_, random_, *runner_), [&](const Column& side) {
      Chain trial = better(extended(side), extended(1 - side.array()));
      if (trial.log_joint() > chain_.log_joint() + kEvidence) return take(std::move(trial));
      return thorough && attempt(std::move(trial), margin() + kEvidence);
    });
  }

  bool recombine() {
    return std::ranges::any_of(recombinations(chain_), [&](const std::pair<Index, Index>& pair) {
      Columns columns = chain_.columns();
      columns[pair.first] =
          (columns[pair.first].array() != columns[pair.second].array()).cast<std::uint8_t>();
      return attempt(with(std::move(columns)), margin());
    });
  }

  // Drops a feature that lacks evidence, such as one that the sampler has only just drawn.
  bool prune() {
    const Removals removals(chain_);
    const auto drops = [&](Index k, bool rechoose) {
      runner_->poll();
      Chain trial = chain_;
      trial.drop(k);
      if (rechoose) trial.assign(removals.rechosen(k));
      trial.learn(kLeastNoise);
      if (trial.log_mass() < chain_.log_mass() - kEvidence) return false;
      chain_ = std::move(trial);
      return true;
    };
    return std::ranges::any_of(removals.faint(), [&](Index k) { return drops(k, false); }) ||
           std::ranges::any_of(removals.rare(), [&](Index k) { return drops(k, true); });
  }

  bool remove(bool thorough) {
    const Removals removals(chain_);
    return std::ranges::any_of(removals.redundant(thorough ? 2 : 0.5), [&](Index k) {
      return attempt(better(with(removals.dissolved(k)), with(removals.rechosen(k))), 0);
    });
  }

  Chain chain_;
  Random random_;
  const Runner* runner_;
};

}  // namespace ilk::mixture::buffet
