// A random distribution G ~ DP(measure): over any partition of the line, G's probabilities are
// Dirichlet with the parts' measures as parameters. So G(x) ~ Beta(measure up to x, the rest).
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "ilk/core/beta.hpp"
#include "ilk/core/dirichlet.hpp"
#include "ilk/mixture/measure.hpp"
#include "ilk/mixture/processes.hpp"

namespace ilk::mixture {

struct Band {
  Vector lower, upper;
};

/// Central intervals of Beta(a[i], b[i]), each leaving `tail` on either side.
inline Band beta_intervals(const Vector& a, const Vector& b, double tail,
                           const Runner& runner = Runner()) {
  require(a.size() == b.size() && (a.array() >= 0).all() && (b.array() >= 0).all(),
          "beta parameters must pair up and not be negative");
  Band band{Vector(a.size()), Vector(a.size())};
  runner.parallel_blocks(a.size(), 32, 2000, [&](Index first, Index last) {
    for (Index i = first; i < last; ++i) {
      const Beta beta(a[i], b[i]);
      band.lower[i] = beta.quantile(tail);
      band.upper[i] = beta.quantile(1 - tail);
    }
  });
  return band;
}

inline double tail_of(double level) {
  require(level > 0 && level < 1, "level must be between 0 and 1, such as 0.95, but is ", level);
  return (1 - level) / 2;
}

class DirichletProcess {
 public:
  explicit DirichletProcess(std::vector<BaseMeasure> bases, Atoms atoms = {})
      : bases_(std::move(bases)), atoms_(std::move(atoms)), cumulative_(atoms_.values.size() + 1) {
    atoms_.validate();
    cumulative_[0] = 0;
    std::partial_sum(atoms_.weights.begin(), atoms_.weights.end(), cumulative_.begin() + 1);
    concentration_ = atom_mass();
    for (const BaseMeasure& base : bases_) {
      require_concentration(base.mass);
      concentration_ += base.mass;
    }
    require(concentration_ > 1e-100, "a Dirichlet process needs a base measure or an observation");
  }

  [[nodiscard]] DirichletProcess posterior(std::span<const double> observations,
                                           std::span<const double> weights = {}) const {
    return DirichletProcess(bases_, observe(atoms_, observations, weights));
  }

  /// The whole measure: the prior's concentration plus the observations' weight.
  [[nodiscard]] double concentration() const { return concentration_; }

  /// The mean of G(x), which is also the CDF of the next observation.
  [[nodiscard]] Vector cdf(const Vector& x) const { return measure_up_to(x) / concentration_; }

  /// An interval for G(x) at each x by itself.
  [[nodiscard]] Band credible_band(const Vector& x, double level,
                                   const Runner& runner = Runner()) const {
    const Vector below = measure_up_to(x);
    return beta_intervals(below, concentration_ - below.array(), tail_of(level), runner);
  }

  /// A band that holds G at all the x together: the pointwise band that just contains that share
  /// of some draws.
  [[nodiscard]] Band simultaneous_band(const Vector& x, double level, const Random& random,
                                       const Runner& runner = Runner()) const {
    const double tail = tail_of(level);
    require(level <= 0.999, "a simultaneous band's level must be at most 0.999, but is ", level);
    const Index draws = std::max<Index>(4000, std::lround(25 / tail));
    require_drawable(static_cast<double>(draws) * static_cast<double>(x.size()));
    const Steps steps(measure_up_to(x), concentration_);
    const Vector above = concentration_ - steps.below.array();
    const Band each = beta_intervals(steps.below, above, tail, runner);
    Vector tails = Vector::Constant(draws, tail);  // the least that each draw reaches
    runner.parallel_for(draws, 50 * draws * x.size(), [&](Index s) {
      const Vector drawn = steps.draw(random.keyed(s));
      for (Index i = 0; i < x.size(); ++i) {
        if (drawn[i] > each.lower[i] - 1e-12 && drawn[i] < each.upper[i] + 1e-12) continue;
        const double p = Beta(steps.below[i], above[i]).cdf(drawn[i]);
        tails[s] = std::min({tails[s], p, 1 - p});
      }
    });
    std::sort(tails.begin(), tails.end());
    return beta_intervals(
        steps.below, above,
        std::max(tails[static_cast<Index>(2 * tail * static_cast<double>(draws))], 1e-12), runner);
  }

