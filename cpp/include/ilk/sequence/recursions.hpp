// The forward and backward recursions on plain probabilities.
//
//     alpha_t = (A' alpha_{t-1}) * b_t,    beta_t = A (b_{t+1} * beta_{t+1}),
//
// where b_t is a frame's densities over their largest. A vector is rescaled only when it has become
// small, so no division lies between one frame and the next. Underflow drops at most 1e-260 from
// any entry, which cannot matter while alpha_t . beta_t is far more. If it is not, the caller uses
// logs.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <type_traits>

#include "ilk/sequence/markov_chain.hpp"

namespace ilk::sequence {

/// Turns log densities into b, and notes each frame's largest.
inline void exponentiate(Lattice lattice, double* peaks) {
  constexpr double kLeast = -600;
  with_lanes(lattice.rows(), [&](auto lanes) {
    for (Index t = 0; t < lattice.cols(); ++t) {
      auto column = Eigen::Array<double, lanes, 1>::Map(&lattice(0, t), lattice.rows());
      peaks[t] = column.maxCoeff();
      column = (column - std::max(peaks[t], std::numeric_limits<double>::lowest())).max(kLeast);
    }
  });
  auto all = Eigen::ArrayXd::Map(lattice.data(), lattice.size());
  all = (all.exp() - 2 * std::exp(kLeast)).max(0.0);
}

namespace detail {

inline constexpr double kRescale = 0x1p100;

// A copy in registers if the size is fixed, and otherwise the matrix itself.
template <int kLanes>
using Square = std::conditional_t<kLanes == Eigen::Dynamic, const Matrix&,
                                  const Eigen::Matrix<double, kLanes, kLanes>>;

template <class Result, class Square, class Column>
EIGEN_ALWAYS_INLINE void multiply(Result& result, const Square& matrix, const Column& column) {
  if constexpr (Result::SizeAtCompileTime == Eigen::Dynamic) {
    result.noalias() = matrix * column;
  } else {
    // In pairs, to shorten the chain of dependent sums.
    const auto pair = [&](int k) -> Result {
      return matrix.col(k) * column[k] + matrix.col(k + 1) * column[k + 1];
    };
    result = pair(0) + pair(2);
    if constexpr (Result::SizeAtCompileTime == 8) result += pair(4) + pair(6);
  }
}

}  // namespace detail

/// The forward recursion, which can be fed a sequence in pieces.
class Forward {
 public:
  explicit Forward(const PaddedChain& chain) : chain_(&chain) {}

  void restart() {
    ahead_ = chain_->start;
    rescalings_ = 0;
    sound_ = true;
  }

  /// Writes alpha for each frame of b. They may be the same lattice.
  void advance(const Lattice& b, Lattice alphas) {
    with_lanes(b.rows(), [&](auto size) {
      using Column = Eigen::Matrix<double, size, 1>;
      const Index lanes = b.rows();
      detail::Square<size> transposed = chain_->transposed;
      Column ahead = Column::Map(ahead_.data(), lanes);
      double total = total_;
      for (Index t = 0; t < b.cols(); ++t) {
        auto alpha = Column::Map(&alphas(0, t), lanes);
        alpha = ahead.cwiseProduct(Column::Map(b.data() + t * lanes, lanes));
        total = alpha.sum();
        if (total < 1 / detail::kRescale) [[unlikely]] {
          sound_ = total > 1e-135;
          if (!sound_) return;
          while (total < 1 / detail::kRescale) {
            alpha *= detail::kRescale;
            total *= detail::kRescale;
            ++rescalings_;
          }
        }
        detail::multiply(ahead, transposed, alpha);
      }
      Column::Map(ahead_.data(), lanes) = ahead;
      total_ = total;
    });
  }

  /// False if some frame left so little that underflow may have mattered.
  [[nodiscard]] bool sound() const { return sound_; }

  /// Less the sum of the frames' largest log densities.
  [[nodiscard]] double log_likelihood() const {
    return std::log(total_) - static_cast<double>(rescalings_) * 100 * std::numbers::ln2;
  }

 private:
  const PaddedChain* chain_;
  Vector ahead_;  // A' alpha
  double total_ = 1;
  Index rescalings_ = 0;
  bool sound_ = true;
};

/// Turns alphas into the states' posteriors, and adds the expected moves to `moves`. Returns false,
/// having added nothing, if underflow may have mattered.
inline bool backward(const PaddedChain& chain, Lattice b, Lattice alphas, Matrix& moves) {
  return with_lanes(b.rows(), [&](auto size) {
    using Column = Eigen::Matrix<double, size, 1>;
    const Index lanes = b.rows();
    detail::Square<size> transitions = chain.transitions;
    auto pairs = Eigen::Matrix<double, size, size>::Zero(lanes, lanes).eval();
    Column beta = Column::Ones(lanes);
    Column behind(lanes);
    alphas.col(b.cols() - 1) /= alphas.col(b.cols() - 1).sum();
    for (Index t = b.cols() - 2; t >= 0; --t) {
      behind = beta.cwiseProduct(Column::Map(&b(0, t + 1), lanes));
      if (const double total = behind.sum(); total < 1 / detail::kRescale) [[unlikely]] {
        if (!(total > 1e-135)) return false;
        behind /= total;
      }
      detail::multiply(beta, transitions, behind);
      auto alpha = Column::Map(&alphas(0, t), lanes);
      const double overlap = alpha.dot(beta);
      if (!(overlap > 1e-100)) return false;
      alpha *= 1 / overlap;
      for (Index k = 0; k < (size == Eigen::Dynamic ? chain.states : size); ++k)
        pairs.col(k) += alpha * behind[k];
      alpha.array() *= beta.array();
    }
    decltype(pairs)::Map(moves.data(), lanes, lanes) += pairs.cwiseProduct(transitions);
    return true;
  });
}

}  // namespace ilk::sequence
