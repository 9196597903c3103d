// critical-path MODEL PROMPTS prints the seconds of a training step on those prompts, and of its
// critical path: the serial parts, and the longest of the jobs that run side by side.
#include <chrono>
#include <cstdio>

#include "io/records/reader.h"
#include "training/stepper.h"

namespace iclab {
namespace {

constexpr Index kThreads = 48;
constexpr Index kSteps = 5;

Prompts all_prompts(const std::string& path) {
  RecordReader reader({path});
  std::vector<Prompts> blocks;
  while (auto record = reader.next()) blocks.emplace_back(std::move(*record));
  return Prompts::concatenate(blocks);
}

void measure(const Model& model, const Prompts& block) {
  using Clock = std::chrono::steady_clock;
  const Network network(model.spec);
  TrainOptions options(preset_named(model.options.get("arch").text()));
  options.batch = block.count();
  const PromptViews<float> prompts(block);
  JobTimes times;
  ThreadPool pool(kThreads, times);
  Stepper stepper(network, options, model, pool);
  for (Index step = 1; step <= kSteps + 1; ++step) {
    times = {};
    const auto start = Clock::now();
    stepper.start(step, prompts.all());
    stepper.finish();
    const double work = std::chrono::duration<double>(Clock::now() - start).count();
    // The first step also allocates.
    if (step > 1) std::printf("%.6g %.6g\n", work, work - times.total + times.longest);
  }
}

}  // namespace
}  // namespace iclab

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  try {
    iclab::measure(iclab::load_model(argv[1]), iclab::all_prompts(argv[2]));
  } catch (const std::exception& error) {
    std::puts(error.what());
    return 1;
  }
}
