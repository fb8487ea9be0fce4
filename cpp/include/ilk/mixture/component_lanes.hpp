// Student-t predictives of many components, laid across the SIMD lanes to score one row at a time.
// The exact sampler runs on this, and so does any row with missing cells.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "ilk/core/eigen.hpp"
#include "ilk/core/random.hpp"
#include "ilk/core/special.hpp"
#include "ilk/mixture/cholesky.hpp"
#include "ilk/mixture/conditional.hpp"
#include "ilk/mixture/normal_inverse_wishart.hpp"

namespace ilk::mixture {

class ComponentLanes {
 public:
  static constexpr int kWidth = kLanes<double>;
  using Lanes = Eigen::Array<double, kWidth, 1>;

  /// What score() returns, with its scratch space. One for each thread.
  struct Scores {
    Eigen::ArrayXd log_density;
    Eigen::ArrayXd distance;  ///< q = (x - mu)' P^-1 (x - mu) on the observed cells
    std::vector<Index> missing;
    std::vector<Lanes> offset, block;
  };

  ComponentLanes(Index dimension, bool diagonal)
      : d_(dimension), diagonal_(diagonal || d_ == 1), offset_(d_), solved_(d_) {}

  [[nodiscard]] Index size() const { return size_; }

  /// Sets component k, which may be one past the last.
  void set(Index k, const NormalInverseWishart& posterior) {
    if (k == size_) ++size_;
    const Cholesky factor(posterior.scale);
    const Matrix precision = factor.inverse();
    // A new group is filled with copies, so that its idle lanes hold valid numbers too.
    const bool fresh = k / kWidth == std::ssize(groups_);
    if (fresh) groups_.emplace_back(d_, diagonal_);
    Group& group = groups_[k / kWidth];
    for (Index lane = k % kWidth; lane < (fresh ? kWidth : k % kWidth + 1); ++lane) {
      for (Index i = 0; i < d_; ++i) {
        group.mean[i][lane] = posterior.mean[i];
        if (diagonal_) {
          group.precision[i][lane] = precision(i, 0);
          group.log_scale[i][lane] = std::log(posterior.scale(i, 0));
        } else {
          for (Index j = 0; j <= i; ++j) group.precision[packed(i, j)][lane] = precision(i, j);
        }
      }
      group.kappa[lane] = posterior.kappa;
      group.dof[lane] = posterior.predictive_dof();
      group.log_determinant[lane] = factor.log_determinant();
      refresh_constants(group, lane);
    }
  }

  /// Removes component k by moving the last one into its place.
  void remove(Index k) {
    --size_;
    groups_[k / kWidth].copy_lane(k % kWidth, groups_[size_ / kWidth], size_ % kWidth);
    if (size_ % kWidth == 0) groups_.pop_back();
  }

  /// Adds (sign 1) or removes (sign -1) a complete row by a rank-one update:
  /// P' = P + c v v', with v = x - mu and c = sign k / (k + sign). Returns false if a block's
  /// determinant changed so much that digits were lost: the component must then be set anew.
  [[nodiscard]] bool update(Index k, const double* x, double sign) {
    Group& group = groups_[k / kWidth];
    const Index lane = k % kWidth;
    const double kappa = group.kappa[lane] + sign;
    const double c = sign * group.kappa[lane] / kappa;
    Vector& offset = offset_;
    for (Index i = 0; i < d_; ++i) {
      offset[i] = x[i] - group.mean[i][lane];
      group.mean[i][lane] += sign * offset[i] / kappa;
    }
    const bool accurate =
        diagonal_ ? update_diagonal(group, lane, offset, c) : update_full(group, lane, offset, c);
    group.kappa[lane] = kappa;
    group.dof[lane] += sign;
    refresh_constants(group, lane);
    return accurate;
  }

