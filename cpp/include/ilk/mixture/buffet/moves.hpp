// Moves between the sampler's modes. Gibbs steps change one bit, so by themselves they keep
// features that are sums, differences or parts of the true ones. Each move here rewrites whole
// columns.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <tuple>
#include <utility>
#include <vector>

#include "ilk/mixture/buffet/chain.hpp"
#include "ilk/mixture/buffet/encoder.hpp"

namespace ilk::mixture::buffet {

using Columns = std::vector<Column>;

/// Candidates for a new feature: the rows on one side of a cut through the residuals. A cut along
/// their main axis finds a common feature, and one along the worst residual a rare feature.
inline Columns residual_cuts(const Chain& chain, Random& random, const Runner& runner) {
  constexpr Index kUsualRows = 4096;
  constexpr Index kWorstRows = 512;
  // The rows are in random order. The first show what is common, and the worst others what is rare.
  const Index n = chain.rows().rows();
  Eigen::RowVectorXd residual;
  const auto residual_of = [&](Index i) -> const Eigen::RowVectorXd& {
    if (i % 1024 == 0) runner.poll();
    residual = chain.rows().row(i);
    for (Index k = 0; k < chain.size(); ++k)
      residual -= static_cast<double>(chain.columns()[k][i]) * chain.loadings().row(k);
    return residual;
  };
  Vector squares(n);
  for (Index i = 0; i < n; ++i) squares[i] = residual_of(i).squaredNorm();
  Labels order = count_from_zero(n);
  const Index usual = std::min(n, kUsualRows);
  const Index count = std::min(n, kUsualRows + kWorstRows);
  std::partial_sort(order.begin() + usual, order.begin() + count, order.end(), [&](int a, int b) {
    return std::pair(squares[a], a) > std::pair(squares[b], b);
  });
  RowMatrix<double> residuals(count, chain.rows().cols());
  for (Index i = 0; i < count; ++i) residuals.row(i) = residual_of(order[i]);

  const auto cut = [&](Vector axis, double threshold) -> Column {
    for (int pass = 0; pass < 3; ++pass) {
      const Vector chosen = ((residuals * axis).array() > threshold).cast<double>();
      axis = residuals.transpose() * chosen / std::max(chosen.sum(), 1.0);
      threshold = axis.squaredNorm() / 2;
    }
    Vector along = chain.rows() * axis;
    for (Index k = 0; k < chain.size(); ++k)
      along -= chain.loadings().row(k).dot(axis) * chain.columns()[k].cast<double>();
    return (along.array() > threshold).cast<std::uint8_t>();
  };
  Vector main = residuals.row(random.below(usual));
  for (int pass = 0; pass < 8; ++pass) {
    runner.poll();
    main = (residuals.topRows(usual).transpose() * (residuals.topRows(usual) * main)).normalized();
  }
  Index worst = 0;
  const double square = squares.maxCoeff(&worst);
  return {cut(main, 0), cut(residual_of(worst), square / 2)};
}

/// The best few pairs (j, k) for which j xor k may replace j. If k's rows all have j, or all lack
/// it, the new column explains as much as the old, and the prior may prefer it.
inline std::vector<std::pair<Index, Index>> recombinations(const Chain& chain) {
  const Matrix& shared = chain.shared();
  std::vector<std::tuple<double, Index, Index>> ranked;
  for (Index j = 0; j < chain.size(); ++j) {
    const double harm =
        std::min(chain.loadings().row(j).squaredNorm() / (2 * chain.hyper().noise), 8.0);
    const double prior = chain.log_prior_of(shared(j, j));
    for (Index k = 0; k < chain.size(); ++k) {
      const double exceptions = std::min(shared(j, k), shared(k, k) - shared(j, k));
      const double gain = chain.log_prior_of(shared(j, j) + shared(k, k) - 2 * shared(j, k)) -
                          prior - harm * exceptions;
      if (j != k && gain > 3) ranked.emplace_back(gain, j, k);
    }
  }
  std::ranges::sort(ranked, std::greater{});
  std::vector<std::pair<Index, Index>> best;
  for (const auto& [gain, j, k] : ranked)
    if (best.size() < 3) best.emplace_back(j, k);
  return best;
}

/// Ways to do without a feature.
class Removals {
 public:
  explicit Removals(const Chain& chain) : chain_(chain) {
    Matrix gram = chain.loadings() * chain.loadings().transpose() / chain.hyper().noise;
    gram.diagonal() = gram.diagonal().array() * (1 + 1e-13) + 0.01;
    inverse_gram_ = gram.llt().solve(Matrix::Identity(chain.size(), chain.size()));
  }

  /// The few features whose loadings are nearest to zero, best first.
  [[nodiscard]] std::vector<Index> faint() const {
    return cheapest(1, [&](Index k) { return cost_of_zero(Vector::Unit(chain_.size(), k)); });
  }

