// k-means, for starting other methods: greedy k-means++ seeds, then Lloyd's steps.
#pragma once

#include <cmath>
#include <limits>
#include <utility>

#include "ilk/core/parallel.hpp"
#include "ilk/core/random.hpp"

namespace ilk {

struct KMeans {
  Matrix centres;  ///< one in each row
  Labels labels;
  double inertia = std::numeric_limits<double>::infinity();
};

namespace detail {

template <class Centre>
void squared_distances(const Matrix& points, const Centre& centre, Eigen::ArrayXd& squares) {
  squares = (points.col(0).array() - centre[0]).square();
  for (Index j = 1; j < points.cols(); ++j) squares += (points.col(j).array() - centre[j]).square();
}

inline Matrix k_means_seeds(const Matrix& points, Index count, Random& random) {
  const int trials = 2 + static_cast<int>(std::log(static_cast<double>(count)));
  Matrix centres(count, points.cols());
  centres.row(0) = points.row(random.below(points.rows()));
  Eigen::ArrayXd nearest, trial, best;
  squared_distances(points, centres.row(0), nearest);
  for (Index k = 1; k < count; ++k) {
    double least = 0;
    for (int t = 0; t < trials; ++t) {
      const Index chosen = random.choose(nearest);
      squared_distances(points, points.row(chosen), trial);
      trial = trial.min(nearest);
      const double total = trial.sum();
      if (t > 0 && total >= least) continue;
      least = total;
      best.swap(trial);
      centres.row(k) = points.row(chosen);
    }
    nearest.swap(best);
  }
  return centres;
}

}  // namespace detail

/// Gives each point its nearest centre, and returns whether any label changed.
inline bool assign_nearest(const Matrix& points, KMeans& fit) {
  Eigen::ArrayXd squares, nearest;
  Labels labels = Labels::Zero(points.rows());
  detail::squared_distances(points, fit.centres.row(0), nearest);
  for (int k = 1; k < fit.centres.rows(); ++k) {
    detail::squared_distances(points, fit.centres.row(k), squares);
    for (Index i = 0; i < labels.size(); ++i) labels[i] = squares[i] < nearest[i] ? k : labels[i];
    nearest = nearest.min(squares);
  }
  fit.inertia = nearest.sum();
  fit.labels.swap(labels);
  return labels.size() != fit.labels.size() || labels != fit.labels;
}

/// The best of some starts. A centre is left without points only if too few are distinct.
inline KMeans k_means(const Matrix& points, Index count, int starts, int steps, Random random,
                      const Runner& runner) {
  KMeans best;
  Vector sizes;
  for (int start = 0; start < starts; ++start) {
    KMeans fit{detail::k_means_seeds(points, count, random), {}};
    for (int step = 0; assign_nearest(points, fit) && step < steps; ++step) {
      runner.poll();
      // A trace of the old centre keeps an empty one in place.
      sizes.setConstant(count, 1e-30);
      fit.centres *= 1e-30;
      for (Index i = 0; i < points.rows(); ++i) {
        sizes[fit.labels[i]] += 1;
        fit.centres.row(fit.labels[i]) += points.row(i);
      }
      fit.centres.array().colwise() /= sizes.array();
    }
    if (start == 0 || fit.inertia < best.inertia) best = std::move(fit);
  }
  return best;
}

}  // namespace ilk
