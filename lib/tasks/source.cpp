#include "tasks/source.h"

#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "core/memory.h"
#include "core/text.h"
#include "math/simd/kernels.h"
#include "tasks/tables/table_schema.h"

namespace iclab {
namespace {

// The root mean square of a task's labels, to two digits; null where they are not known numbers.
Value label_size_of(const Value& description) {
  if (!is_our_task(description)) return {};
  if (description.has("hash")) return description.get("label-sd");  // without reading its file
  const Prompts block = PromptSource::held_out(description).block(0, kEndless);
  if (block.has_tokens() || block.record().fields.has("classes")) return {};
  const Tensor labels = block.at("y").converted(DType::f64);
  const double* y = labels.values<double>().data();
  const double squares = kernels<double>().dot(labels.size(), y, y);
  const double size = std::sqrt(squares / static_cast<double>(labels.size()));
  return size > 0 ? Value(fmt::format("{:.2g}", size)) : Value();
}

// The task of an earlier run, from its own files or else from those that `changes` names.
std::optional<PromptSource> reopened(const Value& task, const Value& changes) {
  Value moved = Value::object();
  for (const char* option : {"data", "vocabulary"}) {
    if (changes.has(option) && changes.get(option) != "-" && task.has(option))
      moved.set(option, changes.get(option));
  }
  for (const Value& where : {Value(), moved}) {
    try {
      return PromptSource::stored(task, where);
    } catch (const UsageError&) {
      continue;  // it has gone or changed
    }
  }
  return std::nullopt;
}

// Adds the rows and columns that a model does not hold itself, from the files that it was trained
// on. The runs whose files cannot be found stay in `unkeyed_runs`.
TrainedData recalled(TrainedData trained, std::string_view name, const Value& changes) {
  std::erase_if(trained.unkeyed_runs, [&](const TrainedData::UnkeyedRun& run) {
    if (run.task.get("name") != name) return true;
    const auto source = reopened(run.task, changes);
    if (!source) return false;
    const Sampling& sampling = source->sampling();
    const auto keys =
        source->task().row_keys({sampling.seed, sampling.split, sampling.first, run.prompts});
    trained.rows.insert(trained.rows.end(), keys.begin(), keys.end());
    const TableSchema schema = TableSchema::of_task(source->description());
    if (schema.empty()) return true;
    trained.key_columns.push_back(schema.names());
    if (without_schema(trained.task) == run.task) trained.task.set("columns", schema.stored());
    return true;
  });
  std::ranges::sort(trained.rows);
  return trained;
}

void warn_of_lost_files(const TrainedData& trained) {
  if (trained.unkeyed_runs.empty()) return;
  warn(
      fmt::format("{} has gone or changed, and the model does not list its rows, so it may have "
                  "been trained on these test rows",
                  trained.unkeyed_runs[0].task.get("data").text()));
}

// What a file of texts need not be told again.
void offer_text_options(Value& settings, const Value& changes, const Value& trained) {
  if (!changes.has("test-share") && changes.get("split") != "train") settings.set("test-share", 1);
  const std::string file = changes.get("data").text();
  if (trained.get("name") != "text" || changes.has("text") || !file.ends_with(".csv")) return;
  for (const char* option : {"text", "pair", "target", "score", "answer-after"}) {
    if (trained.has(option)) settings.set(option, trained.get(option));
  }
}

}  // namespace

void Sampling::declare(Options& options) {
  options.add("seed", seed, kCount,
              "prompt i depends only on the task, this seed, the split and i");
  options.add("split", split, "independent sets of prompts; --like starts from test");
  options.add("first", first, kCount, "the number of the first prompt");
  options.add("world-seed", world_seed, kCount,
              "fixes what all prompts share, such as a table's test rows");
}

PromptSource::PromptSource(std::string_view name, const Value& settings)
    : PromptSource(name, {}, settings, {}) {}

PromptSource::PromptSource(std::string_view name, const Value& stored, const Value& settings,
                           const TrainedData& trained)
    : task_(find_named(task_table(), "task", name).make()) {
  Options options = Options::of(*task_);
  sampling_.declare(options);
  const Value facts = options.apply_known(stored, "task.");
  options.apply(settings, name);
  task_->prepare_for(trained, sampling_.world_seed, facts);
  description_ = Value::object({{"name", name}}).merge(options.values());
  const Value found = task_->facts();
  for (const auto& [key, value] : found.as_object()) {
    if (!value.is_null()) description_.set(key, value);
  }
  for (const auto& [key, value] : facts.as_object()) {
    if (key == "name" || found.as_object().find(key) != nullptr) continue;
    throw UsageError("the stored task has the option {}, which this version's {} lacks",
                     excerpt(key), name);
  }

  const double bytes = task_->bytes_per_prompt();
  if (bytes > kMaxRecordBytes) {
    throw UsageError("one prompt takes {}, over the limit of {} a record",
                     bytes_text(bytes, kMaxRecordBytes), bytes_text(kMaxRecordBytes));
  }
  require_memory(2 * bytes, "one prompt", "use smaller sizes");
  // Each block repeats the description, which is long where there are many classes or columns.
  const Index block_bytes = std::max(kBlockBytes, 4 * std::ssize(description_.text()));
  block_size_ = std::max<Index>(1, static_cast<Index>(static_cast<double>(block_bytes) / bytes));
}

PromptSource PromptSource::stored(const Value& description, const Value& changes) {
  return {description.at("name").as_string(), description, changes, {}};
}

PromptSource PromptSource::stored_for(const TrainedData& trained, const Value& description,
                                      const Value& changes) {
  const std::string name = description.at("name").as_string();
  return {name, description, changes, recalled(trained, name, changes)};
}

PromptSource PromptSource::held_out(const Value& description, const Value& changes) {
  return held_out_for({.task = description}, changes);
}

PromptSource PromptSource::held_out_for(const TrainedData& trained, const Value& changes) {
  const std::string name = trained.task.at("name").as_string();
  const TrainedData known = recalled(trained, name, changes);
  PromptSource source(name, known.task,
                      Value::object({{"seed", 0}, {"split", "test"}, {"first", 0}}).merge(changes),
                      known);
  warn_of_lost_files(known);
  return source;
}

PromptSource PromptSource::for_model(std::string_view name, const Value& changes,
                                     const TrainedData& model) {
  const Value& trained = model.task;
  if (is_our_task(trained) && trained.get("name") == name && !changes.has("data"))
    return held_out_for(model, changes);
  const auto task = find_named(task_table(), "task", name).make();
  const Options options = Options::of(*task);
  Value settings = Value::object({{"split", "test"}});
  const auto offer = [&](const char* option, const Value& value) {
    if (!value.is_null() && options.find(option) != nullptr) settings.set(option, value);
  };
  if (model.dim > 0) offer("dim", model.dim);
  for (const char* option :
       {"examples", "queries", "alphabet", "length", "split-by", "set", "vocabulary"})
    offer(option, trained.get(option));
  if (trained.has("world-seed")) settings.set("world-seed", trained.get("world-seed"));
  if (options.find("label-sd") != nullptr && !changes.has("label-sd"))
    offer("label-sd", label_size_of(trained));
  if (name == "text") offer_text_options(settings, changes, trained);
  const TrainedData known = recalled(model, name, changes);
  PromptSource source(name, {}, settings.merge(changes), known);
  warn_of_lost_files(known);
  return source;
}

Index PromptSource::size_from(Index first) const {
  return std::min(block_size_, task_->alike_from(sampling_.split, sampling_.first + first));
}

Prompts PromptSource::block(Index first, Index total) const {
  Record drawn = task_->draw({sampling_.seed, sampling_.split, sampling_.first + first,
                              std::min(size_from(first), total - first)});
  Value task = Value(description_).merge(drawn.fields.take("task"));
  drawn.fields =
      Value::object({{"kind", "prompts"}}).set("task", std::move(task)).merge(drawn.fields);
  drawn.origin = description_.get("name").text();
  Prompts prompts(std::move(drawn));
  prompts.set_place(RunPlace{first, total});
  return prompts;
}

void PromptSource::for_blocks(Index total, ThreadPool& pool,
                              const std::function<void(const Prompts&)>& visit) const {
  constexpr double kBytesAtOnce = 32 << 20;
  const double bytes = task_->bytes_per_prompt() * static_cast<double>(block_size_);
  const Index most = std::min(pool.size(), static_cast<Index>(kBytesAtOnce / bytes));
  if (most <= 1) return for_blocks(total, visit);
  for (Index first = 0; first < total;) {
    std::vector<Index> starts;
    for (; first < total && std::ssize(starts) < most; first += size_from(first))
      starts.push_back(first);
    std::vector<std::optional<Prompts>> blocks(starts.size());
    pool.run(std::ssize(starts),
             [&](Index i, Index /*thread*/) { blocks[i] = block(starts[i], total); });
    for (const auto& drawn : blocks) visit(drawn.value());
  }
}

bool is_our_task(const Value& description) {
  return description.has("world-seed") &&
         std::ranges::count(names_in(task_table()), description.get("name").text()) > 0;
}

Value distribution_of(Value description) {
  for (const char* key : {"seed", "split", "first", "data", "columns"}) description.take(key);
  return description;
}

}  // namespace iclab
