// The Dirichlet process, stick breaking and the Chinese restaurant.
#include "common.hpp"
// Its converters come after the header that quietens Eigen.
#include <pybind11/functional.h>

#include "ilk/mixture/dirichlet_process.hpp"

namespace ilk::bindings {
namespace {

using namespace mixture;

py::tuple pair_of(Atoms atoms) {
  return py::make_tuple(std::move(atoms.values), std::move(atoms.weights));
}
py::tuple pair_of(Band band) {
  return py::make_tuple(std::move(band.lower), std::move(band.upper));
}

}  // namespace

void register_dirichlet_process(py::module_ module) {
  using Function = decltype(BaseMeasure::cdf);
  module.def("stick_breaking",
             [](double concentration, std::optional<Index> sticks, std::uint64_t seed) {
               return stick_breaking(concentration, sticks, Random(seed));
             });
  module.def("chinese_restaurant", [](Index customers, double concentration, std::uint64_t seed) {
    return run_released(1, py::none(), [&](const Runner& runner) {
      return chinese_restaurant(customers, concentration, Random(seed), runner);
    });
  });
  module.def("observe", [](Vector values, Vector weights, const Doubles& added,
                           const std::optional<Doubles>& added_weights) {
    return pair_of(
        observe({std::move(values), std::move(weights)}, span_of(added), span_of(added_weights)));
  });
  module.def("beta_intervals", [](const Vector& a, const Vector& b, double level) {
    return pair_of(beta_intervals(a, b, tail_of(level)));
  });

  py::class_<BaseMeasure>(module, "BaseMeasure", py::module_local())
      .def(py::init<Function, Function, double>());
  py::class_<DirichletProcess>(module, "DirichletProcess", py::module_local())
      .def(py::init([](std::vector<BaseMeasure> bases, Vector values, Vector weights) {
        return DirichletProcess(std::move(bases), {std::move(values), std::move(weights)});
      }))
      .def("concentration", &DirichletProcess::concentration)
      .def("cdf", &DirichletProcess::cdf)
      .def("band",
           [](const DirichletProcess& process, const Vector& x, double level,
              std::optional<std::uint64_t> seed, int threads) {
             return pair_of(run_released(threads, py::none(), [&](const Runner& runner) {
               return seed ? process.simultaneous_band(x, level, Random(*seed), runner)
                           : process.credible_band(x, level, runner);
             }));
           })
      .def("sample_cdf",
           [](const DirichletProcess& process, const Vector& x, Index draws, std::uint64_t seed,
              int threads) {
             return run_released(threads, py::none(), [&](const Runner& runner) {
               return process.sample_cdf(x, draws, Random(seed), runner);
             });
           })
      .def("sample_distribution",
           [](const DirichletProcess& process, std::uint64_t seed, Index draw) {
             return pair_of(process.sample_distribution(Random(seed).keyed(draw)));
           })
      .def("sample", [](const DirichletProcess& process, Index count, std::uint64_t seed) {
        return run_released(1, py::none(), [&](const Runner& runner) {
          return process.sample(count, Random(seed), runner);
        });
      });
}

}  // namespace ilk::bindings
