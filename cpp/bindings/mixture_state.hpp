// A fitted mixture as a dictionary of NumPy arrays. The keys are part of the saved-model format.
#pragma once

#include "common.hpp"
#include "ilk/mixture/model.hpp"

namespace ilk::bindings {

/// Stacks one matrix from each item into an (items, rows, columns) array.
template <class Item>
Doubles stack(const std::vector<Item>& items, Matrix Item::* field) {
  const Matrix& first = items.front().*field;
  Doubles result({std::ssize(items), first.rows(), first.cols()});
  for (Index k = 0; k < std::ssize(items); ++k)
    RowMatrix<double>::Map(result.mutable_data(k), first.rows(), first.cols()) = items[k].*field;
  return result;
}

template <class Item>
RowMatrix<double> stack(const std::vector<Item>& items, Vector Item::* field) {
  RowMatrix<double> result(std::ssize(items), (items.front().*field).size());
  for (Index k = 0; k < result.rows(); ++k) result.row(k) = items[k].*field;
  return result;
}

template <class Item>
Vector stack(const std::vector<Item>& items, double Item::* field) {
  Vector result(std::ssize(items));
  for (Index k = 0; k < result.size(); ++k) result[k] = items[k].*field;
  return result;
}

/// Calls visit(key, field) on each field that is stored as it is.
template <class Model, class Visit>
void visit_fields(Model& model, const Visit& visit) {
  visit("centre", model.columns.centre);
  visit("scale", model.columns.scale);
  visit("prior_mean", model.base.mean);
  visit("prior_kappa", model.base.kappa);
  visit("prior_dof", model.base.dof);
  visit("prior_scale", model.base.scale);
  visit("floor", model.floor);
  visit("concentration", model.concentration);
  visit("evidence_per_weight", model.evidence_per_weight);
  visit("overlap", model.summary.overlap);
  visit("radial", model.summary.radial);
  visit("factors", model.factors);
  visit("cluster_of", model.cluster_of);
  visit("early_rows", model.early_rows);
  visit("early_weights", model.early_weights);
  visit("replayed", model.replayed);
}

inline py::dict state_of(const mixture::Model& model) {
  py::dict state;
  visit_fields(model, [&](const char* key, const auto& field) {
    state[key] = py::cast(field, py::return_value_policy::copy);
  });
  state["counts"] = stack(model.summary.parts, &mixture::Moments::count);
  state["means"] = stack(model.summary.parts, &mixture::Moments::mean);
  state["scatters"] = stack(model.summary.parts, &mixture::Moments::scatter);
  return state;
}

inline mixture::Model model_of(const py::dict& state) {
  const auto read = [&]<class Field>(const char* key, Field& field) {
    require(state.contains(key), "the model lacks its ", key);
    py::detail::make_caster<Field> caster;
    require(caster.load(state[key], true), "the model's ", key, " has the wrong type or shape");
    field = py::detail::cast_op<Field>(std::move(caster));
  };
  mixture::Model model;
  visit_fields(model, read);
  Vector counts;
  RowMatrix<double> means;
  Doubles scatters;
  read("counts", counts);
  read("means", means);
  read("scatters", scatters);
  require(
      scatters.ndim() == 3 && scatters.shape(0) == counts.size() && means.rows() == counts.size(),
      "the model's counts, means and scatters do not match");
  model.summary.parts.resize(counts.size());
  for (Index k = 0; k < counts.size(); ++k) {
    mixture::Moments& part = model.summary.parts[k];
    part.count = counts[k];
    part.mean = means.row(k);
    part.scatter =
        RowMatrix<double>::Map(scatters.data() + k * scatters.shape(1) * scatters.shape(2),
                               scatters.shape(1), scatters.shape(2));
  }
  model.validate();
  return model;
}

}  // namespace ilk::bindings
