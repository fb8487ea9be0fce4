// Scores rows against every component, a tile of rows across the SIMD lanes at a time.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <mutex>
#include <numbers>
#include <vector>

#include "ilk/core/eigen.hpp"
#include "ilk/core/parallel.hpp"
#include "ilk/mixture/cholesky.hpp"
#include "ilk/mixture/component_lanes.hpp"
#include "ilk/mixture/normal_inverse_wishart.hpp"
#include "ilk/mixture/rows.hpp"

namespace ilk::mixture {

/// Rows in a tile: four accumulators of this size fill half of the SIMD registers.
inline constexpr int kTile = kLanes<float> * (kLanes<float> == 16 ? 4 : 2);
using Tile = Eigen::Array<float, kTile, 1>;

/// log(1 + x) for x >= 0, to single precision, at half the cost of Eigen's. With 1 + x = 2^e m and
/// m near 1, it is e log 2 + 2 atanh((m - 1) / (m + 1)); m - 1 is x itself when e is 0.
EIGEN_ALWAYS_INLINE Tile log1p_tile(const Tile& x) {
  Tile result;
  for (int i = 0; i < kTile; ++i) {
    constexpr std::int32_t kRootHalf = 0x3f3504f3;
    const std::int32_t exponent = (std::bit_cast<std::int32_t>(1 + x[i]) - kRootHalf) >> 23;
    const auto scale = std::bit_cast<float>((127 - exponent) << 23);
    const float less_one = x[i] * scale + (scale - 1);
    const float s = less_one / (2 + less_one);
    const float square = s * s;
    result[i] =
        static_cast<float>(exponent) * std::numbers::ln2_v<float> +
        s * (2 + square * (2.F / 3 + square * (2.F / 5 + square * (2.F / 7 + square * (2.F / 9)))));
  }
  return result;
}

/// One component as a row meets it: its weight and its posterior.
struct Component {
  double weight = 0;
  NormalInverseWishart posterior;
};

class Scorer {
 public:
  /// What score() returns, with its scratch space. One for each thread.
  struct Scores {
    std::vector<Tile> log_joint;  ///< for each component: log weight + log predictive density
    std::vector<Tile> distance;   ///< q = (x - mu)' P^-1 (x - mu), summed over the blocks
    std::vector<Tile> columns, offsets;
    ComponentLanes::Scores single;
  };

  /// The components must outlive the scorer.
  Scorer(const std::vector<Component>& components, const Runner& runner)
      : components_(components),
        d_(components.front().posterior.dimension()),
        diagonal_(is_diagonal(components.front().posterior.scale)),
        packed_(components.size()),
        lanes_(d_, diagonal_) {
    runner.parallel_for(size(), size() * (d_ * d_ * (diagonal_ ? 1 : d_) + 1000),
                        [&](Index k) { packed_[k] = pack(components[k]); });
  }
  Scorer(std::vector<Component>&&, const Runner&) = delete;

  [[nodiscard]] Index size() const { return std::ssize(packed_); }
  [[nodiscard]] bool diagonal() const { return diagonal_; }

  /// Roughly the arithmetic that one row costs.
  [[nodiscard]] Index work() const { return size() * (d_ * (diagonal_ ? 4 : d_ / 2) + 20) / 4; }

  /// Scores up to kTile rows from `first` on. Spare lanes repeat the last row.
  void score(const Rows& rows, Index first, Scores& out) const {
    const Index count = std::min<Index>(kTile, rows.size() - first);
    out.log_joint.resize(packed_.size());
    out.distance.resize(packed_.size());
    const Index incomplete = rows.incomplete.segment(first, count).count();
    if (incomplete < count) score_complete(rows, first, count, out);
    for (Index i = 0; incomplete > 0 && i < kTile; ++i) {
      const Index row = first + std::min(i, count - 1);
      if (!rows.incomplete[row]) continue;
      if (i < count) lanes().score(rows.row(row), out.single);
      for (Index k = 0; k < size(); ++k) {
        out.log_joint[k][i] = packed_[k].log_weight + static_cast<float>(out.single.log_density[k]);
        out.distance[k][i] = static_cast<float>(std::min(out.single.distance[k], 1e37));
      }
    }
  }

