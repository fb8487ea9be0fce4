// The accelerated Gibbs sampler (Doshi-Velez and Ghahramani, 2009) of the linear-Gaussian model
//
//     X = Z A + noise,   Z ~ IBP(concentration),   A_kj ~ N(0, variance_k).
//
// A is integrated out. Its posterior has mean M Z'X and covariance noise * M in each column, where
// M = (Z'Z + diag(ridge))^-1 and ridge = noise / variance. Given the other rows, a row with
// features z is N(z mean, noise (1 + z M z') I), so a sweep costs O(rows K (K + d)).
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>
#include <vector>

#include "ilk/core/parallel.hpp"
#include "ilk/core/random.hpp"
#include "ilk/core/special.hpp"

namespace ilk::mixture::buffet {

using Rows = Eigen::Map<const RowMatrix<double>>;
using Column = Eigen::Matrix<std::uint8_t, Eigen::Dynamic, 1>;  ///< which rows have a feature

struct Hyperparameters {
  double noise = 1;    ///< a variance
  double loading = 1;  ///< the variance of a usual feature's loadings
  double concentration = 1;
};

class Chain {
 public:
  Chain(const Rows& rows, std::vector<Column> columns, const Hyperparameters& hyper, Index most)
      : data_(rows.data()),
        n_(rows.rows()),
        d_(rows.cols()),
        most_(most),
        hyper_(hyper),
        squares_(rows.squaredNorm()) {
    for (Index i = n_; i > 0; --i) harmonic_ += 1 / static_cast<double>(i);
    assign(std::move(columns));
  }

  [[nodiscard]] Rows rows() const { return {data_, n_, d_}; }
  [[nodiscard]] Index size() const { return std::ssize(columns_); }
  [[nodiscard]] bool full() const { return size() >= most_; }
  [[nodiscard]] const std::vector<Column>& columns() const { return columns_; }
  [[nodiscard]] const Hyperparameters& hyper() const { return hyper_; }
  [[nodiscard]] const Matrix& shared() const { return shared_; }    ///< Z'Z
  [[nodiscard]] const Matrix& inverse() const { return inverse_; }  ///< M
  [[nodiscard]] const RowMatrix<double>& loadings() const { return mean_; }

  /// The posterior mean of each feature's share of the rows.
  [[nodiscard]] Vector shares() const { return shared_.diagonal() / static_cast<double>(n_ + 1); }

  /// Replaces Z, dropping empty columns. As many columns as before are taken for the same features.
  void assign(std::vector<Column> columns) {
    constexpr Index kBlock = 512;
    columns_ = std::move(columns);
    shared_.setZero(size(), size());
    sums_.setZero(size(), d_);
    if (surprise_.size() != size()) {
      surprise_.setZero(size());
      variances_.setConstant(size(), hyper_.loading);
    }
    Matrix block;
    for (Index first = 0; first < n_ && size() > 0; first += kBlock) {
      block.resize(std::min(kBlock, n_ - first), size());
      for (Index k = 0; k < size(); ++k)
        block.col(k) = columns_[k].segment(first, block.rows()).cast<double>();
      shared_.noalias() += block.transpose() * block;
      sums_.noalias() += block.transpose() * rows().middleRows(first, block.rows());
    }
    rebuild();
  }

  void drop(Index k) {
    shared_(k, k) = 0;
    rebuild();
  }

  /// A column's factor in the prior: concentration (m - 1)! (n - m)! / n!, for m rows of n.
  [[nodiscard]] double log_prior_of(double count) const {
    const auto n = static_cast<double>(n_);
    if (count == 0) return 0;
    return std::log(hyper_.concentration) + log_gamma(count) -
           log_gamma_ratio(n - count + 1, count);
  }

  /// log p(X | Z).
  [[nodiscard]] double log_likelihood() const {
    const auto d = static_cast<double>(d_);
    return -static_cast<double>(n_) * d / 2 * (kLogTwoPi + std::log(hyper_.noise)) +
           d / 2 * (ridge().log().sum() - log_determinant_) - unexplained() / (2 * hyper_.noise);
  }

