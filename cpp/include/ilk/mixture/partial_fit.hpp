// Fits a stream batch by batch, in memory that does not grow with the stream.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <span>
#include <utility>
#include <vector>

#include "ilk/mixture/fit.hpp"
#include "ilk/mixture/generate.hpp"

namespace ilk::mixture {

namespace detail {

/// How many rows it takes to settle the scales, the noise floor and the covariance family.
inline Index settling_rows(Index columns) {
  return std::clamp<Index>((Index{1} << 21) / columns, 64, 2000);
}

/// Whether a count has passed a step of a geometric grid: work done at those steps stays linear.
inline bool passes_step(double before, double after) {
  return before < 1 || std::floor(4 * std::log(before)) != std::floor(4 * std::log(after));
}

template <class Scalar>
void hold_rows(Model& model, const WeightedTable<Scalar>& data) {
  const Index before = model.early_rows.rows();
  model.early_rows.conservativeResize(before + data.size(), data.columns());
  model.early_weights.conservativeResize(before + data.size());
  for (Index i = 0; i < data.size(); ++i) {
    model.early_rows.row(before + i) = data.row(i).template cast<double>();
    model.early_weights[before + i] = data.weight(i);
  }
}

/// Whether a column that was constant or empty until now has another value in this batch.
inline bool wakes_a_column(const Columns& columns, const Ranges& batch) {
  const auto centre = columns.centre.array();
  return (columns.scale.array() == 0 && batch.low <= batch.high &&
          (batch.low != centre || batch.high != centre))
      .any();
}

/// Fills the early rows with weighted stand-ins for the past, so that it can be fitted anew.
inline void replay_past(Model& model, Index budget, Random random) {
  const Index most = std::max(budget / model.n_components(), 2 * model.base.block_size() + 8);
  std::vector<Vector> rows;
  std::vector<double> weights;
  for (const Moments& part : model.summary.parts) {
    const auto count =
        static_cast<Index>(std::min(std::ceil(part.count), static_cast<double>(most)));
    const Matrix stand_ins = rows_like(part, count, random);
    for (Index i = 0; i < count; ++i) rows.push_back(model.columns.restore(stand_ins.row(i)));
    weights.resize(rows.size(),
                   part.count / static_cast<double>(count) / model.evidence_per_weight);
  }
  model.replayed = std::ssize(rows);
  model.early_weights = Vector::Map(weights.data(), model.replayed);
  model.early_rows.resize(model.replayed, model.columns.size());
  for (Index i = 0; i < model.replayed; ++i) model.early_rows.row(i) = rows[i];
}

/// Fits the early rows from scratch, and lets go of them if there are enough.
inline void refit_early_rows(Model& model, bool enough, const Options& options,
                             const Runner& runner) {
  // Stand-ins lie on no grid, so the noise of the rows that they stand for is carried over.
  const Vector least_noise = model.replayed > 0 ? model.noise() : Vector();
  const WeightedTable held(
      view(model.early_rows),
      {model.early_weights.data(), static_cast<std::size_t>(model.early_weights.size())});
  Model refitted = fit_table(held, options, least_noise, runner).model;
  if (!enough) {
    refitted.early_rows = std::move(model.early_rows);
    refitted.early_weights = std::move(model.early_weights);
    refitted.replayed = model.replayed;
  }
  model = std::move(refitted);
}

template <class Scalar>
void absorb_batch(Model& model, const WeightedTable<Scalar>& data, const Options& options,
                  Random random, const Runner& runner) {
  // An automatic tie is undone, because a cluster yet to come may have another shape.
  const Covariance held = model.covariance();
  const Covariance type = held == Covariance::kDiagonal             ? held
                          : options.covariance == Covariance::kTied ? Covariance::kTied
                                                                    : Covariance::kFull;
  if (type != held) relearn_prior(model, type, runner);
  const Standardiser standardiser(model.columns);
  const Index batch = batch_rows(standardiser.dimension());
  Rows rows;
  for (Index first = 0; first < data.size(); first += batch) {
    const Index last = std::min(data.size(), first + batch);
    const Sample sample = take_range(data, first, last, runner);
    const auto pick = [&](Index i) {
      return std::pair(sample.rows[i], sample.weights[i] * model.evidence_per_weight);
    };
    standardiser.load(data, sample.size(), pick, rows, runner);
    const Index components = model.n_components();
    const double count = model.summary.count();
    absorb(model, rows, model.summary, options, random.fork(), runner);
    if (model.n_components() != components || passes_step(count, model.summary.count()))
      relearn_prior(model, type, runner);
    runner.report(static_cast<double>(last) / static_cast<double>(data.size()));
  }
  form_clusters(model, options, runner);
  Vector sizes(model.n_components());
  for (Index k = 0; k < sizes.size(); ++k) sizes[k] = model.summary.parts[k].count;
  sort_by_size(model, sizes);
}

}  // namespace detail

/// Continues `model`, which may be empty or come from fit(), and labels the batch.
/// A new stream's first rows are held and refitted as they come, and let go once there are enough.
/// A column that starts to vary begins that phase again, on stand-ins for the past.
template <class Scalar>
Result partial_fit(Model model, const TableView<Scalar>& table, const Options& options = {},
                   std::span<const double> weights = {}, const Runner& runner = Runner()) {
  options.validate(table.cols());
  const bool fresh = model.n_components() == 0;
  const WeightedTable data(table, weights);
  const Index enough = detail::settling_rows(table.cols());
  if (fresh) {
    Result result = fit(table, options, weights, runner);
    if (data.size() < enough) detail::hold_rows(result.model, data);
    return result;
  }
  model.require_columns(table.cols());
  const bool diagonal = options.covariance == Covariance::kDiagonal;
  require(options.covariance == Covariance::kAuto || model.base.dimension() == 1 ||
              diagonal == is_diagonal(model.base.scale),
          "a stream cannot change between diagonal and other covariances; fit a new model");
  Random random = Random(options.seed).keyed(std::bit_cast<Index>(model.summary.count()));
  bool refit = detail::wakes_a_column(model.columns, column_ranges(data, runner));
  if (refit && model.early_rows.rows() == 0) detail::replay_past(model, enough / 2, random.fork());
  const Index before = model.early_rows.rows() - model.replayed;
  const Index after = before + data.size();
  if (model.early_rows.rows() > 0) {
    detail::hold_rows(model, data);
    refit = refit || after >= enough ||
            detail::passes_step(static_cast<double>(before), static_cast<double>(after));
  }
  if (refit)
    detail::refit_early_rows(model, after >= enough, options, runner);
  else
    detail::absorb_batch(model, data, options, random, runner);
  auto [labels, component_labels] = predict(model, table, runner);
  return {std::move(model), std::move(labels), std::move(component_labels)};
}

}  // namespace ilk::mixture
