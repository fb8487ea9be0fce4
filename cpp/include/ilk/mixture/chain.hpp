// One chain of the exact collapsed sampler of the Dirichlet process Gaussian mixture, in double
// precision. Every step leaves the posterior over partitions unchanged.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>
#include <vector>

#include "ilk/core/parallel.hpp"
#include "ilk/core/random.hpp"
#include "ilk/mixture/component_lanes.hpp"
#include "ilk/mixture/normal_inverse_wishart.hpp"

namespace ilk::mixture {

class Chain {
 public:
  /// `rows` must outlive the chain. Its NaN cells are sampled along with the labels.
  Chain(const RowMatrix<double>& rows, const NormalInverseWishart& prior, const Labels& start,
        double concentration, Random random, const Runner& runner)
      : given_(rows),
        likelihood_(prior),
        labels_(start),
        concentration_(concentration),
        random_(random),
        runner_(runner),
        lanes_(blank_lanes()),
        prior_lanes_(blank_lanes()),
        prior_density_(rows.rows()) {
    prior_lanes_.set(0, prior);
    for (Index i = 0; i < size(); ++i) {
      prior_lanes_.score(given_.row(i).data(), scores_);
      prior_density_[i] = scores_.log_density[0];
    }
    if (given_.hasNaN()) fill_with_component_means();
    regroup();
  }

  [[nodiscard]] const Labels& labels() const { return labels_; }
  [[nodiscard]] Index n_components() const { return std::ssize(groups_); }
  [[nodiscard]] double concentration() const { return concentration_; }

  /// log p(rows, partition | alpha), with missing cells as they were last drawn.
  [[nodiscard]] double log_joint() const {
    double sum = -log_gamma_ratio(concentration_, static_cast<double>(size()));
    for (const Group& group : groups_) sum += log_weight(group.moments);
    return sum;
  }

  /// Draws each row's label in turn, given all the others.
  void sweep() {
    lanes_ = blank_lanes();
    counts_.clear();
    for (const Group& group : groups_) {
      lanes_.set(lanes_.size(), posterior(group.moments));
      counts_.push_back(group.moments.count);
    }
    for (Index i = 0; i < size(); ++i) {
      if (i % 64 == 0) runner_.poll();
      reseat(i);
    }
    regroup();
  }

  /// One Metropolis-Hastings proposal, by Dahl's sequential allocation. Two rows are drawn: if they
  /// share a component it is split round them, and otherwise their components are merged.
  void split_or_merge() {
    if (size() < 2) return;
    const Index first = random_.below(size());
    const Index second = (first + 1 + random_.below(size() - 1)) % size();
    const int a = labels_[first];
    const int b = labels_[second];
    const double threshold = std::log(random_.uniform());
    if (a == b) {
      auto [sides, log_proposal] = allocate(groups_[a].members, first, second, true);
      Group left = group_of(std::move(sides[0]));
      Group right = group_of(std::move(sides[1]));
      if (log_weight(left.moments) + log_weight(right.moments) - log_weight(groups_[a].moments) -
              log_proposal <=
          threshold)
        return;
      groups_[a] = std::move(left);
      labels_(right.members).setConstant(static_cast<int>(n_components()));
      groups_.push_back(std::move(right));
      return;
    }
    Moments merged = groups_[a].moments + groups_[b].moments;
    const double gain =
        log_weight(merged) - log_weight(groups_[a].moments) - log_weight(groups_[b].moments);
    // The reverse proposal's probability is at most 1, so most merges fail without computing it.
    if (gain <= threshold) return;
    std::vector<Index> members = groups_[a].members;
    members.insert(members.end(), groups_[b].members.begin(), groups_[b].members.end());
    if (gain + allocate(members, first, second, false).second <= threshold) return;
    labels_(members).setConstant(a);
    groups_[a] = {std::move(members), std::move(merged)};
    std::swap(groups_[b], groups_.back());
    groups_.pop_back();
    if (b < n_components()) labels_(groups_[b].members).setConstant(b);
  }

