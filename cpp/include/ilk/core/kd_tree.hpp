// A k-d tree over weighted points, in which each node knows its points' total and weighted sum.
#pragma once

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>
#include <vector>

#include "ilk/core/eigen.hpp"

namespace ilk {

class KdTree {
 public:
  /// Leaves hold this many points, column by column, padded with weightless copies.
  static constexpr int kLeaf = 32;
  using Leaf = Eigen::Array<double, kLeaf, 1>;

  /// The total weight of some points, and the sum of the points times their weights.
  struct Mass {
    double weight = 0;
    Vector sum;
  };

  KdTree(const RowMatrix<double>& points, const Vector& weights) : d_(points.cols()) {
    std::vector<Index> order(points.rows());
    std::iota(order.begin(), order.end(), 0);
    build(points, weights, order.begin(), order.end());
  }

  /// The nearest point and its squared distance; or 0 and `limit`, if none is under that.
  [[nodiscard]] std::pair<Index, double> nearest(
      const double* x, double limit = std::numeric_limits<double>::infinity()) const {
    std::pair<Index, double> best = {0, limit};
    nearest_below(0, x, best);
    return best;
  }

  /// The mass within a squared radius of x. A node that lies wholly inside is not opened.
  void mass_within(const double* x, double squared_radius, Mass& mass) const {
    gather<true>(x, squared_radius, mass, [&](const Leaf& squares) -> Leaf {
      Leaf inside;
      for (int i = 0; i < kLeaf; ++i) inside[i] = squares[i] <= squared_radius ? 1 : 0;
      return inside;
    });
  }

  /// The mass of the leaves within a squared radius of x, with each point's weight multiplied by
  /// kernel(its squared distance).
  template <class Kernel>
  void kernel_mass(const double* x, double squared_radius, Mass& mass, const Kernel& kernel) const {
    gather<false>(x, squared_radius, mass, kernel);
  }

  /// Calls visit(point) at least once for each point within a squared radius of x.
  template <class Visit>
  void for_each_within(const double* x, double squared_radius, const Visit& visit) const {
    for (Index node = 0; node < std::ssize(nodes_);) {
      if (reach(node, x).first > squared_radius) {
        node = nodes_[node].end;
      } else if (const Index leaf = nodes_[node++].leaf; leaf >= 0) {
        const Leaf squares = squares_in(leaf, x);
        for (int i = 0; i < kLeaf; ++i)
          if (squares[i] <= squared_radius) visit(members_[leaf * kLeaf + i]);
      }
    }
  }

 private:
  using Iterator = std::vector<Index>::iterator;

  // Nodes are in depth-first order, so the left child follows its parent.
  struct Node {
    Index end = 0;    // the first node after its subtree
    Index leaf = -1;  // -1 if it has children
    double weight = 0;
  };

  [[nodiscard]] const double* low(Index node) const { return &vectors_[3 * node * d_]; }
  [[nodiscard]] const double* high(Index node) const { return low(node) + d_; }
  [[nodiscard]] const double* sum(Index node) const { return low(node) + 2 * d_; }
  [[nodiscard]] const Leaf* columns(Index leaf) const { return &leaves_[leaf * (d_ + 1)]; }

  void build(const RowMatrix<double>& points, const Vector& weights, Iterator first,
             Iterator last) {
    const Index node = std::ssize(nodes_);
    nodes_.emplace_back();
    Matrix box(d_, 3);
    box << points.row(*first).transpose(), points.row(*first).transpose(), Vector::Zero(d_);
    for (auto at = first; at != last; ++at) {
      box.col(0) = box.col(0).cwiseMin(points.row(*at).transpose());
      box.col(1) = box.col(1).cwiseMax(points.row(*at).transpose());
      box.col(2) += weights[*at] * points.row(*at).transpose();
      nodes_[node].weight += weights[*at];
    }
    vectors_.insert(vectors_.end(), box.data(), box.data() + box.size());
    const Index count = last - first;
    if (count <= kLeaf) {
      nodes_[node].leaf = std::ssize(members_) / kLeaf;
      leaves_.resize(leaves_.size() + d_ + 1);
      Leaf* leaf = &leaves_[leaves_.size() - d_ - 1];
      for (Index i = 0; i < kLeaf; ++i) {
        members_.push_back(first[std::min(i, count - 1)]);
        for (Index j = 0; j < d_; ++j) leaf[j][i] = points(members_.back(), j);
        leaf[d_][i] = i < count ? weights[members_.back()] : 0;
      }
    } else {
      Index widest = 0;
      (box.col(1) - box.col(0)).maxCoeff(&widest);
      const auto middle = first + round_up(count / 2, kLeaf);
      std::nth_element(first, middle, last, [&](Index a, Index b) {
        return std::pair(points(a, widest), a) < std::pair(points(b, widest), b);
      });
      build(points, weights, first, middle);
      build(points, weights, middle, last);
    }
    nodes_[node].end = std::ssize(nodes_);
  }

  // The least and the greatest squared distance from x to a node's box.
  [[nodiscard]] std::pair<double, double> reach(Index node, const double* x) const {
    double least = 0;
    double most = 0;
    for (Index j = 0; j < d_; ++j) {
      const double below = low(node)[j] - x[j];
      const double above = x[j] - high(node)[j];
      const double gap = std::max({below, above, 0.0});
      const double span = std::min(below, above);
      least += gap * gap;
      most += span * span;
    }
    return {least, most};
  }

  [[nodiscard]] Leaf squares_in(Index leaf, const double* x) const {
    Leaf squares = Leaf::Zero();
    for (Index j = 0; j < d_; ++j) squares += (columns(leaf)[j] - x[j]).square();
    return squares;
  }

  void nearest_below(Index node, const double* x, std::pair<Index, double>& best) const {
    if (const Index leaf = nodes_[node].leaf; leaf >= 0) {
      const Leaf squares = squares_in(leaf, x);
      const double least = squares.minCoeff();
      if (!(least < best.second)) return;
      best = {members_[leaf * kLeaf + (std::ranges::find(squares, least) - squares.begin())],
              least};
      return;
    }
    std::pair closer(reach(node + 1, x).first, node + 1);
    std::pair farther(reach(nodes_[node + 1].end, x).first, nodes_[node + 1].end);
    if (farther < closer) std::swap(closer, farther);
    for (const auto& [gap, child] : {closer, farther})
      if (gap < best.second) nearest_below(child, x, best);
  }

  template <bool kFlat, class Kernel>
  void gather(const double* x, double squared_radius, Mass& mass, const Kernel& kernel) const {
    mass.weight = 0;
    mass.sum.setZero(d_);
    for (Index node = 0; node < std::ssize(nodes_);) {
      const auto [least, most] = reach(node, x);
      if (least > squared_radius) {
        node = nodes_[node].end;
      } else if (kFlat && most <= squared_radius) {
        mass.weight += nodes_[node].weight;
        for (Index j = 0; j < d_; ++j) mass.sum[j] += sum(node)[j];
        node = nodes_[node].end;
      } else if (const Index leaf = nodes_[node++].leaf; leaf >= 0) {
        const Leaf weights = kernel(squares_in(leaf, x)) * columns(leaf)[d_];
        mass.weight += weights.sum();
        for (Index j = 0; j < d_; ++j) mass.sum[j] += (weights * columns(leaf)[j]).sum();
      }
    }
  }

  Index d_;
  std::vector<Node> nodes_;
  std::vector<double> vectors_;  // each node's low corner, high corner and weighted sum
  std::vector<Leaf> leaves_;     // each leaf's columns, then its weights
  std::vector<Index> members_;
};

}  // namespace ilk