  /// The log predictive density of a row under each component. NaN cells are integrated out.
  template <class Scalar>
  void score(const Scalar* x, Scores& out) const {
    out.log_density.resize(std::ssize(groups_) * kWidth);
    out.distance.resize(out.log_density.size());
    out.offset.resize(d_);
    out.missing.clear();
    for (Index i = 0; i < d_; ++i)
      if (std::isnan(x[i])) out.missing.push_back(i);
    for (Index g = 0; g < std::ssize(groups_); ++g) {
      const Group& group = groups_[g];
      for (Index i = 0; i < d_; ++i) out.offset[i] = static_cast<double>(x[i]) - group.mean[i];
      for (const Index i : out.missing) out.offset[i].setZero();
      Lanes distance = Lanes::Zero();
      out.log_density.segment<kWidth>(g * kWidth) =
          diagonal_ ? score_diagonal(group, out, distance) : score_full(group, out, distance);
      out.distance.segment<kWidth>(g * kWidth) = distance;
    }
  }

  /// The log predictive density of a complete member of component k, left out, from the unchanged
  /// component and the scores of that row. For each block of size b, with t degrees of freedom:
  /// log Gamma((t+b-1)/2) - log Gamma((t-1)/2) - (b/2) log(pi k/(k-1)) - log|P|/2
  /// + ((t+b-2)/2) log(1 - q k/(k-1)). NaN if the last term has lost its digits.
  [[nodiscard]] double left_out(Index k, const double* x, const Scores& scores) const {
    const Group& group = groups_[k / kWidth];
    const Index lane = k % kWidth;
    const double stretch = group.kappa[lane] / (group.kappa[lane] - 1);
    const auto shrinkage = [&](double q) {
      return moderate(-q * stretch) ? std::log1p(-q * stretch) : std::nan("");
    };
    double sum = diagonal_ ? 0 : shrinkage(scores.distance[k]);
    for (Index i = 0; diagonal_ && i < d_; ++i) {
      const double offset = x[i] - group.mean[i][lane];
      sum += shrinkage(offset * offset * group.precision[i][lane]);
    }
    const double size = diagonal_ ? 1 : static_cast<double>(d_);
    return static_cast<double>(d_) / size * group.left_out_constant[lane] -
           group.log_determinant[lane] / 2 + (group.dof[lane] + size - 2) / 2 * sum;
  }

  /// Draws the NaN cells of a row from component k's predictive, given the scores of that row. In
  /// a block with o observed cells they are Student-t with t + o degrees of freedom and scale
  /// A_mm^-1 ((k + 1) / k + q_o) / (t + o).
  void draw_missing(Index k, const Scores& scores, Eigen::Ref<Vector> row, Random& random) const {
    const Group& group = groups_[k / kWidth];
    const Index lane = k % kWidth;
    Vector mean(d_);
    Matrix precision(d_, diagonal_ ? 1 : d_);
    for (Index i = 0; i < d_; ++i) {
      mean[i] = group.mean[i][lane];
      for (Index j = 0; j < precision.cols(); ++j)
        precision(i, j) = group.precision[diagonal_ ? i : packed(i, j)][lane];
    }
    const Cholesky factor = Conditional(std::move(mean), std::move(precision)).fill(row);
    const Index m = std::ssize(scores.missing);
    const double spread = 1 + 1 / group.kappa[lane] + (diagonal_ ? 0 : scores.distance[k]);
    const double dof = group.dof[lane] + static_cast<double>(diagonal_ ? 0 : d_ - m);
    Vector noise(m);
    double size = 0;
    for (Index a = 0; a < m; ++a) {
      if (a == 0 || diagonal_)
        size = std::sqrt(spread / std::max(2 * random.gamma(dof / 2), 1e-100));
      noise[a] = size * random.normal();
    }
    row(scores.missing) += factor.back_substitute(std::move(noise));
  }

 private:
  struct Group {
    std::vector<Lanes> mean, precision, log_scale;  // precision: P^-1, lower triangle by rows
    Lanes kappa, dof, log_determinant;              // dof: of the predictive
    Lanes log_spread;                               // log(pi (k + 1) / k)
    Lanes log_gamma, log_gamma_less_one;  // log Gamma((t + b) / 2) / Gamma(t / 2), and for b - 1
    Lanes left_out_constant;