  /// Escobar and West's draw of alpha under a Gamma(shape, rate) prior.
  void resample_concentration(double shape, double rate) {
    const auto n = static_cast<double>(size());
    const double posterior_rate = rate - std::log(random_.beta(concentration_ + 1, n));
    const double lesser_shape = shape + static_cast<double>(n_components()) - 1;
    const bool greater = random_.uniform() * (lesser_shape + n * posterior_rate) < lesser_shape;
    concentration_ =
        std::max(random_.gamma(lesser_shape + (greater ? 1 : 0)) / posterior_rate, 1e-300);
  }

 private:
  struct Group {
    std::vector<Index> members;
    Moments moments;
  };

  [[nodiscard]] Index size() const { return given_.rows(); }
  [[nodiscard]] const NormalInverseWishart& prior() const { return likelihood_.prior(); }
  [[nodiscard]] const RowMatrix<double>& rows() const {
    return filled_.size() > 0 ? filled_ : given_;
  }
  [[nodiscard]] ComponentLanes blank_lanes() const {
    return {prior().dimension(), is_diagonal(prior().scale)};
  }

  [[nodiscard]] NormalInverseWishart posterior(const Moments& moments) const {
    NormalInverseWishart result = prior();
    result.observe(moments);
    return result;
  }

  // A component's factor of the joint: alpha (n - 1)! p(its rows).
  [[nodiscard]] double log_weight(const Moments& moments) const {
    return std::log(concentration_) + log_gamma(moments.count) + likelihood_(moments);
  }

  void fill_with_component_means() {
    filled_ = given_;
    for (Index j = 0; j < given_.cols(); ++j) {
      Vector sums = Vector::Zero(labels_.maxCoeff() + 1);
      Vector counts = sums;
      for (Index i = 0; i < size(); ++i) {
        if (std::isnan(given_(i, j))) continue;
        sums[labels_[i]] += given_(i, j);
        ++counts[labels_[i]];
      }
      for (Index i = 0; i < size(); ++i)
        if (std::isnan(given_(i, j)))
          filled_(i, j) =
              counts[labels_[i]] > 0 ? sums[labels_[i]] / counts[labels_[i]] : prior().mean[j];
    }
  }

  [[nodiscard]] Group group_of(std::vector<Index> members) const {
    Moments moments(prior().dimension(), is_diagonal(prior().scale));
    Matrix centred = rows()(members, Eigen::all);
    moments.count = static_cast<double>(members.size());
    moments.mean = centred.colwise().mean();
    centred.rowwise() -= moments.mean.transpose();
    for (Index i = 0; i < centred.cols(); ++i) {
      diagonal_of(moments.scatter)[i] = centred.col(i).squaredNorm();
      for (Index j = 0; j < i && !is_diagonal(moments.scatter); ++j)
        moments.scatter(i, j) = moments.scatter(j, i) = centred.col(i).dot(centred.col(j));
    }
    return {std::move(members), std::move(moments)};
  }

  // Rebuilds every component from its rows, which ends any drift of the rank-one updates.
  void regroup() {
    std::vector<std::vector<Index>> members(labels_.maxCoeff() + 1);
    for (Index i = 0; i < size(); ++i) members[labels_[i]].push_back(i);
    groups_.clear();
    for (std::vector<Index>& each : members) {
      if (each.empty()) continue;
      labels_(each).setConstant(static_cast<int>(n_components()));
      groups_.push_back(group_of(std::move(each)));
    }
  }

  // Row i has just joined (sign 1) or left (sign -1) component k, as the labels already say.
  void update(int k, Index i, double sign) {
    counts_[k] += sign;
    if (lanes_.update(k, rows().row(i).data(), sign)) return;
    std::vector<Index> members;
    for (Index other = 0; other < size(); ++other)
      if (labels_[other] == k) members.push_back(other);
    lanes_.set(k, posterior(group_of(std::move(members)).moments));
  }

  void unseat(Index i) {
    const int k = std::exchange(labels_[i], -1);
    if (counts_[k] > 1) {
      update(k, i, -1);
      return;
    }
    lanes_.remove(k);
    counts_[k] = counts_.back();
    counts_.pop_back();
    std::ranges::replace(labels_, static_cast<int>(counts_.size()), k);
  }

