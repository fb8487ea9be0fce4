// A kernel density estimate over weighted points, and one step of the climb up it.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "ilk/core/kd_tree.hpp"
#include "ilk/mixture/mean_shift/grid_cells.hpp"

namespace ilk::mixture {

/// The bandwidth is the flat kernel's radius, or the Gaussian kernel's standard deviation.
enum class Kernel : std::uint8_t { kFlat, kGaussian };

struct Smoothing {
  Kernel kernel = Kernel::kFlat;
  double bandwidth = 1;

  /// The diagonal of the grid cells that stand for the data.
  [[nodiscard]] double cell_diagonal() const {
    return bandwidth * (kernel == Kernel::kFlat ? 0.2 : 0.5);
  }

  void validate() const {
    require(bandwidth > 1e-150 && bandwidth < 1e152,
            "bandwidth must be positive, from 1e-150 to 1e152, but is ", bandwidth);
  }
};

class KernelDensity {
 public:
  KernelDensity(const WeightedPoints& cells, const Smoothing& smoothing)
      : tree_(cells.points, cells.weights),
        kernel_(smoothing.kernel),
        square_(smoothing.bandwidth * smoothing.bandwidth) {}

  [[nodiscard]] const KdTree& tree() const { return tree_; }

  /// The kernel-weighted mass round x. A Gaussian is cut off where it falls under e^-9.
  void measure(const double* x, KdTree::Mass& mass) const {
    if (kernel_ == Kernel::kFlat) return tree_.mass_within(x, square_, mass);
    tree_.kernel_mass(x, 18 * square_, mass, [&](const KdTree::Leaf& squares) -> KdTree::Leaf {
      return (squares * (-0.5 / square_))
          .max(-80.0)
          .cast<float>()
          .eval()
          .exp()
          .eval()
          .cast<double>();
    });
  }

  /// Moves x to the kernel-weighted mean round it, and returns whether it has come to rest, having
  /// moved under a thousandth of the bandwidth. `mass.weight` is then the density before the move.
  bool shift(Eigen::Ref<Vector> x, KdTree::Mass& mass) const {
    measure(x.data(), mass);
    if (!(mass.weight > 0)) return true;
    mass.sum /= mass.weight;
    const bool rests = (mass.sum - x).squaredNorm() < 1e-6 * square_;
    x = mass.sum;
    return rests;
  }

 private:
  KdTree tree_;
  Kernel kernel_;
  double square_;
};

/// In three or more columns a grid leaves many cells under one kernel. This keeps some of
/// them, drawn at random and weighted up, and every cell of a sparse region.
inline WeightedPoints thin_crowds(const WeightedPoints& cells, const Smoothing& smoothing,
                                  const Runner& runner) {
  // The more columns, the farther a step goes beside its sampling error.
  const double under_kernel = std::max(2048 / static_cast<double>(cells.points.cols()), 32.0);
  if (cells.points.cols() < 3 || cells.size() < 16384) return cells;
  const Random random(0);
  const auto stride = static_cast<Index>(std::sqrt(static_cast<double>(cells.size())) / 6);
  std::vector<Index> chosen;
  for (Index i = 0; i + stride <= cells.size(); i += stride)
    chosen.push_back(i + random.keyed(-1 - i).below(stride));
  const KernelDensity pilot(cells.subset(chosen), smoothing);
  const double doubt = 2 * cells.weights.mean();
  Vector chances(cells.size());
  runner.parallel_blocks(
      cells.size(), 64, 1000 * cells.points.cols(), [&](Index first, Index last) {
        KdTree::Mass mass;
        for (Index i = first; i < last; ++i) {
          pilot.measure(&cells.points(i, 0), mass);
          const double crowd =
              (mass.weight - cells.weights[i] - doubt) * static_cast<double>(stride);
          chances[i] = cells.weights[i] / std::max(crowd / under_kernel, cells.weights[i]);
        }
      });
  chosen.clear();
  for (Index i = 0; i < cells.size(); ++i)
    if (random.keyed(i).uniform() < chances[i]) chosen.push_back(i);
  WeightedPoints kept = cells.subset(chosen);
  kept.weights.array() /= chances(chosen).array();
  return kept;
}

}  // namespace ilk::mixture
