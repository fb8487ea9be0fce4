// Exact draws from the posterior over partitions.
#pragma once

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdint>
#include <optional>
#include <vector>

#include "ilk/mixture/chain.hpp"
#include "ilk/mixture/draws.hpp"
#include "ilk/mixture/fit.hpp"

namespace ilk::mixture {

/// The most labels, draws times rows, that one call returns: 4 GB of them.
inline constexpr Index kLabelLimit = 1'000'000'000;

struct SamplerOptions {
  Index n_draws = 1000;  ///< in all; the chains share them
  Index n_chains = 4;
  Index burn_in = 100;  ///< sweeps that each chain discards first
  Index thin = 1;       ///< sweeps from one draw to the next
  bool split_merge = true;
  std::optional<double> concentration = std::nullopt;  ///< if absent, sampled under a gamma prior
  double concentration_shape = 1;
  double concentration_rate = 1;
  std::uint64_t seed = 0;

  void validate(Index rows) const {
    require(n_draws >= 1, "n_draws must be at least 1, but is ", n_draws);
    require(n_chains >= 1, "n_chains must be at least 1, but is ", n_chains);
    require(burn_in >= 0 && burn_in <= kLabelLimit, "burn_in must be from 0 to ", kLabelLimit,
            ", but is ", burn_in);
    require(thin >= 1 && thin <= kLabelLimit, "thin must be from 1 to ", kLabelLimit, ", but is ",
            thin);
    require(n_draws <= kLabelLimit / rows, n_draws, " draws of ", rows,
            " rows are too many; the limit is ", kLabelLimit, " labels");
    const auto positive = [](double value) { return value > 1e-100 && value < 1e100; };
    require(positive(concentration.value_or(1)),
            "concentration must be positive and within 1e-100 to 1e100, but is ",
            concentration.value_or(1));
    require(positive(concentration_shape) && positive(concentration_rate),
            "the shape and rate of the concentration's prior must be within 1e-100 to 1e100");
  }
};

namespace detail {

inline void record(const Chain& chain, Index at, Draws& draws) {
  std::vector<int> number(chain.n_components(), -1);
  int count = 0;
  for (Index i = 0; i < draws.labels.cols(); ++i) {
    int& own = number[chain.labels()[i]];
    if (own < 0) own = count++;
    draws.labels(at, i) = own;
  }
  draws.n_components[at] = count;
  draws.log_joint[at] = chain.log_joint();
  draws.concentration[at] = chain.concentration();
}

// Each chain starts from a search of its own, so chains that disagree reveal separate modes.
inline Draws run_chains(const RowMatrix<double>& rows, const NormalInverseWishart& prior,
                        const SamplerOptions& options, const Runner& runner) {
  const Index total = options.n_draws;
  const Index chains = std::min(options.n_chains, total);
  Draws draws{RowMatrix<int>(total, rows.rows()), Labels(total), Vector(total), Vector(total),
              Labels(total)};
  std::atomic<Index> swept = 0;
  const auto sweeps = static_cast<double>(chains * options.burn_in + total * options.thin);
  runner.parallel_for(chains, 1000 * rows.size() + 100 * total, [&](Index c) {
    Random random = Random(options.seed).keyed(c);
    const Options search{
        .covariance = is_diagonal(prior.scale) ? Covariance::kDiagonal : Covariance::kAuto,
        .join = false,
        .seed = random.bits()};
    const Labels start = fit(view(rows), search, {}, runner.without_progress()).component_labels;
    Chain chain(
        rows, prior, start,
        options.concentration.value_or(options.concentration_shape / options.concentration_rate),
        random, runner);
    // The number of proposals must not follow the state, so the start fixes it.
    const Index proposals =
        options.split_merge ? std::clamp<Index>(chain.n_components(), 1, 50) : 0;
    const auto advance = [&](Index steps) {
      while (steps-- > 0) {
        chain.sweep();
        for (Index proposal = 0; proposal < proposals; ++proposal) chain.split_or_merge();
        if (!options.concentration)
          chain.resample_concentration(options.concentration_shape, options.concentration_rate);
        runner.report(static_cast<double>(++swept) / sweeps);
      }
    };
    advance(options.burn_in);
    for (Index at = total * c / chains; at < total * (c + 1) / chains; ++at) {
      advance(options.thin);
      record(chain, at, draws);
      draws.chain[at] = static_cast<int>(c);
    }
  });
  return draws;
}

}  // namespace detail

/// Samples the Dirichlet process mixture with this prior, on the rows as they are given.
template <class Scalar>
Draws gibbs(const TableView<Scalar>& table, const NormalInverseWishart& prior,
            const SamplerOptions& options = {}, const Runner& runner = Runner()) {
  require_table(table);
  options.validate(table.rows());
  prior.validate();
  require(table.cols() == prior.dimension(), "X has ", table.cols(), " columns, but the prior has ",
          prior.dimension());
  require_no_infinity(table, 0, table.rows());
  const RowMatrix<double> rows = table.template cast<double>();
  // Past this, a component's scatter would swamp the prior's scale in double precision.
  const Eigen::ArrayXd reach = 1e7 * diagonal_of(prior.scale).array().sqrt();
  for (Index i = 0; i < rows.rows(); ++i)
    require(!((rows.row(i).transpose() - prior.mean).array().abs() > reach).any(), "row ", i,
            " lies over ten million times the root of the prior's scale from the prior's mean; "
            "choose a prior in the units of X");
  return detail::run_chains(rows, prior, options, runner);
}

/// Samples under a fitted model's learned prior. The rows are standardised, and one draw of their
/// rounding noise is put back, so that tied values do not pass for infinitely tight components.
template <class Scalar>
Draws sample_posterior(const Model& model, const TableView<Scalar>& table,
                       const SamplerOptions& options = {}, const Runner& runner = Runner()) {
  require_table(table);
  options.validate(table.rows());
  model.require_columns(table.cols());
  require_no_infinity(table, 0, table.rows());
  const std::vector<Index> active = model.columns.active();
  RowMatrix<double> rows(table.rows(), std::ssize(active));
  Random random = Random(options.seed).keyed(-1);
  for (Index i = 0; i < rows.rows(); ++i) {
    for (Index a = 0; a < rows.cols(); ++a) {
      const Index j = active[a];
      const double z =
          (static_cast<double>(table(i, j)) - model.columns.centre[j]) / model.columns.scale[j];
      rows(i, a) =
          std::clamp(z, -1e6, 1e6) + std::sqrt(12 * model.floor[a]) * (random.uniform() - 0.5);
    }
  }
  return detail::run_chains(rows, model.base, options, runner);
}

}  // namespace ilk::mixture