    Group(Index d, bool diagonal)
        : mean(d), precision(diagonal ? d : d * (d + 1) / 2), log_scale(diagonal ? d : 0) {}

    void copy_lane(Index to, const Group& source, Index from) {
      for (const auto list : {&Group::mean, &Group::precision, &Group::log_scale})
        for (std::size_t i = 0; i < (this->*list).size(); ++i)
          (this->*list)[i][to] = (source.*list)[i][from];
      for (const auto field :
           {&Group::kappa, &Group::dof, &Group::log_determinant, &Group::log_spread,
            &Group::log_gamma, &Group::log_gamma_less_one, &Group::left_out_constant})
        (this->*field)[to] = (source.*field)[from];
    }
  };

  // Eigen's log1p of doubles is scalar. The second term restores what 1 + x rounded away.
  static Lanes log1p_lanes(const Lanes& x) {
    const Lanes sum = 1 + x;
    return sum.log() + (x - (sum - 1)) / sum;
  }

  // Four running sums keep the multiply-adds from waiting for each other.
  static Lanes dot(const Lanes* a, const Lanes* b, Index count) {
    Lanes s0 = Lanes::Zero(), s1 = Lanes::Zero(), s2 = Lanes::Zero(), s3 = Lanes::Zero();
    Index j = 0;
    for (; j + 4 <= count; j += 4) {
      s0 += a[j] * b[j];
      s1 += a[j + 1] * b[j + 1];
      s2 += a[j + 2] * b[j + 2];
      s3 += a[j + 3] * b[j + 3];
    }
    for (; j < count; ++j) s0 += a[j] * b[j];
    return (s0 + s1) + (s2 + s3);
  }

  static Index packed(Index i, Index j) {
    return std::max(i, j) * (std::max(i, j) + 1) / 2 + std::min(i, j);
  }

  void refresh_constants(Group& group, Index lane) const {
    const double half = diagonal_ ? 0.5 : 0.5 * static_cast<double>(d_);
    const double t = group.dof[lane];
    const double kappa = group.kappa[lane];
    group.log_spread[lane] = kLogPi + std::log1p(1 / kappa);
    group.log_gamma[lane] = log_gamma_ratio(t / 2, half);
    group.log_gamma_less_one[lane] = log_gamma_ratio(t / 2, half - 0.5);
    group.left_out_constant[lane] =
        t > 1 && kappa > 1
            ? log_gamma_ratio((t - 1) / 2, half) - half * (kLogPi - std::log1p(-1 / kappa))
            : std::nan("");
  }

  static bool moderate(double growth) { return growth > 1e-6 - 1 && growth < 1e6; }

  bool update_diagonal(Group& group, Index lane, const Vector& offset, double c) const {
    bool accurate = true;
    for (Index i = 0; i < d_; ++i) {
      const double growth = c * offset[i] * offset[i] * group.precision[i][lane];
      const double log_ratio = std::log1p(growth);
      group.precision[i][lane] /= 1 + growth;
      group.log_scale[i][lane] += log_ratio;
      group.log_determinant[lane] += log_ratio;
      accurate = accurate && moderate(growth);
    }
    return accurate;
  }

  // Sherman and Morrison: P'^-1 = P^-1 - c u u' / (1 + c q), with u = P^-1 v.
  bool update_full(Group& group, Index lane, const Vector& offset, double c) {
    Vector& u = solved_.setZero();
    for (Index i = 0; i < d_; ++i) {
      const Lanes* row = &group.precision[packed(i, 0)];
      for (Index j = 0; j < i; ++j) {
        u[i] += row[j][lane] * offset[j];
        u[j] += row[j][lane] * offset[i];
      }
      u[i] += row[i][lane] * offset[i];
    }
    const double growth = c * u.dot(offset);
    for (Index i = 0; i < d_; ++i) {
      Lanes* row = &group.precision[packed(i, 0)];
      const double factor = c * u[i] / (1 + growth);
      for (Index j = 0; j <= i; ++j) row[j][lane] -= factor * u[j];
    }
    group.log_determinant[lane] += std::log1p(growth);
    return moderate(growth);
  }

