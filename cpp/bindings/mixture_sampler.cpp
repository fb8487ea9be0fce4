// The exact sampler of the infinite Gaussian mixture.
#include "common.hpp"
#include "ilk/mixture/gibbs.hpp"
#include "mixture_state.hpp"

namespace ilk::bindings {
namespace {

using namespace mixture;

py::dict fields_of(Draws draws) {
  py::dict fields;
  fields["labels"] = std::move(draws.labels);
  fields["n_components"] = std::move(draws.n_components);
  fields["log_joint"] = std::move(draws.log_joint);
  fields["concentration"] = std::move(draws.concentration);
  fields["chain"] = std::move(draws.chain);
  return fields;
}

}  // namespace

void register_mixture_sampler(py::module_ module) {
  py::class_<SamplerOptions>(module, "SamplerOptions", py::module_local())
      .def(py::init<Index, Index, Index, Index, bool, std::optional<double>, double, double,
                    std::uint64_t>());
  py::class_<NormalInverseWishart>(module, "NormalInverseWishart", py::module_local())
      .def(py::init<Vector, double, double, Matrix>())
      .def("validate", &NormalInverseWishart::validate);

  module.def("gibbs", [](const py::array& array, const NormalInverseWishart& prior,
                         const SamplerOptions& options, int threads, const py::object& progress) {
    const auto table = view_of<double>(array);
    return fields_of(run_released(threads, progress, [&](const Runner& runner) {
      return gibbs(table, prior, options, runner);
    }));
  });
  module.def("sample_posterior",
             [](const py::array& array, const py::dict& state, const SamplerOptions& options,
                int threads, const py::object& progress) {
               const auto table = view_of<double>(array);
               const Model model = model_of(state);
               return fields_of(run_released(threads, progress, [&](const Runner& runner) {
                 return sample_posterior(model, table, options, runner);
               }));
             });
  module.def("split_r_hat", [](const Vector& values, const Labels& chain) {
    require(values.size() == chain.size(), "each draw needs one chain number");
    return split_r_hat(values, chain);
  });
  module.def("coclustering", [](const Eigen::Ref<const RowMatrix<int>>& labels, int threads) {
    return run_released(threads, py::none(),
                        [&](const Runner& runner) { return coclustering(labels, runner); });
  });
}

}  // namespace ilk::bindings
