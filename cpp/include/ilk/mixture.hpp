// Dirichlet process Gaussian mixtures: fit(), partial_fit(), predict() and the exact gibbs().
#pragma once

#include "ilk/mixture/fit.hpp"
#include "ilk/mixture/generate.hpp"
#include "ilk/mixture/gibbs.hpp"
#include "ilk/mixture/partial_fit.hpp"
#include "ilk/mixture/predict.hpp"
