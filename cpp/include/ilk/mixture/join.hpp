// Joins components into clusters. A skewed, flat or curved group takes several Gaussians to cover,
// and these rules tell such pieces from groups that merely touch. They read only the summary, so
// they serve a stream as well as a table.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <vector>

#include "ilk/core/parallel.hpp"
#include "ilk/mixture/model.hpp"
#include "ilk/mixture/slices.hpp"
#include "ilk/mixture/valley.hpp"

namespace ilk::mixture {

class Joiner {
 public:
  Joiner(const Model& model, const Runner& runner)
      : model_(model),
        runner_(runner),
        components_(model.prior().components(model.summary.parts)),
        group_(Labels::LinSpaced(size(), 0, size() - 1)),
        gaussians_(size()),
        height_(size()) {
    runner.parallel_for(
        size(), size() * model.base.scale.size() * model.base.block_size(), [&](Index k) {
          const auto& [count, posterior] = components_[k];
          gaussians_[k] = {count, posterior.mean, posterior.covariance()};
          // The floor goes in a second time, or the steps of a rounded column would pass for
          // valleys.
          diagonal_of(gaussians_[k].covariance) += model.floor;
          height_[k] = std::log(count) - Cholesky(gaussians_[k].covariance).log_determinant() / 2;
        });
    peak_ = height_;
    find_links();
  }

  /// The cluster of each component, numbered from 0.
  Labels clusters() {
    for (const Link& link : links_) {
      if (group_[link.a] == group_[link.b]) continue;
      if (flat(link) || ((lacks_valley(link) || entangled(link)) && clusters_lack_valley(link)))
        join(link);
    }
    join_chains();
    join_slices();
    join_specks();
    std::vector<int> number(size(), -1);
    int count = 0;
    Labels result(size());
    for (int k = 0; k < size(); ++k) {
      if (number[group_[k]] < 0) number[group_[k]] = count++;
      result[k] = number[group_[k]];
    }
    return result;
  }

 private:
  struct Link {
    int a, b;
    /// The share of the information in "a or b?" that a row leaves unknown. For equal Gaussians 2,
    /// 3 and 4 deviations apart it is 0.51, 0.24 and 0.09.
    double confusion;
  };

  static constexpr double kTouching = 0.1;  // a confusion: about 4 deviations apart
  static constexpr double kShallow =
      0.92;  // a valley ratio; Gaussians 3 deviations apart give 0.64
  static constexpr double kLikeHeight = 8;

  [[nodiscard]] int size() const { return static_cast<int>(components_.size()); }
  [[nodiscard]] double count(int k) const { return components_[k].weight; }

  void find_links() {
    for (int b = 0; b < size(); ++b) {
      for (int a = 0; a < b; ++a) {
        const double entropy =
            count(a) * std::log1p(count(b) / count(a)) + count(b) * std::log1p(count(a) / count(b));
        if (model_.summary.overlap(a, b) > 0.02 * entropy)
          links_.push_back({a, b, model_.summary.overlap(a, b) / entropy});
      }
    }
    std::ranges::stable_sort(links_, std::greater{}, &Link::confusion);
  }

  // In a small table a component has to differ a lot to be found at all, while a large table gives
  // one to every slight bend of the density. So fewer rows must be more confused to be joined.
  [[nodiscard]] bool confused_for_its_size(const Link& link) const {
    return link.confusion > std::max(0.05, 4 / std::sqrt(count(link.a) + count(link.b)));
  }

  [[nodiscard]] Valley valley(int a, int b) const {
    return valley_between(std::array{&gaussians_[a]}, std::array{&gaussians_[b]});
  }

  [[nodiscard]] std::vector<const Gaussian*> cluster_around(int k) const {
    std::vector<const Gaussian*> members;
    for (int other = 0; other < size(); ++other)
      if (group_[other] == group_[k]) members.push_back(&gaussians_[other]);
    return members;
  }

  [[nodiscard]] bool lacks_valley(const Link& link) const {
    return confused_for_its_size(link) && valley(link.a, link.b).ratio > kShallow;
  }

  // A chain of components, each without a valley to the next, can still run through a valley.
  [[nodiscard]] bool clusters_lack_valley(const Link& link) const {
    return valley_between(cluster_around(link.a), cluster_around(link.b)).ratio > 0.8;
  }

  // Two halves of a flat region have the moments of two touching Gaussians, but no tails. Mardia's
  // kurtosis, E[r^2] / E[r]^2, is (d + 2) / d for a Gaussian, with a standard error of
  // sqrt(8 (d + 2) / (d^3 n)). A flat pair falls short by two of those, and by more than a trifle.
  [[nodiscard]] bool flat(const Link& link) const {
    const auto d = static_cast<double>(gaussians_[0].mean.size());
    double shortfall = 0;
    double rows = 0;
    for (const int k : {link.a, link.b}) {
      const double n = model_.summary.radial(k, 0);
      if (n < 10) return false;
      shortfall += n * ((d + 2) / d * (n - 1) / (n + 1) -
                        n * model_.summary.radial(k, 2) / std::pow(model_.summary.radial(k, 1), 2));
      rows += n;
    }
    return link.confusion > kTouching &&
           shortfall / rows > std::max(2 * std::sqrt(8 * (d + 2) / (d * d * d * rows)), 0.25 / d);
  }

