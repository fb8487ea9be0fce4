// Empirical Bayes: the prior under which the current components are most probable.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <vector>

#include "ilk/core/parallel.hpp"
#include "ilk/mixture/prior.hpp"

namespace ilk::mixture {

enum class Covariance : std::uint8_t { kAuto, kFull, kDiagonal, kTied };

/// The search's alpha. Being small, it asks each component for 3.5 nats more evidence than alpha =
/// 1 would, which keeps chance clumps and stray rows from becoming components.
inline constexpr double kSearchConcentration = 0.03;

/// The prior's typical covariance has the shape of the components' pooled covariance, shrunk
/// towards its diagonal. Its size, the prior's strength and kappa are found by a pattern search.
class PriorLearner {
 public:
  PriorLearner(Covariance type, Vector floor) : type_(type), floor_(std::move(floor)) {}

  /// The log of the prior probability of the learned shape, to be added to a partition's bound.
  [[nodiscard]] double occam() const { return occam_; }

  void restart() { settings_ = kFirstSettings; }

  /// The evidence for the parts under the prior that suits them best, with that prior.
  std::pair<double, Prior> best_evidence(const std::vector<Moments>& parts, const Runner& runner) {
    Prior prior = learn(parts, 12, runner);
    return {prior.log_evidence(parts, runner).sum() + occam_, std::move(prior)};
  }

  /// Takes up to `rounds` steps on each setting, from where the last call ended.
  Prior learn(const std::vector<Moments>& parts, int rounds, const Runner& runner) {
    Pool pool = pooled(parts, settings_[kStrength]);
    const auto value = [&](const Settings& settings, const Pool& shape) {
      return build(settings, shape).log_evidence(parts, runner).sum() + shape.occam +
             centre_occam(parts, settings, shape);
    };
    double best = rounds > 0 ? value(settings_, pool) : 0;
    for (bool moved = true; moved && rounds-- > 0;) {
      moved = false;
      for (const int which : {kStrength, kSize, kKappa}) {
        for (int attempt = 0; attempt < 2; ++attempt) {
          Settings trial = settings_;
          trial[which] += heading_[which];
          if (allowed(trial)) {
            Pool shape = which == kStrength ? pooled(parts, trial[kStrength]) : pool;
            const double found = value(trial, shape);
            if (found > best + 0.01) {
              best = found;
              settings_ = trial;
              pool = std::move(shape);
              moved = true;
              break;
            }
          }
          heading_[which] = -heading_[which];
        }
      }
    }
    occam_ = pool.occam + centre_occam(parts, settings_, pool);
    return build(settings_, pool);
  }

 private:
  // Each setting is a whole number of steps on a logarithmic grid.
  enum : std::uint8_t { kStrength, kSize, kKappa };
  using Settings = std::array<int, 3>;
  static constexpr Settings kFirstSettings = {1, 0, 0};

  struct Pool {
    Vector centre;
    Matrix covariance;
    double occam = 0;
  };

  // With many columns, clusters can differ by far less than a deviation in each: a large kappa.
  [[nodiscard]] bool allowed(const Settings& settings) const {
    const auto [strength, size, kappa_step] = settings;
    if (type_ == Covariance::kTied && (strength != settings_[kStrength] || size != 0)) return false;
    return strength >= -1 && strength <= 6 && size >= -12 && size <= 1 && kappa_step >= -12 &&
           kappa(settings) <= std::max(0.35, static_cast<double>(floor_.size()) / 100);
  }

  static double kappa(const Settings& settings) { return 0.1 * std::pow(3.0, settings[kKappa]); }

  [[nodiscard]] Index block_size() const {
    return type_ == Covariance::kDiagonal ? 1 : floor_.size();
  }

  // The predictive has 3 + 2^strength x 8 degrees of freedom.
  [[nodiscard]] double dof(int strength) const {
    if (type_ == Covariance::kTied) return kTiedDof;
    return static_cast<double>(block_size()) + 2 + std::ldexp(8, strength);
  }

