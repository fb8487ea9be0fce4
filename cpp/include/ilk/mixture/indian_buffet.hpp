// The Indian buffet: each row is the sum of some hidden features, and nobody says how many exist.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

#include "ilk/core/data.hpp"
#include "ilk/mixture/buffet/search.hpp"
#include "ilk/mixture/buffet/start.hpp"

namespace ilk::mixture {

struct BuffetOptions {
  static constexpr Index kFeatureLimit = 500;
  Index max_components = 64;
  std::uint64_t seed = 0;
};

struct BuffetModel {
  RowMatrix<double> components;  ///< one feature in each row, the commonest first
  Vector shares;                 ///< the probability that a row has each
  double noise = 1;              ///< a standard deviation

  void validate() const {
    require(shares.size() == components.rows() && shares.size() <= BuffetOptions::kFeatureLimit &&
                components.cols() > 0 && components.allFinite() &&
                (shares.array() > 0 && shares.array() < 1).all() && noise > 0 &&
                std::isfinite(noise),
            "the model's components, shares and noise do not agree");
  }
};

using Assignments = RowMatrix<std::uint8_t>;

struct BuffetResult {
  BuffetModel model;
  Assignments assignments;
};

/// The most probable features of each row.
template <class Scalar>
Assignments transform(const BuffetModel& model, const TableView<Scalar>& table,
                      const Runner& runner = Runner()) {
  model.validate();
  require_table(table);
  require(table.cols() == model.components.cols(), "X has ", table.cols(),
          " columns, but the model was fitted on ", model.components.cols());
  const buffet::Encoder encoder(model.components / model.noise, model.shares, 1);
  Assignments assignments(table.rows(), model.shares.size());
  runner.parallel_blocks(table.rows(), 128, model.components.size(), [&](Index first, Index last) {
    require_moderate(table, first, last);
    const RowMatrix<double> block =
        table.middleRows(first, last - first).template cast<double>() / model.noise;
    assignments.middleRows(first, last - first) =
        encoder.encode(block).transpose().template cast<std::uint8_t>();
  });
  return assignments;
}

namespace buffet {

inline BuffetModel model_of(const Chain& chain, double unit) {
  std::vector<Index> order(chain.size());
  std::iota(order.begin(), order.end(), 0);
  const Vector shares = chain.shares();
  std::ranges::stable_sort(order, std::greater{}, [&](Index k) { return shares[k]; });
  return {chain.loadings()(order, Eigen::all) * unit, shares(order),
          std::sqrt(chain.hyper().noise) * unit};
}

// Starts from independent components. Unless that is plainly right, it takes the best of four
// starts, one of them from nothing.
inline Search first_search(const Rows& rows, Index most, const Random& random,
                           const Runner& runner) {
  const Principal principal = principal_components(rows, most + 8, random.keyed(-1), runner);
  const Index signal = std::min(principal.signal, most);
  const Index generous = std::min({principal.scores.cols(), signal + 8, most, rows.rows() / 8});
  const std::array<Index, 4> counts = {signal, 0, generous, signal};
  const auto start = [&](Index s) {
    Random own = random.keyed(s);
    Columns columns = independent_features(principal, counts[s], own.fork(), runner);
    if (std::ssize(columns) < most)
      columns.emplace_back(Column::Ones(rows.rows()));  // a background
    Search search(Chain(rows, std::move(columns), {}, most), own, runner);
    search.improve(true);
    return search;
  };
  Search best = start(0);
  // No model has fewer features than the signal has directions, or explains more than they do.
  Search simplest = best;
  simplest.simplify();
  const Chain& first = simplest.chain();
  const Index varying =
      (first.shared().diagonal().array() < static_cast<double>(rows.rows())).count();
  if (varying <= signal && first.hyper().noise < 1.02 * principal.noise + 2 * kLeastNoise)
    return simplest;
  std::vector<Search> others(3, best);
  runner.parallel_for(3, 100 * rows.size(), [&](Index s) { others[s] = start(s + 1); });
  for (Search& other : others)
    if (other.beats(best)) best = std::move(other);
  return best;
}

// Searches the first rows, then samples ever more of them until it has them all.
inline BuffetModel fit_shuffled(RowMatrix<double> rows, Index most, Random random,
                                const Runner& runner) {
  constexpr Index kFirstRows = 1500;
  const Index n = rows.rows();
  const double norm = Vector::Map(rows.data(), rows.size()).stableNorm();
  require(norm == 0 || norm > 1e-280, "the numbers are all under 1e-280; rescale them");
  const double unit = norm > 0 ? norm / std::sqrt(static_cast<double>(rows.size())) : 1;
  rows /= unit;
  const auto first = [&](Index count) { return Rows(rows.data(), count, rows.cols()); };
  Index count = std::min(n, kFirstRows);
  Search search = first_search(first(count), most, random.fork(), runner);
  while (count < n) {
    runner.report(std::log(static_cast<double>(count)) / std::log(static_cast<double>(n)) / 2);
    count = n > 16 * count ? 8 * count : n;
    const Assignments bits = transform(model_of(search.chain(), 1), view(first(count)), runner);
    Chain chain(first(count), {bits.colwise().begin(), bits.colwise().end()},
                search.chain().hyper(), most);
    search = {std::move(chain), random.fork(), runner};
    search.improve(false);
  }
  search.simplify();
  return model_of(search.chain(), unit);
}

// Adds to the feature that all rows have, which is made first if need be.
inline void add_background(BuffetModel& model, const Eigen::RowVectorXd& values,
                           double share_of_all, Index most) {
  if (model.shares.size() == 0 || model.shares[0] < share_of_all) {
    const Index kept = std::min(model.shares.size(), most - 1);
    BuffetModel wider{RowMatrix<double>::Zero(kept + 1, values.size()),
                      Vector::Constant(kept + 1, share_of_all), model.noise};
    wider.components.bottomRows(kept) = model.components.topRows(kept);
    wider.shares.tail(kept) = model.shares.head(kept);
    model = std::move(wider);
  }
  model.components.row(0) += values;
}

}  // namespace buffet

/// Constant columns have no noise, and are set aside so that they do not dilute the others'.
template <class Scalar>
BuffetResult indian_buffet(const TableView<Scalar>& table, const BuffetOptions& options = {},
                           const Runner& runner = Runner()) {
  const Index n = table.rows();
  const Index most = options.max_components;
  require(most >= 1 && most <= BuffetOptions::kFeatureLimit, "max_components must be from 1 to ",
          BuffetOptions::kFeatureLimit, ", but is ", most);
  require_table(table);
  require_moderate(table, 0, n);
  Eigen::RowVectorXd constants = table.row(0).template cast<double>();
  std::vector<Index> varying;
  for (Index j = 0; j < table.cols(); ++j)
    if ((table.col(j).array() != table(0, j)).any()) varying.push_back(j);
  if (varying.empty()) {
    varying.resize(table.cols());
    std::iota(varying.begin(), varying.end(), 0);
  }
  constants(varying).setZero();

  Random random(options.seed);
  RowMatrix<double> shuffled(n, std::ssize(varying));
  for (Index i = 0; i < n; ++i) {
    const Index other = random.below(i + 1);
    if (other < i) shuffled.row(i) = shuffled.row(other);
    for (Index j = 0; j < shuffled.cols(); ++j) shuffled(other, j) = table(i, varying[j]);
  }
  BuffetModel model = buffet::fit_shuffled(std::move(shuffled), most, random, runner);
  RowMatrix<double> components = RowMatrix<double>::Zero(model.shares.size(), table.cols());
  components(Eigen::all, varying) = model.components;
  model.components = std::move(components);
  if (!constants.isZero(0))
    buffet::add_background(model, constants, static_cast<double>(n) / static_cast<double>(n + 1),
                           most);
  Assignments assignments = transform(model, table, runner);
  return {std::move(model), std::move(assignments)};
}

}  // namespace ilk::mixture
