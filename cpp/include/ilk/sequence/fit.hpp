// Fits an HMM by EM, from states guessed by k-means or by equal stretches of time.
#pragma once

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdint>
#include <utility>
#include <vector>

#include "ilk/core/data.hpp"
#include "ilk/core/k_means.hpp"
#include "ilk/sequence/expectation.hpp"
#include "ilk/sequence/learners.hpp"

namespace ilk::sequence {

struct FitOptions {
  Index states = 1;
  bool left_to_right = false;
  Index steps = 100;
  double tolerance = 0.01;  ///< EM stops once the objective gains less; 0 runs every step
  Index starts = 1;
  std::uint64_t seed = 0;
  bool learn_start = true;
  bool learn_transitions = true;
  RowMatrix<double> start_prior = {};       ///< Dirichlet parameters in one row; flat if empty
  RowMatrix<double> transition_prior = {};  ///< likewise, in a row for each state
  Vector start = {};                        ///< where to begin, if not empty
  RowMatrix<double> transitions = {};       ///< likewise
};

template <class Emissions>
struct Fit {
  Hmm<Emissions> model;
  std::vector<double> objectives;  ///< the log likelihood plus the log prior, before each step
  bool converged = false;          ///< whether the tolerance stopped it
};

namespace detail {

inline Labels equal_stretches(const Sequences& data, Index states) {
  Labels labels(data.total_length());
  for (Index s = 0; s < data.size(); ++s)
    for (Index t = 0; t < data.length(s); ++t)
      labels[data.start(s) + t] = static_cast<int>(t * states / std::max(data.length(s), states));
  return labels;
}

template <class Learner>
Labels nearest_states(const Sequences& data, const Learner& learner, Index states, Random random,
                      const Runner& runner) {
  constexpr Index kBlock = 2048;
  const Index total = data.total_length();
  KMeans fit{learner.given_centres(), {}};
  if (fit.centres.size() == 0) {
    Labels chosen = count_from_zero(std::min(total, 256 * states));
    if (chosen.size() < total)
      for (int& frame : chosen) frame = static_cast<int>(random.below(total));
    fit = k_means(learner.points(chosen), states, total < 500 ? 2 : 5, 10, random.fork(), runner);
    if (chosen.size() == total) return std::move(fit.labels);
  }
  Labels labels(total);
  runner.parallel_blocks(total, kBlock, fit.centres.size(), [&](Index first, Index last) {
    KMeans part{fit.centres, {}};
    assign_nearest(learner.points(count_from_zero(last - first).array() + static_cast<int>(first)),
                   part);
    labels.segment(first, last - first) = part.labels;
  });
  return labels;
}

template <class Learner, class Emissions = typename Learner::Emissions>
Hmm<Emissions> first_model(const Sequences& data, const Learner& learner, const FitOptions& options,
                           Expectation<Emissions>& expectation, Random random,
                           const Runner& runner) {
  Hmm<Emissions> model{MarkovChain::uniform(options.states, options.left_to_right),
                       learner.blank(options.states)};
  MarkovChain& chain = model.chain;
  if (options.start.size() > 0) chain.start = options.start;
  if (options.transitions.size() > 0) chain.transitions = options.transitions;
  require(chain.states() == options.states, "startprob has ", chain.states(), " states, but ",
          options.states, " were asked for");
  model.validate();
  if (learner.is_given()) return model;
  // A chain that never goes back must meet its states in order.
  const bool ordered =
      chain.transitions.isUpperTriangular(0) && learner.given_centres().size() == 0;
  const Labels states = ordered ? equal_stretches(data, options.states)
                                : nearest_states(data, learner, options.states, random, runner);
  const Counts<Emissions>& counts = expectation.given_states(model, states, runner);
  if (options.transitions.size() == 0)
    update_distributions(chain.transitions,
                         counts.moves.array() + 1 / static_cast<double>(options.states), {});
  learner.begin(model.emissions, counts.emitted);
  return model;
}

}  // namespace detail

/// `emission_options` is a GaussianOptions or a CategoricalOptions.
template <class EmissionOptions, class Emissions = typename EmissionOptions::Learner::Emissions>
Fit<Emissions> fit(const Sequences& data, const FitOptions& options,
                   const EmissionOptions& emission_options, const Runner& runner = Runner()) {
  require(options.steps >= 0 && options.starts >= 1 && !std::isnan(options.tolerance),
          "the steps, starts or tolerance are out of range");
  require(data.total_length() <= kRowLimit, "there are ", data.total_length(),
          " frames; the limit is ", kRowLimit);
  require_prior("startprob_prior", options.start_prior, 1, options.states);
  require_prior("transmat_prior", options.transition_prior, options.states, options.states);
  const typename EmissionOptions::Learner learner(data, emission_options);
  Expectation<Emissions> expectation(data);
  Fit<Emissions> best;
  for (Index start = 0; start < options.starts; ++start) {
    Fit<Emissions> fit{detail::first_model(data, learner, options, expectation,
                                           Random(options.seed).keyed(start), runner),
                       {}};
    MarkovChain& chain = fit.model.chain;
    for (Index step = 0; step < options.steps && !fit.converged; ++step) {
      runner.report((static_cast<double>(start) +
                     static_cast<double>(step) / static_cast<double>(options.steps)) /
                    static_cast<double>(options.starts));
      const Counts<Emissions>& counts = expectation.given(fit.model, runner);
      const double objective = counts.log_likelihood + learner.log_prior(fit.model.emissions) +
                               log_dirichlet(chain.start.transpose(), options.start_prior) +
                               log_dirichlet(chain.transitions, options.transition_prior);
      require(std::isfinite(objective), "the likelihood overflowed; rescale the data");
      fit.converged = step > 0 && options.tolerance > 0 &&
                      objective - fit.objectives.back() < options.tolerance;
      fit.objectives.push_back(objective);
      if (options.learn_start)
        update_distributions(chain.start.transpose(), counts.starts.transpose(),
                             options.start_prior);
      if (options.learn_transitions)
        update_distributions(chain.transitions, counts.moves, options.transition_prior);
      learner.update(fit.model.emissions, counts.emitted);
    }
    if (start == 0 || (options.steps > 0 && fit.objectives.back() > best.objectives.back()))
      best = std::move(fit);
  }
  return best;
}

/// A model for each sequence: the one that fit() gives for that sequence alone.
template <class EmissionOptions, class Emissions = typename EmissionOptions::Learner::Emissions>
std::vector<Fit<Emissions>> fit_each(const Sequences& data, const FitOptions& options,
                                     const EmissionOptions& emission_options,
                                     const Runner& runner = Runner()) {
  std::vector<Fit<Emissions>> fits(data.size());
  const Runner quiet = runner.without_progress();
  std::atomic<Index> done = 0;
  runner.parallel_for(data.size(), 1000 * data.total_length(), [&](Index s) {
    fits[s] = fit(data.only(s), options, emission_options, quiet);
    runner.report(static_cast<double>(++done) / static_cast<double>(data.size()));
  });
  return fits;
}

}  // namespace ilk::sequence