  // A row joins a component in proportion to its other members times its predictive, and opens one
  // in proportion to alpha times the prior's. Most rows stay, and then nothing is updated.
  void reseat(Index i) {
    const double* row = given_.row(i).data();
    lanes_.score(row, scores_);
    const bool complete = scores_.missing.empty();
    int own = labels_[i];
    const bool alone = counts_[own] == 1;
    if (complete && !alone) scores_.log_density[own] = lanes_.left_out(own, row, scores_);
    if (!complete || std::isnan(scores_.log_density[own])) {
      unseat(i);
      own = -1;
      lanes_.score(row, scores_);
    }
    const auto count = static_cast<int>(lanes_.size());
    chances_.resize(count + 1);
    chances_ << scores_.log_density.head(count), prior_density_[i];
    if (own >= 0 && alone) chances_[own] = prior_density_[i];
    chances_ = (chances_ - chances_.maxCoeff()).max(-700.0).exp();
    const double own_density = own >= 0 ? chances_[own] : 0;
    chances_.head(count) *= Eigen::ArrayXd::Map(counts_.data(), count);
    if (own >= 0) chances_[own] = (counts_[own] - 1) * own_density;
    chances_[count] *= concentration_;
    auto chosen = static_cast<int>(random_.choose(chances_));
    const bool opens = chosen == count;
    if (chosen == own || (opens && alone && own >= 0)) return;

    if (own >= 0) {
      unseat(i);
      if (alone && chosen == count - 1) chosen = own;  // the last component has taken its place
    }
    if (!complete) {
      if (opens) prior_lanes_.score(row, scores_);
      filled_.row(i) = given_.row(i);
      (opens ? prior_lanes_ : lanes_)
          .draw_missing(opens ? 0 : chosen, scores_, filled_.row(i).transpose(), random_);
    }
    labels_[i] = chosen;
    if (!opens) {
      update(chosen, i, 1);
      return;
    }
    counts_.push_back(1);
    lanes_.set(chosen, posterior(group_of({i}).moments));
  }

  // Seats the members, in random order, with one of the two anchors, each in proportion to that
  // side's size times its predictive. Returns the sides and the log probability of seating them so.
  // If not drawing, each goes to the side of the anchor whose label it has.
  std::pair<std::array<std::vector<Index>, 2>, double> allocate(std::vector<Index> members,
                                                                Index first, Index second,
                                                                bool drawing) {
    std::erase_if(members, [&](Index i) { return i == first || i == second; });
    std::array<std::vector<Index>, 2> sides = {{{first}, {second}}};
    ComponentLanes pair = blank_lanes();
    for (const int side : {0, 1}) pair.set(side, posterior(group_of(sides[side]).moments));
    double log_probability = 0;
    for (Index next = 0; next < std::ssize(members); ++next) {
      if (next % 64 == 0) runner_.poll();
      std::swap(members[next], members[next + random_.below(std::ssize(members) - next)]);
      const Index i = members[next];
      pair.score(rows().row(i).data(), scores_);
      const double log_odds =
          scores_.log_density[1] - scores_.log_density[0] +
          std::log(static_cast<double>(sides[1].size()) / static_cast<double>(sides[0].size()));
      const double lesser = std::exp(-std::abs(log_odds));
      const int likelier = log_odds > 0 ? 1 : 0;
      int side = labels_[i] == labels_[second] ? 1 : 0;
      if (drawing) side = random_.uniform() * (1 + lesser) < 1 ? likelier : 1 - likelier;
      log_probability -= std::log1p(lesser) + (side == likelier ? 0 : std::abs(log_odds));
      sides[side].push_back(i);
      if (!pair.update(side, rows().row(i).data(), 1))
        pair.set(side, posterior(group_of(sides[side]).moments));
    }
    return {std::move(sides), log_probability};
  }

  const RowMatrix<double>& given_;
  RowMatrix<double> filled_;  // empty unless cells are missing
  MarginalLikelihood likelihood_;
  Labels labels_;
  double concentration_;
  Random random_;
  const Runner& runner_;
  std::vector<Group> groups_;  // valid between sweeps
  ComponentLanes lanes_;       // valid during a sweep, with counts_
  std::vector<double> counts_;
  ComponentLanes prior_lanes_;
  Vector prior_density_;
  ComponentLanes::Scores scores_;
  Eigen::ArrayXd chances_;
};

}  // namespace ilk::mixture
