#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/model.h"
#include "model/presets/presets.h"

namespace iclab {

enum class Method { sgd, adam, adamw };
inline Names names_of(Method /*unused*/) { return {"sgd", "adam", "adamw"}; }

enum class Schedule { constant, cosine, linear };
inline Names names_of(Schedule /*unused*/) { return {"constant", "cosine", "linear"}; }

// The options that decide the trained weights. Their defaults depend on the preset.
struct TrainOptions {
  explicit TrainOptions(Preset preset);
  void declare(Options& options);
  // The defaults for a pretrained language model, which the presets' rates would wreck.
  void prepare_fine_tuning();

  // At step 1, 2, ..: a linear rise over `warmup` steps, and then the schedule.
  double learning_rate(Index step) const;

  Index steps = 10000;
  std::optional<Index> epochs;
  Index batch = 64;
  Method optimizer = Method::adam;
  double lr = 1e-3;
  std::vector<double> betas{0.9, 0.99};
  double eps = 1e-8;
  double momentum = 0;
  double weight_decay = 0;
  Index warmup = 200;
  std::optional<double> warmup_share;
  Schedule schedule = Schedule::cosine;
  double clip = 1;
  std::optional<double> dropout;
  double init_scale = 1;
  std::optional<Coverage> loss_on;
  Index seed = 0;
  Precision precision = Precision::f32;
  std::vector<std::string> freeze;
};

// The options that decide only what is written, and when.
struct OutputOptions {
  void declare(Options& options);
  bool emits_at(Index step) const;
  Value emit_options() const;

  std::string name;
  std::string log;
  std::optional<Index> log_every;
  std::string checkpoint;
  std::optional<Index> checkpoint_every;
  std::optional<Index> emit_every;
  std::vector<Index> emit_at;
};

// Everything that `train` was asked to do.
struct TrainPlan {
  // `settings` holds the options of ArchOptions and TrainOptions. Give a preset or a model.
  TrainPlan(std::optional<Preset> preset, std::optional<Model> start, const Value& settings,
            bool new_head = false);

  std::optional<Model> start;
  ArchOptions arch;
  TrainOptions train;
  bool steps_given;
  bool needs_head;  // then arch.classes and arch.loss may say which
  OutputOptions output;
  Value tags = Value::object();
};

}  // namespace iclab
