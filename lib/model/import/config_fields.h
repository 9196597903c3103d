#pragma once

#include "model/import/family.h"

// The fields of config.json that every family has.
namespace iclab {

// Drops the fields that match `ignored`, gives the others their main names, and refuses any that is
// neither honoured nor harmless.
void settle_fields(Value& config, const Family& family, const Names& ignored);

// Refuses a classifier that transformers would read or train in another way than `readout`.
void require_supported_head(const Checkpoint& checkpoint, const ReadoutSpec& readout);

// From id2label; none if it has only the default LABEL_0, LABEL_1, ..
Names class_names_of(const Checkpoint& checkpoint, const ReadoutSpec& readout);

}  // namespace iclab
