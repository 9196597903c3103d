#pragma once

#include "cli/command.h"

// The parts of --help that come from the library's tables.
namespace iclab {

VariantSection task_section();
VariantSection sampling_section();
VariantSection preset_section();
VariantSection training_section();
VariantSection mixer_section();
VariantSection baseline_section();
VariantSection construction_section();
VariantSection claim_section();

}  // namespace iclab