  /// The rarest few, if they are rare. Such a feature may only make up for its rows' wrong bits.
  [[nodiscard]] std::vector<Index> rare() const {
    const Vector shares = chain_.shares();
    return least(0.03, [&](Index k) { return shares[k]; });
  }

  /// The few whose loadings are nearest to a blend of the others'.
  [[nodiscard]] std::vector<Index> redundant(double ratio) const {
    return cheapest(ratio, [&](Index k) { return cost_of_zero(blend(k)); });
  }

  /// For a loading that is a sum or difference of others: its column is added to theirs.
  [[nodiscard]] Columns dissolved(Index k) const {
    const Index count = chain_.size();
    const Vector steps = blend(k).array().round();
    Columns columns = dropped(k);
    for (Index j = 0; j < count; ++j)
      if (j != k && steps[j] != 0)
        columns[j < k ? j : j - 1] =
            nearest_column(Vector::Unit(count, j) - steps[j] * Vector::Unit(count, k));
    return columns;
  }

  /// Its rows choose afresh from the other features.
  [[nodiscard]] Columns rechosen(Index k) const {
    std::vector<Index> others;
    std::vector<Index> orphans;
    for (Index j = 0; j < chain_.size(); ++j)
      if (j != k) others.push_back(j);
    for (Index i = 0; i < chain_.rows().rows(); ++i)
      if (chain_.columns()[k][i] != 0) orphans.push_back(i);
    const Encoder encoder(chain_.loadings()(others, Eigen::all), chain_.shares()(others),
                          chain_.hyper().noise);
    const Matrix bits = encoder.encode(chain_.rows()(orphans, Eigen::all));
    Columns columns = dropped(k);
    for (Index j = 0; j < bits.rows(); ++j) columns[j](orphans) = bits.row(j).cast<std::uint8_t>();
    return columns;
  }

 private:
  template <class Score>
  [[nodiscard]] std::vector<Index> least(double limit, const Score& score) const {
    std::vector<std::pair<double, Index>> ranked;
    for (Index k = 0; k < chain_.size(); ++k)
      if (const double value = score(k); value < limit) ranked.emplace_back(value, k);
    std::ranges::sort(ranked);
    std::vector<Index> best;
    for (const auto& [value, k] : ranked)
      if (best.size() < 5) best.push_back(k);
    return best;
  }

  // Features whose loss would cost under `ratio` times what it saves in the priors on Z and A.
  template <class Cost>
  [[nodiscard]] std::vector<Index> cheapest(double ratio, const Cost& cost) const {
    return least(ratio, [&](Index k) {
      const double rows = chain_.shared()(k, k);
      const double occam = static_cast<double>(chain_.rows().cols()) / 2 *
                           std::log1p(rows * chain_.hyper().loading / chain_.hyper().noise);
      return cost(k) / (occam - chain_.log_prior_of(rows) + 10);
    });
  }

  // The weights, with 1 for k, of the blend of loadings that is nearest to zero.
  [[nodiscard]] Vector blend(Index k) const { return inverse_gram_.col(k) / inverse_gram_(k, k); }

  // The log likelihood lost by holding a blend of the loadings at zero.
  [[nodiscard]] double cost_of_zero(const Vector& weights) const {
    return (weights.transpose() * chain_.loadings()).squaredNorm() /
           (2 * chain_.hyper().noise * weights.dot(chain_.inverse() * weights));
  }

  // Z w for the whole-number w, of those near plus or minus `given`, that is most nearly a column
  // of bits. For v = Z w, the sum of v (v - 1) is w' Z'Z w - w . diag(Z'Z), and is zero just for
  // bits.
  [[nodiscard]] Column nearest_column(const Vector& given) const {
    const Matrix& shared = chain_.shared();
    const Vector pull = shared * given;
    Vector best = given;
    double least = std::numeric_limits<double>::infinity();
    for (const double sign : {1.0, -1.0}) {
      const double faults = given.dot(pull) - sign * given.dot(shared.diagonal());
      for (Index l = 0; l < given.size(); ++l) {
        for (const double step : {0.0, 1.0, -1.0}) {
          const double total =
              faults + 2 * sign * step * pull[l] + step * (step - 1) * shared(l, l);
          if (total >= least || step * given[l] != 0) continue;
          least = total;
          best = sign * given + step * Vector::Unit(given.size(), l);
        }
      }
    }
    Vector sum = Vector::Zero(chain_.rows().rows());
    for (Index l = 0; l < best.size(); ++l)
      if (best[l] != 0) sum += best[l] * chain_.columns()[l].cast<double>();
    return (sum.array() > 0).cast<std::uint8_t>();
  }

  [[nodiscard]] Columns dropped(Index k) const {
    Columns columns = chain_.columns();
    columns.erase(columns.begin() + k);
    return columns;
  }

  const Chain& chain_;
  Matrix inverse_gram_;
};

}  // namespace ilk::mixture::buffet
