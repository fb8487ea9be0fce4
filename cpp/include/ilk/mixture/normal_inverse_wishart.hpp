// The conjugate prior of a Gaussian, its update, and the marginal likelihood.
#pragma once

#include <cmath>
#include <utility>

#include "ilk/core/eigen.hpp"
#include "ilk/core/errors.hpp"
#include "ilk/core/special.hpp"
#include "ilk/mixture/cholesky.hpp"
#include "ilk/mixture/moments.hpp"

namespace ilk::mixture {

/// Degrees of freedom that pin every component's covariance to scale / dof.
inline constexpr double kTiedDof = 1e12;

/// Sigma ~ InverseWishart(dof, scale) and mu ~ Normal(mean, Sigma / kappa).
/// With a d x 1 scale, each column has its own one-dimensional distribution of this kind.
struct NormalInverseWishart {
  Vector mean;
  double kappa = 1;
  double dof = 1;
  Matrix scale;

  [[nodiscard]] Index dimension() const { return mean.size(); }
  [[nodiscard]] Index block_size() const { return scale.cols(); }
  [[nodiscard]] Index blocks() const { return dimension() / block_size(); }
  [[nodiscard]] bool tied() const { return dof >= kTiedDof; }

  /// The degrees of freedom of the Student-t predictive.
  [[nodiscard]] double predictive_dof() const {
    return dof - static_cast<double>(block_size()) + 1;
  }

  /// The mean of Sigma, which exists when predictive_dof() > 2.
  [[nodiscard]] Matrix covariance() const { return scale / (predictive_dof() - 2); }

  /// The posterior: k = k0 + n, v = v0 + n, P = P0 + S + (k0 n / k)(xbar - m0)(xbar - m0)'.
  void observe(const Moments& data) {
    if (data.count <= 0) return;
    const Vector offset = data.mean - mean;
    const double pull = kappa / (kappa + data.count);
    scale += data.scatter;
    add_outer(scale, offset, pull * data.count);
    mean = data.mean - pull * offset;
    kappa += data.count;
    dof += data.count;
  }

  /// The log of the predictive's constant for `size` columns of one block, less log|P| / 2:
  /// log Gamma((t + size) / 2) - log Gamma(t / 2) - (size / 2) log(pi (k + 1) / k).
  [[nodiscard]] double log_predictive_constant(Index size) const {
    const double half = 0.5 * static_cast<double>(size);
    return log_gamma_ratio(predictive_dof() / 2, half) - half * (kLogPi + std::log1p(1 / kappa));
  }

  void validate() const {
    const Index d = dimension();
    require(d > 0 && mean.allFinite(), "the prior's mean must be a vector of finite numbers");
    require(scale.rows() == d && (scale.cols() == d || scale.cols() == 1), "the prior's scale is ",
            scale.rows(), " x ", scale.cols(), ", but its mean has ", d, " entries");
    require(kappa > 0 && std::isfinite(kappa), "the prior's kappa must be positive, but is ",
            kappa);
    require(predictive_dof() > 0 && std::isfinite(dof), "the prior's dof must be above ",
            block_size() - 1, ", but is ", dof);
    const bool positive = is_diagonal(scale) ? (scale.array() > 0).all()
                                             : scale.isApprox(scale.transpose(), 1e-8) &&
                                                   scale.llt().info() == Eigen::Success;
    require(scale.allFinite() && positive,
            "the prior's scale must be symmetric and positive definite");
  }
};

/// The marginal likelihood of sets of rows under one prior.
class MarginalLikelihood {
 public:
  MarginalLikelihood() = default;

  explicit MarginalLikelihood(NormalInverseWishart prior)
      : prior_(std::move(prior)), factor_(prior_.scale) {
    if (prior_.tied()) precision_ = factor_.inverse();
  }

  [[nodiscard]] const NormalInverseWishart& prior() const { return prior_; }
  [[nodiscard]] const Cholesky& factor() const { return factor_; }

  /// log p(rows) = -(n d / 2) log pi + log Gamma_d(v / 2) - log Gamma_d(v0 / 2)
  ///               + (v0 / 2) log|P0| - (v / 2) log|P| + (d / 2) log(k0 / k).
  /// `kappa` stands in for the prior's k0.
  [[nodiscard]] double operator()(const Moments& data, double kappa) const {
    const double n = data.count;
    const auto d = static_cast<double>(prior_.dimension());
    Matrix spread = data.scatter;
    add_outer(spread, data.mean - prior_.mean, kappa * n / (kappa + n));
    // log|P| - log|P0| tends to tr(P0^-1 spread), which the two logs would lose to cancellation.
    const double growth = prior_.tied() ? precision_.cwiseProduct(spread).sum()
                                        : Cholesky(spread + prior_.scale).log_determinant() -
                                              factor_.log_determinant();
    return static_cast<double>(prior_.blocks()) *
               log_multigamma_ratio(prior_.dof / 2, n / 2, prior_.block_size()) -
           (n * (d * kLogPi + factor_.log_determinant()) + (prior_.dof + n) * growth +
            d * std::log1p(n / kappa)) /
               2;
  }

  [[nodiscard]] double operator()(const Moments& data) const { return (*this)(data, prior_.kappa); }

 private:
  NormalInverseWishart prior_;
  Cholesky factor_;
  Matrix precision_;
};

}  // namespace ilk::mixture