  /// Exact draws of G at the x, one in each row.
  [[nodiscard]] RowMatrix<double> sample_cdf(const Vector& x, Index draws, const Random& random,
                                             const Runner& runner = Runner()) const {
    require_drawable(static_cast<double>(draws) * static_cast<double>(x.size()));
    const Steps steps(measure_up_to(x), concentration_);
    RowMatrix<double> drawn(draws, x.size());
    runner.parallel_for(draws, 50 * drawn.size(),
                        [&](Index s) { drawn.row(s) = steps.draw(random.keyed(s)); });
    return drawn;
  }

  /// One whole G, by breaking each base measure's share into sticks.
  [[nodiscard]] Atoms sample_distribution(Random random) const {
    const Index count = atoms_.values.size();
    Vector masses(count + std::ssize(bases_));
    masses << atoms_.weights, base_masses();
    const Vector shares = draw_dirichlet(masses, random);
    Atoms drawn = observe({}, span(atoms_.values), span(shares).first(count));
    for (Index b = 0; b < std::ssize(bases_); ++b) {
      const Vector sticks =
          shares[count + b] * stick_breaking(bases_[b].mass, std::nullopt, random.fork());
      drawn = observe(drawn, span(draw_from(bases_[b], sticks.size(), random)), span(sticks));
    }
    return drawn;
  }

  /// Independent draws of the next observation.
  [[nodiscard]] Vector sample(Index count, Random random, const Runner& runner = Runner()) const {
    require_drawable(static_cast<double>(count));
    const Vector masses = base_masses();
    Vector drawn(count);
    std::vector<std::vector<Index>> fresh(bases_.size());
    for (Index i = 0; i < count; ++i) {
      if (i % 4096 == 0) runner.poll();
      const double place = random.uniform() * concentration_;
      if (place < atom_mass() || bases_.empty())
        drawn[i] =
            atoms_.values[std::upper_bound(cumulative_.begin() + 1, cumulative_.end() - 1, place) -
                          cumulative_.begin() - 1];
      else
        fresh[random.choose(masses)].push_back(i);
    }
    for (Index b = 0; b < masses.size(); ++b)
      drawn(fresh[b]) = draw_from(bases_[b], std::ssize(fresh[b]), random);
    return drawn;
  }

 private:
  // The partition of the line by some points.
  struct Steps {
    Vector below;  // the measure up to each point
    std::vector<Index> order;
    Vector parts;

    Steps(Vector measures, double total)
        : below(std::move(measures)), order(below.size()), parts(below.size() + 1) {
      std::iota(order.begin(), order.end(), 0);
      std::ranges::stable_sort(order, {}, [&](Index i) { return below[i]; });
      parts << below(order), total;
      std::adjacent_difference(parts.begin(), parts.end(), parts.begin());
    }

    [[nodiscard]] Vector draw(Random random) const {
      Vector weights = draw_dirichlet(parts, random);
      std::partial_sum(weights.begin(), weights.end(), weights.begin());
      Vector drawn(below.size());
      drawn(order) = weights.head(below.size()) / weights[below.size()];
      return drawn;
    }
  };

  static std::span<const double> span(const Vector& values) {
    return {values.data(), static_cast<std::size_t>(values.size())};
  }

  static Vector draw_from(const BaseMeasure& base, Index count, Random& random) {
    Vector values = base.quantile(Vector::NullaryExpr(count, [&] { return random.uniform(); }));
    require(
        values.size() == count && values.allFinite(),
        "the base measure's quantile function must give one finite number for each probability");
    return values;
  }

  [[nodiscard]] double atom_mass() const { return cumulative_[cumulative_.size() - 1]; }

  [[nodiscard]] Vector base_masses() const {
    return Vector::NullaryExpr(std::ssize(bases_), [&](Index b) { return bases_[b].mass; });
  }

  [[nodiscard]] Vector measure_up_to(const Vector& x) const {
    require(!x.hasNaN(), "x must not contain NaN");
    Vector measure = x.unaryExpr([&](double value) {
      return cumulative_[std::upper_bound(atoms_.values.begin(), atoms_.values.end(), value) -
                         atoms_.values.begin()];
    });
    for (const BaseMeasure& base : bases_) {
      const Vector p = base.cdf(x);
      require(p.size() == x.size() && (p.array() >= 0 && p.array() <= 1).all(),
              "the base measure's CDF must give one probability for each x");
      measure += base.mass * p;
    }
    return measure.cwiseMin(concentration_);
  }

  std::vector<BaseMeasure> bases_;
  Atoms atoms_;
  Vector cumulative_;  // of the atoms' weights, from 0
  double concentration_ = 0;
};

}  // namespace ilk::mixture
