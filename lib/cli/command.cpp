#include "cli/command.h"

#include <malloc.h>
#include <pthread.h>
#include <sys/resource.h>

#include <algorithm>

#include "backend/device.h"
#include "cli/completion.h"
#include "cli/flags.h"
#include "cli/help.h"
#include "cli/tags.h"
#include "core/error.h"
#include "core/signals.h"
#include "math/simd/kernels.h"

namespace iclab {
namespace {

enum ExitCode { kDone = 0, kBadUsage = 2, kFailed = 3 };

// Blocks of prompts come and go all the time; handing each back to the kernel would cost a page
// fault for every 4 KiB of the next.
void keep_freed_blocks() {
#ifdef M_MMAP_THRESHOLD
  mallopt(M_MMAP_THRESHOLD, 4 << 20);
  mallopt(M_TRIM_THRESHOLD, 16 << 20);
#endif
}

// `ulimit -v` counts the addresses that each thread reserves for its stack and its own heap. Each
// of the two may take a twentieth, which is within what require_memory leaves.
void fit_threads_to_address_space(Index& threads) {
  rlimit cap{};
  if (getrlimit(RLIMIT_AS, &cap) != 0 || cap.rlim_cur == RLIM_INFINITY) return;
  const auto how_many = [&](std::size_t bytes) {
    return std::min(threads, 1 + static_cast<Index>(cap.rlim_cur / 20 / bytes));
  };
  pthread_attr_t defaults;
  std::size_t stack_bytes = 0;
  pthread_attr_init(&defaults);
  pthread_attr_getstacksize(&defaults, &stack_bytes);
  pthread_attr_destroy(&defaults);
  threads = how_many(stack_bytes);
#ifdef M_ARENA_MAX
  constexpr std::size_t kHeapBytes = std::size_t{64} << 20;
  mallopt(M_ARENA_MAX, static_cast<int>(how_many(kHeapBytes)));
#endif
}

int print(const std::string& text) {
  OutputFile output("");
  output.write(text);
  output.commit();
  return kDone;
}

int parse_and_run(const std::string& name, Command& command, int argc, char** argv,
                  const std::function<int(const Invocation&)>& work) {
  Invocation invocation;
  Options common;
  invocation.declare(common, command);
  // For the installer, which may give the tool another name.
  if (argc == 3 && argv[1] == std::string_view("--man-page-of"))
    return print(man_page(argv[2], command, common));
  if (argc == 3 && argv[1] == std::string_view("--completion-of"))
    return print(bash_completion(argv[2], command, common));
  Flags flags = parse_flags(all_flags(command, common), argc, argv);
  if (flags.wants_help) return print(help_text(name, command, common));
  const std::string simd = active_kernels().name;  // refuses a bad ICLAB_SIMD at once
  if (flags.wants_version)
    return print(fmt::format("{} (iclab) {}, {} kernels\n", name, ICLAB_VERSION, simd));
  invocation.words = std::move(flags.words);
  invocation.settings = command.options.apply_known(common.apply_known(flags.settings));
  if (command.runs_models) choose_default_device(invocation.device, invocation.math);
  fit_threads_to_address_space(invocation.threads);
  return work(invocation);
}

}  // namespace

Variant::Variant(std::string_view variant_name, std::string_view variant_summary,
                 const Options& bound)
    : name(variant_name), summary(variant_summary) {
  for (Option option : bound.list()) {
    option.get = [value = option.get()] { return value; };
    option.set = nullptr;
    options.add(std::move(option));
  }
}

void CommonOptions::declare(Options& options, const Command& command) {
  options.add("output", output, "write to this file, whole or not at all, instead of stdout");
  options.add("format", format,
              "auto: a table on a terminal, else binary for tensors and NDJSON for rows");
  options.add("threads", threads, {1, 1024},
              "the most threads to use; the result does not depend on it");
  if (command.runs_models) {
    options.add("device", device, "where models run; unset, $ICLAB_DEVICE, or else cpu")
        .shown_as("cpu|cuda|cuda:N|emulated");
    options.add("math", math, "on a GPU, tf32 multiplies float32 matrices faster, to 3 digits");
  }
  if (command.takes_tags)
    options.add("tag", tags, "a field to add to every row").shown_as("KEY=VALUE");
}

std::unique_ptr<RecordWriter> Invocation::open_output(
    std::vector<std::string> other_outputs) const {
  other_outputs.push_back(output);
  require_distinct_files(words.empty() ? std::vector<std::string>{"-"} : words, other_outputs);
  Value fields = parse_tags(tags);
  auto writer = std::make_unique<RecordWriter>(output, format);
  writer->set_tags(std::move(fields));
  return writer;
}

int run_command(const std::string& name, Command command, int argc, char** argv,
                const std::function<int(const Invocation&)>& work) {
  set_tool_name(name);
  install_signal_handlers();
  keep_freed_blocks();
  const auto fail = [](ExitCode code, std::string_view message) {
    die_if_interrupted();  // then the error is only the signal's doing
    report(message);
    return code;
  };
  int code = kDone;
  try {
    code = parse_and_run(name, command, argc, argv, work);
  } catch (const ReaderLeft&) {
    code = kDone;
  } catch (const UsageError& error) {
    code = fail(kBadUsage, error.what());
  } catch (const std::bad_alloc&) {
    code = fail(kFailed, "out of memory; use smaller sizes");
  } catch (const std::exception& error) {
    code = fail(kFailed, error.what());
  }
  die_if_interrupted();
  return code;
}

}  // namespace iclab
