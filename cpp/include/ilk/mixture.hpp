// Bayesian nonparametrics: the infinite Gaussian mixture (fit, partial_fit, predict, gibbs),
// DirichletProcess, indian_buffet and mean_shift.
#pragma once

#include "ilk/mixture/dirichlet_process.hpp"
#include "ilk/mixture/fit.hpp"
#include "ilk/mixture/generate.hpp"
#include "ilk/mixture/gibbs.hpp"
#include "ilk/mixture/indian_buffet.hpp"
#include "ilk/mixture/mean_shift.hpp"
#include "ilk/mixture/partial_fit.hpp"
#include "ilk/mixture/predict.hpp"
