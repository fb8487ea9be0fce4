// The hidden chain of an HMM, and the categorical distributions that it is made of.
#pragma once

#include <cmath>

#include "ilk/core/errors.hpp"
#include "ilk/sequence/lanes.hpp"

namespace ilk::sequence {

inline constexpr Index kStateLimit = 2048;

template <class Rows>
void require_distributions(const char* name, const Eigen::MatrixBase<Rows>& rows) {
  for (Index i = 0; i < rows.rows(); ++i)
    require((rows.row(i).array() >= 0).all() && std::abs(rows.row(i).sum() - 1) < 1e-5, name,
            " must hold probabilities that sum to 1, but row ", i, " sums to ", rows.row(i).sum(),
            " and its least is ", rows.row(i).minCoeff());
}

/// The Dirichlet posterior's mode in each row. Zeros stay zero, and a row with no counts stays put.
template <class Rows, class Counts>
void update_distributions(Rows&& rows, const Counts& counts, const RowMatrix<double>& prior) {
  const auto weight = [&](Index i, Index j) {
    return rows(i, j) > 0 ? std::max(counts(i, j) + (prior.size() > 0 ? prior(i, j) - 1 : 0), 0.0)
                          : 0;
  };
  for (Index i = 0; i < rows.rows(); ++i) {
    double total = 0;
    for (Index j = 0; j < rows.cols(); ++j) total += weight(i, j);
    if (!(total > 1e-200)) continue;
    for (Index j = 0; j < rows.cols(); ++j) rows(i, j) = weight(i, j) / total;
  }
}

/// The log of a Dirichlet prior's density, up to a constant. An empty prior is flat.
template <class Rows>
double log_dirichlet(const Rows& rows, const RowMatrix<double>& prior) {
  double sum = 0;
  for (Index i = 0; i < prior.rows(); ++i)
    for (Index j = 0; j < prior.cols(); ++j)
      if (rows(i, j) > 0) sum += (prior(i, j) - 1) * std::log(rows(i, j));
  return sum;
}

inline void require_prior(const char* name, const RowMatrix<double>& prior, Index rows,
                          Index columns) {
  require(prior.size() == 0 || (prior.rows() == rows && prior.cols() == columns &&
                                prior.allFinite() && prior.minCoeff() >= 0),
          name, " must be ", rows, " by ", columns, ", finite and not negative");
}

struct MarkovChain {
  Vector start;
  RowMatrix<double> transitions;  ///< from the row's state to the column's

  [[nodiscard]] Index states() const { return start.size(); }

  void validate() const {
    require(states() >= 1 && states() <= kStateLimit, "there must be from 1 to ", kStateLimit,
            " states, but there are ", states());
    require(transitions.rows() == states() && transitions.cols() == states(), "transmat is ",
            transitions.rows(), " by ", transitions.cols(), ", but startprob has ", states(),
            " states");
    require_distributions("startprob", start.transpose());
    require_distributions("transmat", transitions);
  }

  /// Every allowed move is equally likely. Left to right, a state is kept or left for the next.
  static MarkovChain uniform(Index states, bool left_to_right) {
    require(states >= 1 && states <= kStateLimit, "there must be from 1 to ", kStateLimit,
            " states, but there are ", states);
    const double each = 1 / static_cast<double>(states);
    if (!left_to_right)
      return {Vector::Constant(states, each), RowMatrix<double>::Constant(states, states, each)};
    MarkovChain chain{Vector::Unit(states, 0), RowMatrix<double>::Identity(states, states)};
    for (Index k = 0; k + 1 < states; ++k) chain.transitions.block(k, k, 1, 2).setConstant(0.5);
    return chain;
  }
};

/// The chain with its states padded to a lattice's.
struct PaddedChain {
  Index states = 0;
  Vector start;
  Matrix transitions, transposed;
  bool forgetful = false;  ///< no move is so rare that a state lost to underflow could matter

  void set(const MarkovChain& chain) {
    states = chain.states();
    start.setZero(lanes_for(states));
    start.head(states) = chain.start;
    transitions.setZero(lanes(), lanes());
    transitions.topLeftCorner(states, states) = chain.transitions;
    transposed = transitions.transpose();
    forgetful = chain.transitions.minCoeff() > 1e-100;
  }

  [[nodiscard]] Index lanes() const { return start.size(); }
};

}  // namespace ilk::sequence
