#pragma once

#include <string>
#include <vector>

#include "io/records/prompt_views.h"
#include "model/model.h"

// Small networks that have every part of the engine among them.
namespace iclab {

// Both are written "NAME:key=value,..".
struct ModelCase {
  std::string task;
  std::string preset;
};
// Every preset, with each of its choices somewhere.
std::vector<ModelCase> model_cases();

Prompts draw_prompts(const std::string& task, Index count);
// A float64 model in which every weight is random, and fits a float.
Model random_model(const Spec& spec, const std::string& name);
Model random_model(const std::string& preset, const Prompts& prompts);

// The parts that only imported models have, dropout among them, and ragged prompts for both.
Spec bert_of(Index width, Index hidden);
Spec tied_gpt2();
Prompts labelled_pairs(Index count, Index longest);

}  // namespace iclab
