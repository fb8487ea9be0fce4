// Takes many points up a kernel density at once, sparing the steps that they would share.
#pragma once

#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "ilk/core/parallel.hpp"
#include "ilk/mixture/mean_shift/density.hpp"

namespace ilk::mixture {

class Climb {
 public:
  Climb(const WeightedPoints& cells, const Smoothing& smoothing)
      : density_(cells, smoothing), smoothing_(smoothing), dimension_(cells.points.cols()) {}

  /// The summit that each climber reaches. All step together. Those that meet in a small cell go on
  /// as one, and one that comes within half a bandwidth of an earlier call's summit ends there.
  Labels ascend(WeightedPoints climbers, const Runner& runner) {
    constexpr int kMostSteps = 500;
    std::optional<KdTree> known;
    if (!heights_.empty()) known.emplace(summits(), Vector::Ones(std::ssize(heights_)));
    const double near = std::pow(smoothing_.bandwidth / 2, 2);
    // A climber's number, or -1 - the number of its summit.
    Labels where = count_from_zero(climbers.size());
    for (int step = 1; climbers.size() > 0; ++step) {
      Labels next = Labels::Zero(climbers.size());
      Vector heights(climbers.size());  // negative while still moving
      runner.parallel_blocks(climbers.size(), 16, 1000 * dimension_, [&](Index first, Index last) {
        KdTree::Mass mass;
        for (Index i = first; i < last; ++i) {
          const bool rests =
              density_.shift(climbers.points.row(i).transpose(), mass) || step == kMostSteps;
          heights[i] = rests ? mass.weight : -1;
          if (!known) continue;
          if (const auto [summit, gap] = known->nearest(&climbers.points(i, 0), near); gap < near)
            next[i] = -1 - static_cast<int>(summit);
        }
      });
      std::vector<Index> moving;
      for (Index i = 0; i < climbers.size(); ++i) {
        if (next[i] < 0) continue;
        if (heights[i] < 0) {
          moving.push_back(i);
          continue;
        }
        next[i] = -1 - static_cast<int>(heights_.size());
        places_.insert(places_.end(), climbers.points.row(i).begin(), climbers.points.row(i).end());
        heights_.push_back(heights[i]);
      }
      Folded joined = fold_on_grid(climbers.subset(moving), smoothing_.cell_diagonal() / 2, runner);
      climbers = std::move(joined.cells);
      next(moving) = joined.cell_of;
      for (int& place : where) place = place < 0 ? place : next[place];
    }
    return -1 - where.array();
  }

  [[nodiscard]] RowMatrix<double> summits() const {
    return RowMatrix<double>::Map(places_.data(), std::ssize(heights_), dimension_);
  }
  [[nodiscard]] const std::vector<double>& heights() const { return heights_; }

 private:
  KernelDensity density_;
  Smoothing smoothing_;
  Index dimension_;
  std::vector<double> places_, heights_;
};

}  // namespace ilk::mixture
