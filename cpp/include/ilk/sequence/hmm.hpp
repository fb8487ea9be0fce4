// A hidden Markov model, and the working state of one thread that runs sequences through it.
#pragma once

#include <algorithm>

#include "ilk/sequence/categorical_emissions.hpp"
#include "ilk/sequence/gaussian_lanes.hpp"
#include "ilk/sequence/log_recursions.hpp"

namespace ilk::sequence {

template <class Emissions>
struct Hmm {
  MarkovChain chain;
  Emissions emissions;

  void validate() const {
    chain.validate();
    require(emissions.states() == chain.states(), "the emissions are for ", emissions.states(),
            " states, but startprob has ", chain.states());
    emissions.validate();
  }
};

using GaussianHmm = Hmm<Gaussians>;
using CategoricalHmm = Hmm<Categoricals>;

/// A model laid out for the lanes. The model must outlive it.
template <class Emissions>
struct PreparedHmm {
  PaddedChain chain;
  typename Emissions::Lanes emissions;

  void set(const Hmm<Emissions>& model) {
    chain.set(model.chain);
    emissions.set(model.emissions);
  }

  [[nodiscard]] Index work() const { return emissions.work() + 2 * chain.transitions.size(); }
};

template <class Emissions>
class Smoother {
 public:
  static constexpr Index kBlock = 256;  ///< frames whose densities stay in the first-level cache

  explicit Smoother(const PreparedHmm<Emissions>& model) : model_(model), forward_(model.chain) {}

  /// Sequence s's log densities.
  Lattice log_densities(const Sequences& data, Index s, const Runner& runner) {
    return densities(data, s, runner, [](const Lattice&, Index) {});
  }

  /// Returns sequence s's log likelihood, writes its posteriors and adds the expected moves.
  double smooth(const Sequences& data, Index s, const Lattice& posteriors, Matrix& moves,
                const Runner& runner) {
    const Index length = data.length(s);
    double* peaks = peaks_.take(1, length).data();
    const Lattice b = densities(data, s, runner, [&](const Lattice& block, Index first) {
      exponentiate(block, peaks + first);
    });
    forward_.restart();
    for (Index first = 0; first < length && forward_.sound(); first += kBlock) {
      runner.poll();
      const Index last = std::min(first + kBlock, length);
      forward_.advance(columns_of(b, first, last), columns_of(posteriors, first, last));
    }
    if (forward_.sound() && backward(model_.chain, b, posteriors, moves))
      return forward_.log_likelihood() + Vector::Map(peaks, length).sum();
    return smooth_in_logs(model_.chain, log_densities(data, s, runner), posteriors, moves, runner);
  }

  /// Memory for some frames' posteriors, until the next call.
  Lattice room(Index frames) { return posteriors_.take(model_.chain.lanes(), frames); }

  /// For a forgetful chain this needs the forward pass alone, and no memory for the whole sequence.
  double log_likelihood(const Sequences& data, Index s, const Runner& runner) {
    const Index lanes = model_.chain.lanes();
    if (model_.chain.forgetful) {
      double peaks = 0;
      forward_.restart();
      for (Index first = 0; first < data.length(s) && forward_.sound(); first += kBlock) {
        runner.poll();
        const Lattice block = densities_.take(lanes, std::min(kBlock, data.length(s) - first));
        Lattice largest = peaks_.take(1, block.cols());
        model_.emissions.log_densities(data, data.start(s) + first, block);
        exponentiate(block, largest.data());
        forward_.advance(block, block);
        peaks += largest.sum();
      }
      if (forward_.sound()) return forward_.log_likelihood() + peaks;
    }
    Matrix moves = Matrix::Zero(lanes, lanes);
    return smooth(data, s, room(data.length(s)), moves, runner);
  }

 private:
  template <class Then>
  Lattice densities(const Sequences& data, Index s, const Runner& runner, const Then& then) {
    const Lattice all = densities_.take(model_.chain.lanes(), data.length(s));
    runner.parallel_blocks(
        all.cols(), kBlock, model_.emissions.work(), [&](Index first, Index last) {
          model_.emissions.log_densities(data, data.start(s) + first, columns_of(all, first, last));
          then(columns_of(all, first, last), first);
        });
    return all;
  }

  const PreparedHmm<Emissions>& model_;
  Forward forward_;
  LatticeStore densities_, posteriors_, peaks_;
};

inline void require_possible(double log_likelihood, const Sequences& data, Index s) {
  require(log_likelihood > kImpossible, "sequence ", data.number(s),
          " is impossible under the model");
}

/// The first sequence of each share of the work, and then their number. Shares depend on the data
/// alone, so that sums are the same on any number of threads.
inline std::vector<Index> shares_of(const Sequences& data) {
  return data.runs(std::max<Index>(2048, data.total_length() / 32));
}

}  // namespace ilk::sequence
