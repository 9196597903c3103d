#pragma once

#include "analysis/pairing.h"

namespace iclab {

// Starts a measurement that gives each model the prompts in its own terms (model/alignment.h).
// Models that need the same prompts are measured together.
std::unique_ptr<Measurement> start_aligned(const StartMeasurement& start,
                                           std::span<const Model> models, const Prompts& first);

// Whether the first block that such a measurement is started with differs from that of the input.
bool is_rewritten(const Prompts& first);

}  // namespace iclab
