// Fitting and using the infinite Gaussian mixture.
#include "common.hpp"
#include "ilk/mixture/fit.hpp"
#include "ilk/mixture/generate.hpp"
#include "ilk/mixture/partial_fit.hpp"
#include "mixture_state.hpp"

namespace ilk::bindings {
namespace {

using namespace mixture;

// Runs job(model, table, runner) on a stored model and a table of either precision.
template <class Job>
auto on_table(const py::dict& state, const py::array& array, int threads, const Job& job) {
  const Model model = model_of(state);
  return with_table(array, [&](const auto& table) {
    return run_released(threads, py::none(),
                        [&](const Runner& runner) { return job(model, table, runner); });
  });
}

py::tuple fit_table(const py::array& array, const std::optional<Doubles>& weights,
                    const Options& options, bool streaming, const std::optional<py::dict>& state,
                    int threads, const py::object& progress) {
  Model model = state ? model_of(*state) : Model();
  Result result = with_table(array, [&](const auto& table) {
    return run_released(threads, progress, [&](const Runner& runner) {
      return streaming ? partial_fit(std::move(model), table, options, span_of(weights), runner)
                       : fit(table, options, span_of(weights), runner);
    });
  });
  return py::make_tuple(state_of(result.model), std::move(result.labels),
                        std::move(result.component_labels));
}

}  // namespace

void register_mixture(py::module_ module) {
  py::enum_<Covariance>(module, "Covariance", py::module_local())
      .value("auto", Covariance::kAuto)
      .value("full", Covariance::kFull)
      .value("diag", Covariance::kDiagonal)
      .value("tied", Covariance::kTied);
  py::class_<Options>(module, "Options", py::module_local())
      .def(py::init<Covariance, bool, Index, std::uint64_t>(), py::arg("covariance"),
           py::arg("join"), py::arg("max_components"), py::arg("seed"));

  module.def("fit", &fit_table);
  module.def("describe", [](const py::dict& state) {
    const Model model = model_of(state);
    const std::vector<Gaussian> gaussians = model.gaussians();
    return py::make_tuple(model.covariance(), stack(gaussians, &Gaussian::weight),
                          stack(gaussians, &Gaussian::mean));
  });
  module.def("covariances", [](const py::dict& state) {
    return stack(model_of(state).gaussians(), &Gaussian::covariance);
  });
  module.def("predict", [](const py::dict& state, const py::array& array, int threads) {
    Prediction found =
        on_table(state, array, threads, [](const auto&... all) { return predict(all...); });
    return py::make_tuple(std::move(found.labels), std::move(found.component_labels));
  });
  module.def("predict_proba", [](const py::dict& state, const py::array& array, int threads) {
    return on_table(state, array, threads,
                    [](const auto&... all) { return predict_proba(all...); });
  });
  module.def("density", [](const py::dict& state, const py::array& array, int threads) {
    Density found =
        on_table(state, array, threads, [](const auto&... all) { return density(all...); });
    return py::make_tuple(std::move(found.log_density), std::move(found.novelty));
  });
  module.def("generate", [](const py::dict& state, Index count, std::uint64_t seed, int threads) {
    const Model model = model_of(state);
    Generated made = run_released(threads, py::none(), [&](const Runner& runner) {
      return generate(model, count, seed, runner);
    });
    return py::make_tuple(std::move(made.rows), std::move(made.labels));
  });
}

}  // namespace ilk::bindings
