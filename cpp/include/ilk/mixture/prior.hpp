// The prior that fit() works with: a normal-inverse-Wishart, a noise floor and a concentration.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "ilk/core/eigen.hpp"
#include "ilk/core/special.hpp"
#include "ilk/mixture/moments.hpp"
#include "ilk/mixture/normal_inverse_wishart.hpp"
#include "ilk/mixture/scorer.hpp"

namespace ilk::mixture {

class Prior {
 public:
  Prior() = default;

  /// `floor` is the variance of each column's rounding noise.
  Prior(NormalInverseWishart base, Vector floor, double concentration = 1)
      : likelihood_(std::move(base)), floor_(std::move(floor)), concentration_(concentration) {}

  [[nodiscard]] const NormalInverseWishart& base() const { return likelihood_.prior(); }
  [[nodiscard]] const Vector& floor() const { return floor_; }
  [[nodiscard]] double concentration() const { return concentration_; }
  [[nodiscard]] Index dimension() const { return base().dimension(); }
  [[nodiscard]] bool diagonal() const { return is_diagonal(base().scale); }

  /// Roughly the arithmetic that one component's evidence costs.
  [[nodiscard]] Index work() const {
    return base().scale.size() * (base().block_size() + 20) + 500;
  }

  /// The moments that the rows are expected to have once their rounding noise is put back:
  /// the column's own, and that of single precision far from the centre.
  [[nodiscard]] Moments with_floor(Moments data) const {
    diagonal_of(data.scatter) += data.count * (floor_ + (1e-7 * data.mean).cwiseAbs2());
    return data;
  }

  [[nodiscard]] NormalInverseWishart posterior(const Moments& data) const {
    NormalInverseWishart result = base();
    result.kappa = kappa_for(data);
    result.observe(with_floor(data));
    return result;
  }

  [[nodiscard]] std::vector<Component> components(const std::vector<Moments>& parts) const {
    std::vector<Component> result;
    result.reserve(parts.size() + 1);
    for (const Moments& part : parts)
      result.push_back({std::max(part.count, 1e-30), posterior(part)});
    return result;
  }

  /// A component's term of log p(rows, partition): its marginal likelihood, and alpha (n - 1)! from
  /// the Chinese restaurant process, which fades to 1 as a soft count falls to zero.
  [[nodiscard]] double log_evidence(const Moments& data) const {
    if (data.count <= 0) return 0;
    return likelihood_(with_floor(data), kappa_for(data)) +
           std::min(data.count, 1.0) * std::log(concentration_) +
           log_gamma(std::max(data.count, 1.0));
  }

  [[nodiscard]] Vector log_evidence(const std::vector<Moments>& parts, const Runner& runner) const {
    Vector terms(parts.size());
    runner.parallel_for(terms.size(), terms.size() * work(),
                        [&](Index k) { terms[k] = log_evidence(parts[k]); });
    return terms;
  }

 private:
  // A Gaussian prior on means would stretch a far component towards the centre. Lowering kappa so
  // that no mean lies more than two prior deviations out gives that prior a heavy tail.
  [[nodiscard]] double kappa_for(const Moments& data) const {
    if (data.count <= 0) return base().kappa;
    const double distance =
        base().dof * likelihood_.factor().whiten(data.mean - base().mean).squaredNorm();
    const double allowed = 4 * static_cast<double>(dimension());
    return base().kappa * distance > allowed ? allowed / distance : base().kappa;
  }

  MarginalLikelihood likelihood_;
  Vector floor_;
  double concentration_ = 1;
};

}  // namespace ilk::mixture
