// The E step: what a model expects of the starts, moves and emissions in some sequences.
#pragma once

#include <algorithm>
#include <vector>

#include "ilk/sequence/hmm.hpp"

namespace ilk::sequence {

/// The states are padded to the lanes. The counts of separate data add up.
template <class Emissions>
struct Counts {
  double log_likelihood = 0;
  Vector starts;
  Matrix moves;
  typename Emissions::Lanes::Sums emitted;

  Counts& operator+=(const Counts& other) {
    log_likelihood += other.log_likelihood;
    starts += other.starts;
    moves += other.moves;
    emitted += other.emitted;
    return *this;
  }
};

/// Keeps its memory from one step to the next. The sequences must outlive it.
template <class Emissions>
class Expectation {
 public:
  explicit Expectation(const Sequences& data) : data_(data), firsts_(shares_of(data)) {
    for (std::size_t share = 1; share < firsts_.size(); ++share) shares_.emplace_back(model_);
  }
  Expectation(const Expectation&) = delete;
  Expectation& operator=(const Expectation&) = delete;

  const Counts<Emissions>& given(const Hmm<Emissions>& model, const Runner& runner) {
    return count(model, runner, [&](Share& share, Index s) {
      Lattice posteriors = share.smoother.room(data_.length(s));
      const double log_likelihood =
          share.smoother.smooth(data_, s, posteriors, share.counts.moves, runner);
      require_possible(log_likelihood, data_, s);
      share.counts.log_likelihood += log_likelihood;
      return posteriors;
    });
  }

  /// The counts if each frame's state were known.
  const Counts<Emissions>& given_states(const Hmm<Emissions>& model, const Labels& states,
                                        const Runner& runner) {
    return count(model, runner, [&](Share& share, Index s) {
      const auto path = states.segment(data_.start(s), data_.length(s));
      Lattice certain = share.smoother.room(path.size());
      certain.setZero();
      for (Index t = 0; t < path.size(); ++t) certain(path[t], t) = 1;
      for (Index t = 1; t < path.size(); ++t) share.counts.moves(path[t - 1], path[t]) += 1;
      return certain;
    });
  }

 private:
  struct Share {
    explicit Share(const PreparedHmm<Emissions>& model) : smoother(model) {}
    Smoother<Emissions> smoother;
    Counts<Emissions> counts;
  };

  template <class Infer>
  const Counts<Emissions>& count(const Hmm<Emissions>& model, const Runner& runner,
                                 const Infer& infer) {
    model_.set(model);
    model_.emissions.require_fits(data_);
    runner.parallel_for(std::ssize(shares_), data_.total_length() * model_.work(), [&](Index i) {
      Counts<Emissions>& counts = shares_[i].counts;
      counts.log_likelihood = 0;
      counts.starts.setZero(model_.chain.lanes());
      counts.moves.setZero(model_.chain.lanes(), model_.chain.lanes());
      model_.emissions.clear(counts.emitted);
      for (Index s = firsts_[i]; s < firsts_[i + 1]; ++s) {
        const Lattice posteriors = infer(shares_[i], s);
        counts.starts += posteriors.col(0);
        add_emissions(data_.start(s), posteriors, counts.emitted, runner);
      }
    });
    for (std::size_t i = 1; i < shares_.size(); ++i) shares_[0].counts += shares_[i].counts;
    return shares_[0].counts;
  }

  // A long sequence is summed in a few pieces, which threads can share.
  void add_emissions(Index start, const Lattice& posteriors, typename Emissions::Lanes::Sums& sums,
                     const Runner& runner) const {
    constexpr Index kBlock = Smoother<Emissions>::kBlock;
    const Index piece = std::max<Index>(4096, ceil_div(posteriors.cols(), 8));
    std::vector<typename Emissions::Lanes::Sums> later(ceil_div(posteriors.cols(), piece) - 1);
    runner.parallel_blocks(posteriors.cols(), piece, model_.emissions.work(),
                           [&](Index first, Index last) {
                             auto& own = first == 0 ? sums : later[first / piece - 1];
                             if (first > 0) model_.emissions.clear(own);
                             for (Index t = first; t < last; t += kBlock) {
                               runner.poll();
                               const Index end = std::min(t + kBlock, last);
                               model_.emissions.add(data_.frames(start + t, start + end),
                                                    columns_of(posteriors, t, end), own);
                             }
                           });
    for (const auto& part : later) sums += part;
  }

  const Sequences& data_;
  std::vector<Index> firsts_;
  PreparedHmm<Emissions> model_;
  std::vector<Share> shares_;
};

}  // namespace ilk::sequence