  /// For a diagonal component, the q of kTile columns from `first` on; zero if missing or past d.
  [[nodiscard]] Tile column_distances(Index k, const float* row, Index first) const {
    Tile q = Tile::Zero();
    const float* mean = packed_[k].mean.data();
    const float* whitener = packed_[k].whitener.data();
    for (Index j = first; j < std::min(d_, first + kTile); ++j) {
      const float z = (row[j] - mean[j]) * whitener[j];
      q[j - first] = std::isnan(z) ? 0 : z * z;
    }
    return q;
  }

 private:
  static constexpr int kOutputs = 4;

  struct Packed {
    Eigen::ArrayXf mean;
    Eigen::ArrayXf whitener;  // L^-1, kOutputs rows at a time, column by column
    float log_weight = 0, constant = 0, exponent = 0, shrink = 0;
  };

  // Built by the first thread that meets a missing cell.
  const ComponentLanes& lanes() const {
    std::call_once(lanes_built_, [&] {
      for (Index k = 0; k < size(); ++k) lanes_.set(k, components_[k].posterior);
    });
    return lanes_;
  }

  [[nodiscard]] Packed pack(const Component& component) const {
    const NormalInverseWishart& posterior = component.posterior;
    const Cholesky factor(posterior.scale);
    const Matrix whitener = factor.whitener();
    Packed packed;
    packed.mean = posterior.mean.cast<float>();
    packed.log_weight = static_cast<float>(std::log(component.weight));
    packed.constant =
        static_cast<float>(std::log(component.weight) - factor.log_determinant() / 2 +
                           static_cast<double>(posterior.blocks()) *
                               posterior.log_predictive_constant(posterior.block_size()));
    packed.exponent = static_cast<float>((posterior.dof + 1) / 2);
    packed.shrink = static_cast<float>(posterior.kappa / (posterior.kappa + 1));
    if (diagonal_) {
      packed.whitener = whitener.col(0).cast<float>();
      return packed;
    }
    const Index padded = round_up(d_, kOutputs);
    packed.whitener.resize(padded * (padded + kOutputs) / 2);
    float* next = packed.whitener.data();
    for (Index top = 0; top < d_; top += kOutputs)
      for (Index j = 0; j < std::min(d_, top + kOutputs); ++j)
        for (Index i = top; i < top + kOutputs; ++i)
          *next++ = i < d_ ? static_cast<float>(whitener(i, j)) : 0;
    return packed;
  }

  void score_complete(const Rows& rows, Index first, Index count, Scores& out) const {
    out.columns.resize(d_);
    out.offsets.resize(d_);
    for (Index i = 0; i < kTile; ++i) {
      const Index at = first + std::min(i, count - 1);
      const float* row = rows.row(at);
      if (rows.incomplete[at])
        for (Index j = 0; j < d_; ++j) out.columns[j][i] = 0;
      else
        for (Index j = 0; j < d_; ++j) out.columns[j][i] = row[j];
    }
    for (Index k = 0; k < size(); ++k) {
      const Packed& component = packed_[k];
      if (diagonal_) {
        score_diagonal(component, out.columns.data(), out.distance[k], out.log_joint[k]);
        continue;
      }
      out.distance[k] = distance(component, out.columns.data(), out.offsets.data()).min(kLargest);
      out.log_joint[k] =
          component.constant - component.exponent * log1p_tile(out.distance[k] * component.shrink);
    }
  }

