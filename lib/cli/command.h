#pragma once

#include <functional>
#include <string>
#include <vector>

#include "backend/device.h"
#include "core/options.h"
#include "core/thread_pool.h"
#include "io/records/writer.h"

namespace iclab {

// One task, preset or baseline: its options with their defaults, detached from any struct.
struct Variant {
  Variant(std::string_view name, std::string_view summary, const Options& bound);

  std::string name;
  std::string summary;
  Options options;
};

// A part of --help about alternatives that have different options.
struct VariantSection {
  enum class Style {
    flags,         // each with its own flags
    merged_flags,  // every flag once, with the default of each alternative
    settings,      // each with its key=value settings, which are not flags
  };
  std::string title;
  Style style;
  std::vector<Variant> variants{};
};

// What a tool says about itself. --help is made from this.
struct Command {
  std::string usage;
  std::string summary;
  std::string reads;
  std::string writes;
  std::string example;  // a pipeline that runs
  Options options{};
  std::vector<VariantSection> sections{};
  bool takes_tags = true;
  bool runs_models = false;
};

// The options of every tool.
struct CommonOptions {
  void declare(Options& options, const Command& command);

  std::string output;
  Format format = Format::automatic;
  Index threads = available_threads();
  std::vector<std::string> tags;
  std::string device;
  Math math = Math::fp32;
};

struct Invocation : CommonOptions {
  std::vector<std::string> words;  // the arguments that are not options
  Value settings;                  // the options that belong to a variant

  // The writer that -o, --format and --tag describe. Neither it nor the tool's other outputs may
  // replace an input.
  std::unique_ptr<RecordWriter> open_output(std::vector<std::string> other_outputs = {}) const;
};

// Reads --config and the command line into the command's options, and runs `work`. Whatever it
// throws becomes one line on stderr and an exit code.
int run_command(const std::string& name, Command command, int argc, char** argv,
                const std::function<int(const Invocation&)>& work);

}  // namespace iclab
