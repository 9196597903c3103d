#pragma once

#include <filesystem>
#include <optional>

#include "core/value.h"
#include "io/files/output_file.h"

namespace iclab {

// The scalars of a run, in TensorBoard's format. Each start of the run adds a file to the folder.
class EventFile {
 public:
  // Cuts the run's earlier files back to the step of its checkpoint, or without one empties them.
  EventFile(const std::filesystem::path& folder, std::optional<Index> resumed_step);

  // `scalars` is an object of numbers. `loss` gets the tag train/loss, and `validation_loss` the
  // tag validation/loss.
  void add(Index step, const Value& scalars);

 private:
  void write_event(Index step, const std::string& content);

  OutputFile file_;
};

}  // namespace iclab