  // |L^-1 (x - mu)|^2. The mean comes off first, or a tight, far component would lose its digits.
  EIGEN_ALWAYS_INLINE Tile distance(const Packed& component, const Tile* __restrict columns,
                                    Tile* __restrict offsets) const {
    const float* entry = component.whitener.data();
    Tile sum = Tile::Zero();
    for (Index top = 0; top < d_; top += kOutputs) {
      const Index width = std::min(d_, top + kOutputs);
      for (Index j = top; j < width; ++j) offsets[j] = columns[j] - component.mean[j];
      Tile y0 = Tile::Zero(), y1 = Tile::Zero(), y2 = Tile::Zero(), y3 = Tile::Zero();
      for (Index j = 0; j < width; ++j, entry += kOutputs) {
        const Tile& offset = offsets[j];
        y0 += entry[0] * offset;
        y1 += entry[1] * offset;
        y2 += entry[2] * offset;
        y3 += entry[3] * offset;
      }
      sum += y0 * y0;
      sum += y1 * y1;
      sum += y2 * y2;
      sum += y3 * y3;
    }
    return sum;
  }

  // One log serves a run of columns, whose factors 1 + z are multiplied as e <- e + z + e z.
  // A run that overflows is done again, a column at a time.
  void score_diagonal(const Packed& component, const Tile* columns, Tile& distance,
                      Tile& log_joint) const {
    constexpr Index kRun = 16;
    const auto column_distance = [&](Index j) -> Tile {
      return ((columns[j] - component.mean[j]) * component.whitener[j]).square();
    };
    Tile sum = Tile::Zero();
    Tile total = Tile::Zero();
    for (Index first = 0; first < d_; first += kRun) {
      const Index last = std::min(d_, first + kRun);
      Tile excess = Tile::Zero();
      for (Index j = first; j < last; ++j) {
        const Tile q = column_distance(j);
        total += q;
        excess += (q * component.shrink) * (excess + 1);
      }
      if (excess.sum() < kLargest)
        sum += log1p_tile(excess);
      else
        for (Index j = first; j < last; ++j)
          sum += log1p_tile(column_distance(j).min(kLargest) * component.shrink);
    }
    distance = total.min(kLargest);
    log_joint = component.constant - component.exponent * sum;
  }

  static constexpr float kLargest = 1e37F;

  const std::vector<Component>& components_;
  Index d_;
  bool diagonal_;
  std::vector<Packed> packed_;
  mutable std::once_flag lanes_built_;
  mutable ComponentLanes lanes_;
};

/// Each row's q under one posterior.
inline Eigen::ArrayXf distances_from(const NormalInverseWishart& posterior, const Rows& rows,
                                     const Runner& runner) {
  const std::vector<Component> alone = {{1, posterior}};
  const Scorer scorer(alone, runner);
  Scorer::Scores scores;
  Eigen::ArrayXf distances(round_up(rows.size(), kTile));
  for (Index first = 0; first < rows.size(); first += kTile) {
    scorer.score(rows, first, scores);
    distances.segment<kTile>(first) = scores.distance[0];
  }
  return distances.head(rows.size());
}

/// Entry (a, b) is the log joint of component a at the mean of component b.
inline Eigen::MatrixXf score_means(const std::vector<Component>& components, const Runner& runner) {
  const Index count = std::ssize(components);
  const Index d = components[0].posterior.dimension();
  Rows means(count, d);
  means.incomplete.setConstant(false);
  for (Index k = 0; k < count; ++k)
    means.cells.row(k).head(d) = components[k].posterior.mean.cast<float>();
  const Scorer scorer(components, runner);
  Eigen::MatrixXf result(count, count);
  runner.parallel_blocks(count, kTile, scorer.work(), [&](Index first, Index last) {
    Scorer::Scores scores;
    scorer.score(means, first, scores);
    for (Index k = 0; k < count; ++k)
      result.row(k).segment(first, last - first) = scores.log_joint[k].head(last - first);
  });
  return result;
}

}  // namespace ilk::mixture