  /// log p(X, Z), leaving out the factorials for identical columns.
  [[nodiscard]] double log_joint() const {
    double sum = log_likelihood() - hyper_.concentration * harmonic_;
    for (Index k = 0; k < size(); ++k) sum += log_prior_of(shared_(k, k));
    return sum;
  }

  /// For each feature, minus the log probability of the last sweep's choices.
  [[nodiscard]] const Vector& surprise() const { return surprise_; }

  /// After a sweep, estimates the log of p(X, Z) summed over all the Z of the present mode.
  [[nodiscard]] double log_mass() const { return log_joint() + surprise_.sum(); }

  /// Moves the hyperparameters to their best values given Z, by MacKay's fixed-point updates.
  void learn(double least_noise) {
    const auto d = static_cast<double>(d_);
    for (int round = 0; round < 2; ++round) {
      const Eigen::ArrayXd used = (1 - ridge() * inverse_.diagonal().array()).max(1e-3);
      const Eigen::ArrayXd lengths = mean_.rowwise().squaredNorm();
      const double residual = unexplained() - (ridge() * lengths).sum();
      hyper_.noise = std::max(residual / (d * std::max(static_cast<double>(n_) - used.sum(), 0.5)),
                              least_noise);
      const Eigen::ArrayXd own = lengths / (used * d);
      if (size() > 0) hyper_.loading = median_by_rows(own);
      // No row could be said to have a feature shorter than twice the noise, or to lack it.
      hyper_.loading = std::max(hyper_.loading, 4 * hyper_.noise / d);
      // Under one variance, a feature far longer than the rest would be drawn as several copies.
      variances_ = own.max(hyper_.loading);
      rebuild();
    }
    hyper_.concentration = static_cast<double>(size() + 1) / (harmonic_ + 1);
  }

  /// Redraws every row's features.
  void sweep(Random& random, const Runner& runner) {
    Visit visit;
    surprise_.setZero();
    for (Index i = 0; i < n_; ++i) {
      if (i % 64 == 0) runner.poll();
      leave_out(i, visit);
      redraw_shared(visit, random);
      put_back(i, visit, draw_own_count(visit, random));
    }
    rebuild();
  }

 private:
  // One row, and the posterior given all the others.
  struct Visit {
    Vector had, has, others;  // z before and now; how many other rows have each feature
    Matrix inverse;
    RowMatrix<double> mean;
    Vector pull;                  // inverse z'
    Eigen::RowVectorXd residual;  // x - z mean
    double spread = 1;            // 1 + z inverse z'
    double misfit = 0;            // |residual|^2
    std::vector<Index> order;
  };

  [[nodiscard]] Eigen::ArrayXd ridge() const { return hyper_.noise / variances_.array(); }
  [[nodiscard]] double unexplained() const { return squares_ - mean_.cwiseProduct(sums_).sum(); }

  // Weighted by rows, so that many rare features cannot set it.
  [[nodiscard]] double median_by_rows(const Eigen::ArrayXd& values) const {
    Labels order = count_from_zero(size());
    std::stable_sort(order.begin(), order.end(),
                     [&](int a, int b) { return values[a] < values[b]; });
    Index rank = 0;
    for (double rest = shared_.trace() / 2; (rest -= shared_(order[rank], order[rank])) > 0;)
      ++rank;
    return values[order[rank]];
  }

  double solve(Matrix shared, const RowMatrix<double>& sums, Matrix& inverse,
               RowMatrix<double>& mean) const {
    // The second term keeps identical columns apart when the ridge is lost in rounding.
    shared.diagonal() = shared.diagonal().array() * (1 + 1e-13) + ridge();
    const Eigen::LLT<Matrix> factor(shared);
    inverse = factor.solve(Matrix::Identity(size(), size()));
    mean = factor.solve(Matrix(sums));
    return 2 * factor.matrixLLT().diagonal().array().log().sum();
  }

