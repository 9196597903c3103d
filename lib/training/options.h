#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/model.h"
#include "model/presets/preset.h"
#include "training/loop_schedule.h"
#include "training/recipe.h"

namespace iclab {

enum class Method { sgd, adam, adamw, muon };
inline Names names_of(Method /*unused*/) { return {"sgd", "adam", "adamw", "muon"}; }

// What Muon multiplies the step of a matrix [out, in] by: sqrt(max(1, out / in)),
// 0.2 sqrt(max(out, in)), or sqrt(out / in).
enum class MuonScale { original, match_rms_adamw, spectral_unclamped };
inline Names names_of(MuonScale /*unused*/) {
  return {"original", "match-rms-adamw", "spectral-unclamped"};
}

inline constexpr std::string_view kHeldOut = "held-out";

// The options that decide the trained weights. Their defaults depend on the preset.
struct TrainOptions : TrainingDefaults {
  explicit TrainOptions(const Preset& preset) : TrainingDefaults(preset.training) {}
  void declare(Options& options);
  // The defaults for a pretrained language model, which the presets' rates would wreck.
  void prepare_fine_tuning();

  // At step 1, 2, ..: a linear rise over `warmup` steps, and then the schedule.
  double learning_rate(Index step) const { return scheduled(lr, step); }
  double scheduled(double highest, Index step) const;

  std::optional<Index> epochs;
  Method optimizer = Method::adam;
  double momentum = 0;
  std::optional<double> muon_lr;
  std::optional<MuonScale> muon_scale;
  double weight_decay = 0;
  std::optional<double> warmup_share;
  std::optional<double> dropout;
  double init_scale = 1;
  std::optional<Coverage> loss_on;
  Index seed = 0;
  Precision precision = Precision::f32;
  std::vector<std::string> freeze;
  LoopSchedule looping;
};

// The options that decide only what is written, and when.
struct OutputOptions {
  void declare(Options& options);
  void check() const;
  bool emits_at(Index step) const;
  Value resumed_options() const;  // those that a resumed run must keep
  // `log` may be a folder, which then has TensorBoard's event files beside the file of rows.
  bool logs_to_folder() const;
  std::string log_file() const;

  std::string name;
  std::string log;
  std::optional<Index> log_every;
  std::string validate;  // a file, or kHeldOut
  std::optional<Index> validate_every, validate_count;
  std::string checkpoint;
  std::optional<Index> checkpoint_every;
  std::optional<Index> emit_every;
  std::vector<Index> emit_at;
};

// Everything that `train` was asked to do.
struct TrainPlan {
  // `settings` holds the options of ArchOptions and TrainOptions. Give a preset's name or a model.
  TrainPlan(const std::string& preset, std::optional<Model> start, const Value& settings,
            bool new_head = false, std::optional<Recipe> recipe = {});

  std::optional<Model> start;
  ArchOptions arch;
  TrainOptions train;
  bool steps_given;
  bool has_recipe;
  bool needs_head;  // then arch.classes and arch.loss may say which
  OutputOptions output;
  Settings tags;
};

}  // namespace iclab
