// A row's most probable features, given their loadings A and shares p. They minimise
//
//     |x - z A|^2 / (2 noise) - z . logit(p).
//
// As z^2 = z for bits, that is |R z - t|^2 / 2 plus a constant, where R is the Cholesky factor of
// A A' / noise + 4 I. R is triangular, so a depth-first search can bound each branch.
#pragma once

#include <cmath>
#include <limits>

#include "ilk/core/eigen.hpp"

namespace ilk::mixture::buffet {

class Encoder {
 public:
  Encoder(const RowMatrix<double>& loadings, const Vector& shares, double noise)
      : count_(loadings.rows()), gram_(loadings * loadings.transpose() / noise) {
    gram_.diagonal() = gram_.diagonal().array() * (1 + 1e-13) + 4;
    const Eigen::LLT<Matrix> factor(gram_);
    factor_ = factor.matrixU();
    projection_ = factor.matrixL().solve(Matrix(loadings / noise));
    offset_ = factor.matrixL().solve(Vector((shares.array() / (1 - shares.array())).log() + 2));
  }

  /// One column of bits for each row. They are exact unless a row's search runs out of steps, which
  /// takes ten or more features; then no single change improves them.
  [[nodiscard]] Matrix encode(const Eigen::Ref<const RowMatrix<double>>& rows) const {
    Matrix bits = (projection_ * rows.transpose()).colwise() + offset_;
    Search search{.rest = Matrix(count_, count_), .trial = Vector(count_), .best = Vector(count_)};
    for (Index i = 0; i < rows.rows() && count_ > 0; ++i) {
      search.rest.col(count_ - 1) = bits.col(i);
      search.best.setZero();
      search.least = std::numeric_limits<double>::infinity();
      search.steps = count_ + 512;
      descend(count_ - 1, 0, search);
      if (search.steps < 0) polish(bits.col(i), search.best);
      bits.col(i) = search.best;
    }
    return bits;
  }

 private:
  struct Search {
    Matrix rest;  // column k: t less the part of R z from the bits after k
    Vector trial, best;
    double least = 0;
    Index steps = 0;
  };

  void descend(Index k, double cost, Search& search) const {
    if (--search.steps < 0) return;
    const double rest = search.rest(k, k);
    const double nearer = rest > factor_(k, k) / 2 ? 1 : 0;
    for (const double bit : {nearer, 1 - nearer}) {
      const double miss = rest - bit * factor_(k, k);
      const double total = cost + miss * miss;
      if (!(total < search.least)) return;
      search.trial[k] = bit;
      if (k == 0) {
        search.least = total;
        search.best = search.trial;
      } else {
        search.rest.col(k - 1).head(k) = search.rest.col(k).head(k) - bit * factor_.col(k).head(k);
        descend(k - 1, total, search);
      }
    }
  }

  void polish(const Vector& target, Vector& bits) const {
    Vector slope = factor_.transpose() * (factor_ * bits - target);
    for (Index flips = 0; flips < 10 * count_; ++flips) {
      Index k = 0;
      if (!(((1 - 2 * bits.array()) * slope.array() + gram_.diagonal().array() / 2).minCoeff(&k) <
            0))
        return;
      slope += (1 - 2 * bits[k]) * gram_.col(k);
      bits[k] = 1 - bits[k];
    }
  }

  Index count_;
  Matrix gram_, factor_, projection_;
  Vector offset_;
};

}  // namespace ilk::mixture::buffet
