// Hidden Markov models: fit(), fit_each(), log_likelihoods(), posteriors(), viterbi() and sample().
#pragma once

#include "ilk/sequence/fit.hpp"
#include "ilk/sequence/inference.hpp"
