// A bandwidth for mean shift: the one whose prominent modes say the most about the data. Rules from
// the overall spread assume one bell, and so blur a table of many clusters into a few.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "ilk/core/parallel.hpp"
#include "ilk/mixture/mean_shift/prominence.hpp"

namespace ilk::mixture {

/// The bandwidth at which a kernel smooths as much as a flat one. A ball's deviation along an axis
/// is its radius over sqrt(d + 2), but in many columns the radius mostly spans the noise.
inline double bandwidth_for(Kernel kernel, double radius, Index dimension) {
  return kernel == Kernel::kFlat
             ? radius
             : radius / std::min(std::sqrt(static_cast<double>(dimension) + 2), 2.7);
}

namespace detail {

// The distances from some of the points to their nearest neighbours, in order.
inline std::vector<double> spacings(const RowMatrix<double>& points) {
  std::vector<double> nearest;
  for (Index i = 0; i < points.rows(); i += ceil_div(points.rows(), 101)) {
    Eigen::ArrayXd squares = (points.rowwise() - points.row(i)).rowwise().squaredNorm();
    squares[i] = HUGE_VAL;
    nearest.push_back(std::sqrt(squares.minCoeff()));
  }
  std::ranges::sort(nearest);
  return nearest;
}

struct Trial {
  double radius;
  double score;  // the entropy of the prominent basins, less a charge for the weight outside them
  double covered;
  Index modes;
};

inline Trial try_radius(const WeightedPoints& sample, const Scale& scale, const Runner& runner) {
  const Smoothing flat{Kernel::kFlat, scale.radius};
  const WeightedPoints cells = fold_on_grid(sample, 2 * flat.cell_diagonal(), runner).cells;
  const Modes modes = find_modes(cells, cells, flat, runner);
  const std::vector<bool> prominent = prominent_modes(cells, modes, scale, runner);
  const Vector shares = modes.sizes / modes.sizes.sum();
  Trial trial{scale.radius, 0, 0, 0};
  double entropy = 0;
  for (Index k = 0; k < shares.size(); ++k) {
    if (!prominent[k]) continue;
    entropy -= shares[k] * std::log(shares[k] + 1e-300);
    trial.covered += shares[k];
    ++trial.modes;
  }
  // Among very many modes some stand out by chance, but those cover little.
  const double least_cover = clumps_by_chance(sample.points.cols()) ? 0.6 : 0.3;
  trial.score =
      trial.covered < least_cover ? -1 : trial.covered * entropy - (1 - trial.covered) / 2;
  return trial;
}

}  // namespace detail

/// `sample` holds distinct points, a few thousand being enough.
inline Scale choose_scale(WeightedPoints sample, const Runner& runner) {
  if (sample.size() == 1) return {};
  const std::vector<double> spacings = detail::spacings(sample.points);
  const double spacing = spacings[spacings.size() / 2];
  require(spacing > 1e-149, "the rows are under 1e-149 apart; rescale them");
  Vector weights = sample.weights;
  std::sort(weights.begin(), weights.end());
  const double usual_weight = weights[(weights.size() - 1) / 2];
  const Rounding rounding = find_rounding(sample);
  const double step = rounding.steps.maxCoeff();

  // A few rows that keep coming back are the clusters themselves, unless they are rounded.
  Scale apart{spacings[0] / 3, usual_weight};
  const bool few_and_tied = step == 0 && sample.size() <= 30 && usual_weight >= 3;
  if (few_and_tied && usual_weight >= static_cast<double>(sample.size())) return apart;

  // Where all is rounded, ties are separate rows. Otherwise they are copies, which say no more than
  // one row. In neither case may one heavy point pass for a cluster.
  const bool gridded = rounding.steps.minCoeff() > 0 && spacing < 1.01 * step;
  const double row_weight = gridded ? std::min(weights[0], 1.0) : usual_weight;
  sample.weights = sample.weights.cwiseMin((gridded ? 4 : 2) * usual_weight);
  Scale scale{std::max(spacing, 1.02 * step), row_weight, rounding};
  std::vector<detail::Trial> trials;
  do {
    trials.push_back(detail::try_radius(sample, scale, runner));
    scale.radius *= trials.back().covered < 0.5 ? 1.3 : 1.13;
  } while (trials.back().modes > 1 || trials.back().covered < 0.98);

  const auto best = std::ranges::max_element(trials, {}, &detail::Trial::score);
  if (best->modes == 1) return few_and_tied ? apart : scale;
  // The middle of the range round the best that does as well.
  const auto worse = [&](const detail::Trial& trial) {
    return trial.modes == 1 || trial.score < best->score - 0.03;
  };
  const auto last = std::find_if(best, trials.end(), worse) - 1;
  const auto first = std::find_if(std::make_reverse_iterator(best), trials.rend(), worse).base();
  scale.radius = std::min(std::sqrt(first->radius * last->radius), 3 * first->radius);
  return scale;
}

}  // namespace ilk::mixture
