// The baseline module that says which builds of the extension this processor can run.
#include <pybind11/pybind11.h>

#include "cpu_level.hpp"

PYBIND11_MODULE(_cpu, module) { module.def("level", &ilk::bindings::cpu_level); }
