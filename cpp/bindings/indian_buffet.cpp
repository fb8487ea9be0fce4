// The Indian buffet.
#include "ilk/mixture/indian_buffet.hpp"
#include "common.hpp"

namespace ilk::bindings {

void register_indian_buffet(py::module_ module) {
  using namespace mixture;
  py::class_<BuffetModel>(module, "BuffetModel", py::module_local())
      .def(py::init<RowMatrix<double>, Vector, double>())
      .def("validate", &BuffetModel::validate);
  module.def("indian_buffet", [](const py::array& array, Index most, std::uint64_t seed,
                                 int threads, const py::object& progress) {
    BuffetResult found = with_table(array, [&](const auto& table) {
      return run_released(threads, progress, [&](const Runner& runner) {
        return indian_buffet(table, {most, seed}, runner);
      });
    });
    return py::make_tuple(std::move(found.model.components), std::move(found.model.shares),
                          found.model.noise, std::move(found.assignments));
  });
  module.def("buffet_transform", [](const BuffetModel& model, const py::array& array, int threads) {
    return with_table(array, [&](const auto& table) {
      return run_released(threads, py::none(),
                          [&](const Runner& runner) { return transform(model, table, runner); });
    });
  });
}

}  // namespace ilk::bindings
