#include "tasks/source.h"

#include <algorithm>

#include "core/error.h"
#include "core/memory.h"
#include "core/text.h"

namespace iclab {

void Sampling::declare(Options& options) {
  options.add("seed", seed, kCount,
              "prompt i depends only on the task, this seed, the split and i");
  options.add("split", split, "independent sets of prompts; --like starts from test");
  options.add("first", first, kCount, "the number of the first prompt");
  options.add("world-seed", world_seed, kCount,
              "fixes what all prompts share, such as a table's test rows");
}

PromptSource::PromptSource(std::string_view name, const Value& settings)
    : PromptSource(name, {}, settings) {}

PromptSource::PromptSource(std::string_view name, const Value& stored, const Value& settings)
    : task_(find_named(task_table(), "task", name).make()) {
  Options options = Options::of(*task_);
  sampling_.declare(options);
  const Value facts = options.apply_known(stored, "task.");
  options.apply(settings, name);
  task_->prepare(sampling_.world_seed, facts);
  description_ = Value::object({{"name", name}}).merge(options.values()).merge(task_->facts());
  for (const auto& [key, value] : facts.as_object()) {
    if (description_.has(key)) continue;
    throw UsageError("the stored task has the option {}, which this version's {} lacks",
                     excerpt(key), name);
  }

  const double bytes = task_->bytes_per_prompt();
  if (bytes > kMaxRecordBytes) {
    throw UsageError("one prompt takes {}, over the limit of {} a record", bytes_text(bytes),
                     bytes_text(kMaxRecordBytes));
  }
  require_memory(2 * bytes, "one prompt", "use smaller sizes");
  block_size_ = std::max<Index>(1, static_cast<Index>(kBlockBytes / bytes));
}

PromptSource PromptSource::stored(const Value& description, const Value& changes) {
  return {description.at("name").as_string(), description, changes};
}

PromptSource PromptSource::held_out(const Value& description, const Value& changes) {
  return stored(description,
                Value::object({{"seed", 0}, {"split", "test"}, {"first", 0}}).merge(changes));
}

Prompts PromptSource::block(Index first, Index total) const {
  Record drawn = task_->draw({sampling_.seed, sampling_.split, sampling_.first + first,
                              std::min(block_size_, total - first)});
  drawn.fields = Value::object({{"kind", "prompts"}, {"task", description_}}).merge(drawn.fields);
  drawn.origin = description_.get("name").text();
  Prompts prompts(std::move(drawn));
  prompts.set_place(RunPlace{first, total});
  return prompts;
}

bool is_our_task(const Value& description) {
  return description.has("world-seed") &&
         std::ranges::count(names_in(task_table()), description.get("name").text()) > 0;
}

Value distribution_of(Value description) {
  for (const char* key : {"seed", "split", "first", "data"}) description.take(key);
  return description;
}

}  // namespace iclab
