// The search's split move: cut a component's rows in two, refine the cut, and keep it if it pays.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <vector>

#include "ilk/core/random.hpp"
#include "ilk/mixture/partition.hpp"

namespace ilk::mixture {

/// The ways in which a first cut is made.
enum class Cut : std::uint8_t {
  kLongestAxis,  ///< across the direction in which the component is widest
  kWorstRow,     ///< round the row that it explains least: finds a small, far group
  kTail,         ///< its core from its outskirts: finds a group inside a wider one
};
inline constexpr std::array kCuts = {Cut::kLongestAxis, Cut::kWorstRow, Cut::kTail};

struct Split {
  double gain = -std::numeric_limits<double>::infinity();
  Moments kept;  ///< with the component's frozen rows
  Moments added;
};

/// Finds the best split of one component.
class Splitter {
 public:
  Splitter(const Partition& whole, Index k, const Prior& prior)
      : prior_(prior),
        runner_(whole.runner()),
        rows_(member_rows(whole.rows(), whole.members(k))),
        parent_(prior.posterior(whole.parts()[k])),
        frozen_(std::vector{whole.frozen().parts[k]}) {}

  /// Tries the cuts in turn, and stops at the first that clearly pays.
  Split best(Random random) {
    Split best;
    if (rows_.size() < (frozen_.count() > 0 ? 1 : 2)) return best;
    Partition joined(rows_, std::vector<int>(rows_.size(), 0), 1, parent_, frozen_, runner_);
    // The halves get sweeps in which to refit the missing cells, so the whole gets them too.
    for (int sweep = 0; sweep < 4 && rows_.incomplete.any(); ++sweep) joined.sweep(prior_);
    const double baseline = joined.bound(prior_);
    offsets_ =
        (rows_.cells.leftCols(rows_.dimension).rowwise() - parent_.mean.cast<float>().transpose());
    if (rows_.incomplete.any()) offsets_ = offsets_.array().isNaN().select(0, offsets_);
    for (const Cut cut : kCuts) {
      if (cut != Cut::kLongestAxis && has_gaussian_tails()) break;
      Split split = refine(first_cut(cut, random), baseline);
      if (split.gain > best.gain) best = std::move(split);
      if (best.gain > 10 + 0.2 * joined.parts()[0].count) break;
    }
    return best;
  }

 private:
  // Each row's distance from the component, in the component's own metric.
  const Eigen::ArrayXf& distances() {
    if (distances_.size() == 0) distances_ = distances_from(parent_, rows_, runner_);
    return distances_;
  }

  // With many rows, a far or a nested group shows in the distances, as a largest one beyond the
  // chi-squared range or a variance above its 2 d. Without either, those two cuts are not tried.
  bool has_gaussian_tails() {
    constexpr Index kEnough = 100;
    if (rows_.size() < kEnough || frozen_.count() > 0 || rows_.incomplete.any()) return false;
    const auto d = static_cast<float>(rows_.dimension);
    const float total = rows_.weights.sum();
    const Eigen::ArrayXf r = distances() * (d * total / (distances() * rows_.weights).sum());
    const float variance = ((r - d).square() * rows_.weights).sum() / total;
    const auto usual = static_cast<float>(chi_squared_quantile(d, std::sqrt(2 * std::log(total))));
    return r.maxCoeff() < usual && variance < 2 * d + 2 * std::sqrt(8 * d * (d + 2) / total);
  }

  [[nodiscard]] Eigen::ArrayXf project(const Vector& direction) const {
    return offsets_ * direction.cast<float>();
  }

  [[nodiscard]] Vector offset(Index row) const {
    return offsets_.row(row).transpose().cast<double>();
  }

  // A row goes to the added side where this is positive.
  Eigen::ArrayXf first_cut(Cut cut, Random& random) {
    if (cut == Cut::kTail) {
      Eigen::ArrayXf sorted = distances();
      const Index rank = sorted.size() * 3 / 4;
      std::nth_element(sorted.begin(), sorted.begin() + rank, sorted.end());
      return distances() - sorted[rank];
    }
    if (cut == Cut::kWorstRow) {
      Index worst = 0;
      distances().maxCoeff(&worst);
      const Vector direction = Cholesky(parent_.scale).solve(offset(worst));
      return project(direction / std::max(direction.dot(offset(worst)), 1e-300)) - 0.6F;
    }
    // Power iteration, from a random row.
    Vector axis = offset(random.choose(rows_.weights));
    for (int step = 0; step < 5; ++step) {
      if (is_diagonal(parent_.scale))
        axis = (offsets_.transpose() * (project(axis) * rows_.weights).matrix()).cast<double>();
      else
        axis = parent_.scale.lazyProduct(parent_.scale.lazyProduct(axis).eval()).eval();
      axis.normalize();
    }
    return project(axis);
  }

  Split refine(const Eigen::ArrayXf& side, double baseline) const {
    std::vector<int> labels(rows_.size());
    for (Index i = 0; i < rows_.size(); ++i) labels[i] = side[i] > 0 ? 1 : 0;
    Partition halves(rows_, labels, 2, parent_, frozen_, runner_);
    Split best;
    double last = -std::numeric_limits<double>::infinity();
    constexpr int kSweeps = 12;
    for (int sweep = 1;
         sweep <= kSweeps && halves.parts()[1].count > 0.1 && halves.parts()[0].count > 0.1;
         ++sweep) {
      halves.sweep(prior_);
      const double gain = halves.bound(prior_) - baseline;
      if (gain > best.gain && std::min(halves.parts()[0].count, halves.parts()[1].count) > 0.1)
        best = {gain, halves.parts()[0], halves.parts()[1]};
      // Stop once it pays and has slowed down, or when a quarter of this pace cannot make it pay.
      const double step = gain - std::exchange(last, gain);
      if (gain > 0 ? step < 0.1 * gain : gain + step * (kSweeps - sweep) * 0.25 < 0) break;
    }
    return best;
  }

  const Prior& prior_;
  const Runner& runner_;
  Rows rows_;
  NormalInverseWishart parent_;
  Summary frozen_;
  Eigen::MatrixXf offsets_;  // from the component's mean; zero where missing
  Eigen::ArrayXf distances_;
};

}  // namespace ilk::mixture
