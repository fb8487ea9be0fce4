// Mean shift.
#include "ilk/mixture/mean_shift.hpp"
#include "common.hpp"

namespace ilk::bindings {

void register_mean_shift(py::module_ module) {
  using namespace mixture;
  py::enum_<Kernel>(module, "Kernel", py::module_local())
      .value("flat", Kernel::kFlat)
      .value("gaussian", Kernel::kGaussian);
  py::class_<MeanShiftModel>(module, "MeanShiftModel", py::module_local())
      .def(py::init([](Kernel kernel, double bandwidth, RowMatrix<double> centres,
                       RowMatrix<double> cells, Vector weights, Labels labels) {
        MeanShiftModel model{{kernel, bandwidth},
                             std::move(centres),
                             {std::move(cells), std::move(weights)},
                             std::move(labels)};
        model.validate();
        return model;
      }));
  module.def("mean_shift", [](const py::array& array, const std::optional<Doubles>& weights,
                              std::optional<double> bandwidth, Kernel kernel, int threads,
                              const py::object& progress) {
    auto [model, labels] = with_table(array, [&](const auto& table) {
      return run_released(threads, progress, [&](const Runner& runner) {
        return mean_shift(table, {bandwidth, kernel}, span_of(weights), runner);
      });
    });
    return py::make_tuple(std::move(labels), model.smoothing.bandwidth, std::move(model.centres),
                          std::move(model.cells.points), std::move(model.cells.weights),
                          std::move(model.cell_labels));
  });
  module.def(
      "mean_shift_predict", [](const MeanShiftModel& model, const py::array& array, int threads) {
        return with_table(array, [&](const auto& table) {
          return run_released(threads, py::none(),
                              [&](const Runner& runner) { return predict(model, table, runner); });
        });
      });
}

}  // namespace ilk::bindings