  void rebuild() {
    std::vector<Index> kept;
    for (Index k = 0; k < size(); ++k) {
      if (shared_(k, k) == 0) continue;
      columns_[kept.size()].swap(columns_[k]);
      kept.push_back(k);
    }
    columns_.resize(kept.size());
    shared_ = shared_(kept, kept).eval();
    sums_ = sums_(kept, Eigen::all).eval();
    surprise_ = surprise_(kept).eval();
    variances_ = variances_(kept).eval();
    log_determinant_ = solve(shared_, sums_, inverse_, mean_);
  }

  void predict(Index i, const Matrix& inverse, const RowMatrix<double>& mean, Visit& visit) const {
    visit.pull.setZero(size());
    visit.residual = rows().row(i);
    for (Index k = 0; k < size(); ++k) {
      if (visit.has[k] == 0) continue;
      visit.pull += inverse.col(k);
      visit.residual -= mean.row(k);
    }
  }

  // By Sherman and Morrison, unless the row alone pins a loading down, when that would cancel.
  void leave_out(Index i, Visit& visit) const {
    visit.has.resize(size());
    for (Index k = 0; k < size(); ++k) visit.has[k] = columns_[k][i];
    visit.had = visit.has;
    visit.others = shared_.diagonal() - visit.had;
    predict(i, inverse_, mean_, visit);
    if (const double slack = 1 - visit.has.dot(visit.pull); slack > 1e-3) {
      visit.inverse.resize(size(), size());
      visit.mean.resize(size(), d_);
      visit.residual /= slack;
      for (Index k = 0; k < size(); ++k) {
        visit.inverse.col(k) = inverse_.col(k) + visit.pull[k] / slack * visit.pull;
        visit.mean.row(k) = mean_.row(k) - visit.pull[k] * visit.residual;
      }
      visit.pull /= slack;
    } else {
      solve(shared_ - visit.had * visit.had.transpose(), sums_ - visit.had * rows().row(i),
            visit.inverse, visit.mean);
      predict(i, visit.inverse, visit.mean, visit);
    }
    visit.spread = std::max(1 + visit.has.dot(visit.pull), 1.0);
    visit.misfit = visit.residual.squaredNorm();
  }

  // The order is random, because the columns' own order tells their age.
  void redraw_shared(Visit& visit, Random& random) {
    constexpr double kCertain = 40;  // log odds beyond a double's reach
    visit.order.resize(size());
    for (Index k = 0; k < size(); ++k) {
      const auto other = static_cast<Index>(random.uniform() * static_cast<double>(k + 1));
      visit.order[k] = visit.order[other];
      visit.order[other] = k;
    }
    const double half_d = static_cast<double>(d_) / 2;
    for (const Index k : visit.order) {
      if (visit.others[k] == 0) continue;
      const double step = 1 - 2 * visit.has[k];
      const double spread =
          std::max(visit.spread + 2 * step * visit.pull[k] + visit.inverse(k, k), 1.0);
      const double misfit = (visit.residual - step * visit.mean.row(k)).squaredNorm();
      const double gain = (visit.misfit / visit.spread - misfit / spread) / (2 * hyper_.noise);
      const double ratio = visit.spread / spread;
      if (gain + half_d * (ratio - 1) < -kCertain) continue;
      const double prior = visit.others[k] / (static_cast<double>(n_) - visit.others[k]);
      const double odds = std::exp(std::min(gain + half_d * std::log(ratio), 600.0)) *
                          (step > 0 ? prior : 1 / prior);
      const bool flips = random.uniform() * (1 + odds) < odds;
      surprise_[k] += flips ? std::log(1 + 1 / odds) : odds < 1e-3 ? odds : std::log(1 + odds);
      if (!flips) continue;
      visit.has[k] += step;
      visit.residual -= step * visit.mean.row(k);
      visit.pull += step * visit.inverse.col(k);
      visit.spread = spread;
      visit.misfit = misfit;
    }
  }