  // Tiles of a flat region have ripples between them, but each overlaps its neighbours on all
  // sides: by about a nat a row, three times as much as a pair of Gaussians 3 deviations apart.
  [[nodiscard]] bool entangled(const Link& link) const {
    const auto surrounded = [&](int k) {
      return model_.summary.overlap.col(k).sum() > 0.9 * count(k);
    };
    return link.confusion > kTouching && confused_for_its_size(link) && surrounded(link.a) &&
           surrounded(link.b);
  }

  // A low component, such as a shared tail or background, may join one cluster but never bridges
  // two: both ends of a link must reach 0.3 of the lower cluster's peak.
  void join(const Link& link) {
    const double lower_peak = std::min(peak_[group_[link.a]], peak_[group_[link.b]]);
    if (std::min(height_[link.a], height_[link.b]) >= lower_peak + std::log(0.3))
      unite(link.a, link.b);
  }

  void unite(int a, int b) {
    const int kept = group_[a];
    const int dropped = group_[b];
    peak_[kept] = std::max(peak_[kept], peak_[dropped]);
    std::ranges::replace(group_, dropped, kept);
  }

  // Four or more components of like height, linked far more closely to each other than to anything
  // else, are one curved or flat shape. If they are nearly the whole table, nothing sets the scale
  // of "far", and they stay apart as groups that touch.
  void join_chains() {
    std::vector<Link> level;
    for (const Link& link : links_)
      if (std::abs(height_[link.a] - height_[link.b]) < std::log(kLikeHeight))
        level.push_back(link);
    Labels chain = Labels::LinSpaced(size(), 0, size() - 1);
    for (auto link = level.begin(); link != level.end() && link->confusion > kTouching; ++link) {
      const int id = chain[link->a];
      const int other = chain[link->b];
      if (id == other) continue;
      std::ranges::replace(chain, other, id);
      const auto ends_inside = [&](const Link& each) {
        return (chain[each.a] == id ? 1 : 0) + (chain[each.b] == id ? 1 : 0);
      };
      const auto way_out =
          std::find_if(link, level.end(), [&](const Link& each) { return ends_inside(each) == 1; });
      const bool isolated = way_out == level.end() || 3 * way_out->confusion < link->confusion;
      if (!isolated || (chain.array() == id).count() < 4 || share_of_clusters(chain, id) > 0.8)
        continue;
      for (auto inner = level.begin(); inner <= link; ++inner)
        if (ends_inside(*inner) == 2) join(*inner);
    }
  }

  // The share of all rows in the clusters that a chain reaches.
  [[nodiscard]] double share_of_clusters(const Labels& chain, int id) const {
    std::vector<bool> reached(size());
    for (int k = 0; k < size(); ++k)
      if (chain[k] == id) reached[group_[k]] = true;
    double sum = 0;
    for (int k = 0; k < size(); ++k) sum += reached[group_[k]] ? count(k) : 0;
    return sum / model_.summary.count();
  }

  void join_slices() {
    constexpr Index kManyColumns = 16;
    const Matrix& factors = model_.factors;
    if (factors.size() == 0 || !is_diagonal(model_.base.scale)) return;
    // In many columns, distinct groups hardly overlap, while the halves of one still do.
    for (const Link& link : links_)
      if (link.confusion > 2 * kTouching && factors.rows() > kManyColumns) unite(link.a, link.b);
    const Vector typical = model_.base.covariance().col(0);
    Eigen::Matrix<bool, Eigen::Dynamic, Eigen::Dynamic> slices(size(), size());
    runner_.parallel_for(size(), factors.size() * size() * size() / 4, [&](Index b) {
      for (Index a = 0; a < b; ++a)
        slices(a, b) = are_slices(gaussians_[a], gaussians_[b], typical, factors);
    });
    for (int b = 0; b < size(); ++b)
      for (int a = 0; a < b; ++a)
        if (slices(a, b)) unite(a, b);
  }

  // A few stray rows are a cluster only if the gap before them is wide enough to be sure of: a flat
  // density would have put 5 rows there, and e^-5 is under 1%.
  void join_specks() {
    const Eigen::MatrixXf scores = score_means(components_, runner_);
    Vector sizes = Vector::Zero(size());
    for (int k = 0; k < size(); ++k) sizes[group_[k]] += count(k);
    const Labels before = group_;
    const auto size_at = [&](int k) { return sizes[before[k]]; };
    for (int k = 0; k < size(); ++k) {
      if (height_[k] < peak_[before[k]] || group_[k] != before[k]) continue;
      int host = -1;
      for (int other = 0; other < size(); ++other) {
        const bool dwarfs =
            size_at(k) < 6 ? size_at(other) > 4 * size_at(k) : size_at(other) > 50 * size_at(k);
        if (dwarfs && (host < 0 || scores(other, k) > scores(host, k))) host = other;
      }
      if (host >= 0 && valley(host, k).missing < 5) unite(host, k);
    }
  }

  const Model& model_;
  const Runner& runner_;
  std::vector<Component> components_;
  Labels group_;
  std::vector<Gaussian> gaussians_;
  Vector height_;  // the log density of each component at its mean, up to a constant
  Vector peak_;    // the greatest height in each group
  std::vector<Link> links_;
};

inline Labels join_components(const Model& model, const Runner& runner) {
  return Joiner(model, runner).clusters();
}

}  // namespace ilk::mixture
