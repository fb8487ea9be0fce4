// All that is kept of rows once they have been let go. Summaries of disjoint rows add up.
#pragma once

#include <utility>
#include <vector>

#include "ilk/core/eigen.hpp"
#include "ilk/mixture/moments.hpp"

namespace ilk::mixture {

struct Summary {
  std::vector<Moments> parts;
  /// The entropy that merging two components would take from the assignment:
  /// the sum over rows of w [(a + b) log(a + b) - a log a - b log b], for their shares a and b.
  Matrix overlap;
  /// For each component, the sums of w, w r and w r^2 over some of its rows, where r is a row's
  /// squared Mahalanobis distance. They tell a bell from a flat tile.
  Matrix radial;

  Summary() = default;

  /// Components about which nothing more is known.
  explicit Summary(std::vector<Moments> moments)
      : parts(std::move(moments)),
        overlap(Matrix::Zero(size(), size())),
        radial(Matrix::Zero(size(), 3)) {}

  [[nodiscard]] Index size() const { return std::ssize(parts); }

  [[nodiscard]] double count() const {
    double sum = 0;
    for (const Moments& part : parts) sum += part.count;
    return sum;
  }

  /// Appends empty components until there are `count`.
  void pad(Index count, Index dimension, bool diagonal) {
    if (count == size()) return;
    parts.resize(count, Moments(dimension, diagonal));
    overlap.conservativeResizeLike(Matrix::Zero(count, count));
    radial.conservativeResizeLike(Matrix::Zero(count, 3));
  }

  Summary& operator+=(const Summary& other) {
    for (Index k = 0; k < size(); ++k) parts[k] += other.parts[k];
    overlap += other.overlap;
    radial += other.radial;
    return *this;
  }

  /// Adds each component k into component target[k] of a summary of `count`; -1 drops it.
  [[nodiscard]] Summary regrouped(const std::vector<int>& target, Index count) const {
    Summary result;
    result.pad(count, parts[0].mean.size(), is_diagonal(parts[0].scatter));
    for (Index a = 0; a < size(); ++a) {
      if (target[a] < 0) continue;
      result.parts[target[a]] += parts[a];
      result.radial.row(target[a]) += radial.row(a);
      for (Index b = 0; b < size(); ++b)
        if (target[b] >= 0 && target[b] != target[a])
          result.overlap(target[b], target[a]) += overlap(b, a);
    }
    return result;
  }
};

}  // namespace ilk::mixture
