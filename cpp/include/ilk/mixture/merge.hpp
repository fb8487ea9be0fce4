// The search's merge move, judged in closed form from the components' sums.
#pragma once

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>
#include <vector>

#include "ilk/mixture/partition.hpp"
#include "ilk/mixture/split.hpp"

namespace ilk::mixture {

struct Merge {
  int first = 0;
  int second = 0;
  double gain = 0;
  double overlap = 0;
};

namespace detail {

// Each component is paired with the few others that best explain its mean.
inline std::vector<Merge> neighbours(const Partition& partition, const Prior& prior,
                                     bool idle_too) {
  constexpr Index kNeighbours = 4;
  const Index count = partition.size();
  const Eigen::MatrixXf scores =
      score_means(prior.components(partition.parts()), partition.runner());
  std::vector<std::pair<int, int>> pairs;
  std::vector<int> order(count);
  const Index wanted = std::min<Index>(count, kNeighbours + 1);
  for (int k = 0; k < count; ++k) {
    std::iota(order.begin(), order.end(), 0);
    std::ranges::partial_sort(order, order.begin() + wanted, std::greater{},
                              [&](int other) { return std::pair(scores(other, k), other); });
    for (const int other : std::span(order.data(), wanted))
      if (other != k &&
          (idle_too || !partition.members(k).empty() || !partition.members(other).empty()))
        pairs.emplace_back(std::min(k, other), std::max(k, other));
  }
  std::ranges::sort(pairs);
  pairs.erase(std::ranges::unique(pairs).begin(), pairs.end());
  std::vector<Merge> merges;
  merges.reserve(pairs.size());
  for (const auto& [first, second] : pairs) merges.push_back({first, second});
  return merges;
}

// The sums hold missing cells as each component expects them, which flatters the two. This is the
// gain over `apart`, their terms of the bound, with those cells expected anew until it is decided.
inline double refitted_gain(const Partition& partition, const Merge& merge, double apart,
                            const Prior& prior) {
  std::vector<Member> members;
  for (const int k : {merge.first, merge.second})
    members.insert(members.end(), partition.members(k).begin(), partition.members(k).end());
  const Moments frozen =
      partition.frozen().parts[merge.first] + partition.frozen().parts[merge.second];
  Accumulated merged{partition.parts()[merge.first] + partition.parts()[merge.second]};
  constexpr int kSteps = 10;
  double gain = -std::numeric_limits<double>::infinity();
  for (int step = 1; step <= kSteps; ++step) {
    merged = accumulate(partition.rows(), members, prior.posterior(merged.moments));
    merged.moments += frozen;
    const double last =
        std::exchange(gain, prior.log_evidence(merged.moments) + merged.entropy - apart);
    if (gain > 0 || gain + (gain - last) * (kSteps - step) < 0) break;
  }
  return gain;
}

}  // namespace detail

/// The likely merges, each with the change in the bound that it would make, best first.
/// Two components without live rows have not changed, and are paired only if `idle_too`.
inline std::vector<Merge> rank_merges(const Partition& partition, const Prior& prior,
                                      bool idle_too = false) {
  if (partition.size() < 2) return {};
  std::vector<Merge> merges = detail::neighbours(partition, prior, idle_too);
  const Vector evidence = prior.log_evidence(partition.parts(), partition.runner());
  const Matrix overlap = partition.overlap();
  const bool incomplete = partition.rows().incomplete.any();
  const Index work = std::ssize(merges) * prior.work() * (incomplete ? 100 : 1);
  partition.runner().parallel_for(std::ssize(merges), work, [&](Index i) {
    auto& [a, b, gain, shared] = merges[i];
    shared = overlap(a, b);
    const double apart = evidence[a] + evidence[b] + shared;
    gain = prior.log_evidence(partition.parts()[a] + partition.parts()[b]) - apart;
    if (!incomplete || gain > 0) return;
    // Refitting seldom gains a third of a nat for each missing cell, so most pairs need not be
    // tried.
    double missing = 0;
    for (const int k : {a, b})
      for (const auto& [row, weight] : partition.members(k))
        if (partition.rows().incomplete[row])
          missing +=
              weight * static_cast<float>(partition.rows().values(row).array().isNaN().count());
    if (gain + 0.3 * missing > 0)
      gain = std::max(
          gain, detail::refitted_gain(
                    partition, merges[i],
                    apart + partition.missing_entropy(a) + partition.missing_entropy(b), prior));
  });
  std::ranges::stable_sort(merges, std::greater{}, &Merge::gain);
  return merges;
}

}  // namespace ilk::mixture
