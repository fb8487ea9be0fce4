// The modes of a kernel density estimate, found by moving each point to the mean round it.
#pragma once

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "ilk/core/kd_tree.hpp"
#include "ilk/core/parallel.hpp"
#include "ilk/mixture/mean_shift/climb.hpp"

namespace ilk::mixture {

struct Modes {
  RowMatrix<double> centres;
  Vector sizes;    ///< the weight of each one's basin, heaviest first
  Labels mode_of;  ///< for each seed
};

/// The places that some seed has gone to, numbered by the weight that they drew.
inline Modes by_size(const RowMatrix<double>& places, const Labels& place_of,
                     const Vector& weights) {
  Vector sizes = Vector::Zero(places.rows());
  for (Index i = 0; i < weights.size(); ++i) sizes[place_of[i]] += weights[i];
  std::vector<Index> kept;
  for (Index k = 0; k < sizes.size(); ++k)
    if (sizes[k] > 0) kept.push_back(k);
  std::ranges::stable_sort(kept, [&](Index a, Index b) {
    if (sizes[a] != sizes[b]) return sizes[a] > sizes[b];
    return std::ranges::lexicographical_compare(places.row(a), places.row(b));
  });
  Labels number = Labels::Zero(sizes.size());
  number(kept) = count_from_zero(std::ssize(kept));
  return {places(kept, Eigen::all), sizes(kept), number(place_of)};
}

/// The seeds climb the density of the cells. From the highest summit down, each one within a
/// bandwidth of a mode belongs to that mode, and any other is a new mode.
inline Modes find_modes(const WeightedPoints& seeds, const WeightedPoints& cells,
                        const Smoothing& smoothing, const Runner& runner) {
  Climb climb(cells, smoothing);
  // In three or more columns climbers seldom meet, so scouts go ahead to find the main summits.
  if (seeds.points.cols() >= 3 && seeds.size() > 500) {
    std::vector<Index> scouts;
    for (Index i = 0; i < seeds.size(); i += 16) scouts.push_back(i);
    climb.ascend(seeds.subset(scouts), runner);
  }
  const Labels summit_of = climb.ascend(seeds, runner);
  const RowMatrix<double> summits = climb.summits();
  const Index count = summits.rows();
  std::vector<Index> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](Index s) { return climb.heights()[s]; });
  const KdTree tree(summits, Vector::Ones(count));
  Labels owner = Labels::Constant(count, -1);
  for (const Index s : order) {
    if (owner[s] >= 0) continue;
    runner.poll();
    tree.for_each_within(&summits(s, 0), smoothing.bandwidth * smoothing.bandwidth,
                         [&](Index near) {
                           if (owner[near] < 0) owner[near] = static_cast<int>(s);
                         });
  }
  return by_size(summits, owner(summit_of), seeds.weights);
}

}  // namespace ilk::mixture