  // Features of this row alone are Poisson(concentration / n), and each adds the loading variance.
  Index draw_own_count(const Visit& visit, Random& random) const {
    constexpr Index kMostOwn = 6;
    Index own = 0;
    double owned = 0;
    for (Index k = 0; k < size(); ++k) {
      if (visit.others[k] > 0) continue;
      ++own;
      owned += variances_[k] / hyper_.noise;
    }
    const double each = own > 0 ? owned / static_cast<double>(own) : hyper_.loading / hyper_.noise;
    const double spread = std::max(visit.spread - owned, 1.0);
    const double rate = hyper_.concentration / static_cast<double>(n_);
    Eigen::Array<double, Eigen::Dynamic, 1, 0, kMostOwn + 1> weights(
        std::min(kMostOwn, most_ - size() + own) + 1);
    const auto fit_at = [&](double total) {
      return -static_cast<double>(d_) / 2 * std::log(total) -
             visit.misfit / (2 * hyper_.noise * total);
    };
    const double none = fit_at(spread);
    const double peak = visit.misfit / (hyper_.noise * static_cast<double>(d_));
    double log_prior = 0;
    weights[0] = 0;
    for (Index count = 1; count < weights.size(); ++count) {
      const double total = spread + static_cast<double>(count) * each;
      log_prior += std::log(rate / static_cast<double>(count));
      weights[count] = log_prior + fit_at(total) - none;
      if (weights[count] < -15 && total > peak) {  // both factors only fall from here
        if (count == 1) return random.uniform() < std::exp(weights[1]) ? 1 : 0;
        weights.conservativeResize(count + 1);
      }
    }
    return random.choose((weights - weights.maxCoeff()).exp().eval());
  }

  void put_back(Index i, Visit& visit, Index wanted) {
    const Index own = (visit.others.array() == 0).count();
    if (wanted == own && visit.has == visit.had) return;
    const Index before = size();
    const Index after = before + std::max<Index>(wanted - own, 0);
    if (after > before) {
      columns_.resize(after, Column::Zero(n_));
      shared_.conservativeResizeLike(Matrix::Zero(after, after));
      sums_.conservativeResizeLike(RowMatrix<double>::Zero(after, d_));
      surprise_.conservativeResizeLike(Vector::Zero(after));
      variances_.conservativeResizeLike(Vector::Constant(after, hyper_.loading));
      visit.had.conservativeResizeLike(Vector::Zero(after));
      visit.has.conservativeResizeLike(Vector::Ones(after));
    }
    for (Index k = 0, surplus = own - wanted; k < before && surplus > 0; ++k) {
      if (visit.others[k] > 0) continue;
      visit.has[k] = 0;
      --surplus;
    }
    for (Index k = 0; k < after; ++k) {
      if (visit.has[k] == visit.had[k]) continue;
      columns_[k][i] = static_cast<std::uint8_t>(visit.has[k]);
      sums_.row(k) += (visit.has[k] - visit.had[k]) * rows().row(i);
      shared_.col(k) += visit.has[k] * visit.has - visit.had[k] * visit.had;
    }
    for (Index k = 0; k < after; ++k)
      if (visit.has[k] != visit.had[k]) shared_.row(k) = shared_.col(k).transpose().eval();
    if (wanted != own || visit.spread > 1e3) return rebuild();
    for (Index k = 0; k < after; ++k) {
      inverse_.col(k) = visit.inverse.col(k) - visit.pull[k] / visit.spread * visit.pull;
      mean_.row(k) = visit.mean.row(k) + visit.pull[k] / visit.spread * visit.residual;
    }
  }

  const double* data_;
  Index n_, d_, most_;
  Hyperparameters hyper_;
  double squares_;
  double harmonic_ = 0;
  std::vector<Column> columns_;
  Matrix shared_;
  RowMatrix<double> sums_;  // Z'X
  Vector surprise_;
  Vector variances_;  // of each feature's loadings
  Matrix inverse_;
  RowMatrix<double> mean_;
  double log_determinant_ = 0;  // of the matrix that inverse_ inverts, at the last rebuild
};

}  // namespace ilk::mixture::buffet