  [[nodiscard]] Prior build(const Settings& settings, const Pool& pool) const {
    const double v = dof(settings[kStrength]);
    // At size 0 the prior mean of a covariance is the pooled one.
    const double multiple =
        (v - static_cast<double>(block_size()) - 1) * std::pow(1.25, settings[kSize]);
    return {{pool.centre, kappa(settings), v, multiple * pool.covariance},
            floor_,
            kSearchConcentration};
  }

  // The prior's centre is estimated too, from the equivalent of sum k n / (k + n) rows. Left
  // unpaid for, it would let a large kappa pass off noise in many columns as clusters.
  static double centre_occam(const std::vector<Moments>& parts, const Settings& settings,
                             const Pool& pool) {
    double rows = 0;
    for (const Moments& part : parts)
      rows += kappa(settings) * part.count / (kappa(settings) + part.count);
    return -0.5 * (1 + rows / diagonal_of(pool.covariance).array()).log().sum();
  }

  // A component of n rows tells as much about the typical covariance as n v / (n + v) rows would.
  [[nodiscard]] Pool pooled(const std::vector<Moments>& parts, int strength) const {
    const Index d = floor_.size();
    const double v = dof(strength);
    Pool pool{Vector::Zero(d), Matrix::Zero(d, block_size())};
    double rows = 0;
    double centres = 0;
    for (const Moments& part : parts) {
      const double free = part.count - 1;
      if (free <= 0) continue;
      const double worth = v / (free + v);
      pool.covariance += worth * part.scatter;
      rows += worth * free;
      pool.centre += free * part.mean;
      centres += free;
    }
    if (centres > 0) pool.centre /= centres;
    // A little of the whole table's variance, which is 1, keeps a lone row's component proper.
    diagonal_of(pool.covariance) += rows * floor_ + Vector::Constant(d, rows < 1 ? 1 - rows : 0);
    rows = std::max(rows, 1.0);
    pool.covariance /= rows;
    pool.occam = -0.5 * static_cast<double>(d) * std::log1p(rows / 2);
    if (!is_diagonal(pool.covariance)) shrink(pool, rows);
    return pool;
  }

  // The correlations R of `rows` rows get an inverse-Wishart prior worth e rows about the identity,
  // with e chosen by marginal likelihood. The Occam term is that likelihood less the one at the
  // estimate, (rows R + e I) / (rows + e).
  static void shrink(Pool& pool, double rows) {
    const Index d = pool.covariance.rows();
    const auto size = static_cast<double>(d);
    const Vector scale = pool.covariance.diagonal().cwiseSqrt();
    const Matrix correlation = pool.covariance.cwiseQuotient(scale * scale.transpose());
    const Matrix identity = Matrix::Identity(d, d);
    double best = -std::numeric_limits<double>::infinity();
    double worth = 0;
    Cholesky factor;
    for (int step = 3; std::ldexp(rows, 2 * step) > 0.1; --step) {
      const double e = std::ldexp(rows, 2 * step);
      Cholesky trial((rows * correlation + e * identity) / (rows + e));
      const double v = e + size + 1;
      const double marginal =
          log_multigamma_ratio(v / 2, rows / 2, d) - rows * size / 2 * kLogPi +
          v * size / 2 * std::log(e) -
          (v + rows) / 2 * (trial.log_determinant() + size * std::log(rows + e));
      if (marginal < best - 1) break;
      if (marginal <= best) continue;
      best = marginal;
      worth = e;
      factor = std::move(trial);
    }
    const double trace = ((rows + worth) * size - worth * factor.whitener().squaredNorm()) / rows;
    const double at_estimate = -rows / 2 * (size * kLogTwoPi + factor.log_determinant() + trace);
    pool.occam += std::min(best - at_estimate, 0.0);
    const Vector variances = pool.covariance.diagonal();
    pool.covariance *= rows / (rows + worth);
    pool.covariance.diagonal() = variances;
  }

  Covariance type_;
  Vector floor_;
  Settings settings_ = kFirstSettings;
  Settings heading_ = {1, -1, -1};
  double occam_ = 0;
};

}  // namespace ilk::mixture