  // A product of one-dimensional predictives. The factors 1 + z are multiplied as
  // e <- e + z + e z, which keeps the digits of a small z, and one log serves four columns.
  [[nodiscard]] Lanes score_diagonal(const Group& group, const Scores& row, Lanes& q) const {
    const Lanes shrink = group.kappa / (group.kappa + 1);
    Lanes sum = Lanes::Zero();
    for (Index first = 0; first < d_; first += 4) {
      Lanes excess = Lanes::Zero();
      for (Index i = first; i < std::min(d_, first + 4); ++i) {
        const Lanes own = row.offset[i].square() * group.precision[i];
        q += own;
        excess += own * shrink * (excess + 1);
      }
      sum += log1p_lanes(excess);
    }
    Lanes log_determinant = group.log_determinant;
    for (const Index i : row.missing) log_determinant -= group.log_scale[i];
    const auto observed = static_cast<double>(d_ - std::ssize(row.missing));
    return observed * (group.log_gamma - group.log_spread / 2) - log_determinant / 2 -
           (group.dof + 1) / 2 * sum;
  }

  // With A = P^-1 and the missing offsets set to zero, the observed block has
  // q_o = v' A v - b' A_mm^-1 b, where b = (A v)_m, and log|P_oo| = log|P| + log|A_mm|.
  [[nodiscard]] Lanes score_full(const Group& group, Scores& row, Lanes& q) const {
    for (Index i = 0; i < d_; ++i) {
      const Lanes* entries = &group.precision[packed(i, 0)];
      q += row.offset[i] * (2 * dot(entries, row.offset.data(), i) + entries[i] * row.offset[i]);
    }
    const Index m = std::ssize(row.missing);
    Lanes constant =
        (m % 2 == 0 ? group.log_gamma : group.log_gamma_less_one) - group.log_determinant / 2;
    // Gaussian elimination on [A_mm b], with b as row m of a packed triangle.
    if (m > 0) row.block.resize(packed(m, m));
    for (Index a = 0; a < m; ++a) {
      const Index i = row.missing[a];
      Lanes sum = dot(&group.precision[packed(i, 0)], row.offset.data(), i);
      for (Index j = i + 1, at = packed(j, i); j < d_; at += ++j)
        sum += group.precision[at] * row.offset[j];
      row.block[packed(m, a)] = sum;
      for (Index b = 0; b <= a; ++b)
        row.block[packed(a, b)] = group.precision[packed(row.missing[a], row.missing[b])];
    }
    Lanes product = Lanes::Ones();  // one log serves four pivots
    for (Index a = 0; a < m; ++a) {
      const Lanes pivot = row.block[packed(a, a)].max(
          1e-14 * group.precision[packed(row.missing[a], row.missing[a])]);
      const Lanes inverse = pivot.inverse();
      for (Index i = a + 1; i <= m; ++i) {
        const Lanes factor = row.block[packed(i, a)] * inverse;
        for (Index j = a + 1; j <= std::min(i, m - 1); ++j)
          row.block[packed(i, j)] -= factor * row.block[packed(j, a)];
      }
      q -= row.block[packed(m, a)].square() * inverse;
      // Every second missing cell takes the gamma function one step down: G(x) = G(x + 1) / x.
      product *= pivot;
      if ((m - a) % 2 == 0) product *= ((group.dof + static_cast<double>(d_ - a - 2)) / 2).square();
      if (a % 4 == 3 || a + 1 == m) constant -= std::exchange(product, Lanes::Ones()).log() / 2;
    }
    q = q.max(0.0);
    const auto observed = static_cast<double>(d_ - m);
    return constant - observed / 2 * group.log_spread -
           (group.dof + observed) / 2 * log1p_lanes(q * group.kappa / (group.kappa + 1));
  }

  Index d_;
  bool diagonal_;
  Index size_ = 0;
  std::vector<Group> groups_;
  Vector offset_, solved_;  // scratch for update()
};

}  // namespace ilk::mixture
