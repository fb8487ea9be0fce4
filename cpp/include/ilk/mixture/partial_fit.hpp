// Fits a stream batch by batch, in memory that does not grow with the stream.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>
#include <vector>

#include "ilk/mixture/fit.hpp"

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

/// Brings into the components each column that was constant or empty until this batch.
/// Returns whether there was any; the prior must then be learned anew.
template <class Scalar>
bool activate_columns(Model& model, const WeightedTable<Scalar>& data, Ranges ranges, Random random,
                      const Runner& runner) {
  Columns& columns = model.columns;
  std::vector<Index> waking;
  for (Index j = 0; j < columns.size(); ++j) {
    if (columns.scale[j] > 0 || ranges.low[j] > ranges.high[j]) continue;
    if (std::isnan(columns.centre[j])) columns.centre[j] = ranges.low[j];
    ranges.low[j] = std::min(ranges.low[j], columns.centre[j]);
    ranges.high[j] = std::max(ranges.high[j], columns.centre[j]);
    if (ranges.low[j] < ranges.high[j]) waking.push_back(j);
  }
  if (waking.empty()) return false;
  const ColumnSurvey survey =
      survey_columns(data, draw_sample(data, 2048, random, runner), ranges, runner);
  const std::vector<Index> before = columns.active();
  columns.scale(waking) = survey.columns.scale(waking);
  const std::vector<Index> after = columns.active();
  std::vector<Index> places;
  places.reserve(before.size());
  for (const Index j : before) places.push_back(std::ranges::lower_bound(after, j) - after.begin());
  Vector floor = survey.floor(after);
  floor(places) = model.floor;
  model.floor = std::move(floor);
  // The past rows sit at the column's centre.
  const bool diagonal = model.covariance() == Covariance::kDiagonal;
  for (Moments& part : model.summary.parts) {
    Moments wider(std::ssize(after), diagonal);
    wider.count = part.count;
    wider.mean(places) = part.mean;
    if (diagonal)
      wider.scatter(places, 0) = part.scatter;
    else
      wider.scatter(places, places) = part.scatter;
    part = std::move(wider);
  }
  return true;
}

template <class Scalar>
void absorb_batch(Model& model, const WeightedTable<Scalar>& data, const Ranges& ranges,
                  const Options& options, const Runner& runner) {
  const double count_before = model.summary.count();
  Random random = Random(options.seed).keyed(std::bit_cast<Index>(count_before));
  const bool untie = model.base.tied() && options.covariance != Covariance::kTied;
  const Covariance type = untie ? Covariance::kFull : model.covariance();
  if (activate_columns(model, data, ranges, random.fork(), runner) || untie)
    relearn_prior(model, type, runner);
  const Standardiser standardiser(model.columns);
  const Index batch = batch_rows(standardiser.dimension());
  Rows rows;
  for (Index first = 0; first < data.size(); first += batch) {
    standardiser.load_range(data, first, batch, model.evidence_per_weight, rows, runner);
    const Index components = model.n_components();
    const double count = model.summary.count();
    absorb(model, rows, model.summary, options, random.fork(), runner);
    if (model.n_components() != components || passes_step(count, model.summary.count()))
      relearn_prior(model, type, runner);
    runner.report(static_cast<double>(first + rows.size()) / static_cast<double>(data.size()));
  }
}

}  // namespace detail

/// Continues `model`, which may be empty or come from fit(), and labels the batch.
/// A new stream's first rows are held and refitted as they come, and let go once there are enough.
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
  const Ranges ranges = column_ranges(data, runner);
  const Index held = model.early_rows.rows();
  if (held > 0) detail::hold_rows(model, data);
  const Index now_held = model.early_rows.rows();
  if (held > 0 && (now_held >= enough ||
                   detail::passes_step(static_cast<double>(held), static_cast<double>(now_held)))) {
    Model refitted = fit(view(model.early_rows), options,
                         {model.early_weights.data(), static_cast<std::size_t>(now_held)}, runner)
                         .model;
    if (now_held < enough) {
      refitted.early_rows = std::move(model.early_rows);
      refitted.early_weights = std::move(model.early_weights);
    }
    model = std::move(refitted);
  } else {
    detail::absorb_batch(model, data, ranges, options, runner);
    detail::form_clusters(model, options, runner);
    Vector sizes(model.n_components());
    for (Index k = 0; k < sizes.size(); ++k) sizes[k] = model.summary.parts[k].count;
    detail::sort_by_size(model, sizes);
  }
  auto [labels, component_labels] = predict(model, table, runner);
  return {std::move(model), std::move(labels), std::move(component_labels)};
}

}  // namespace ilk::mixture
