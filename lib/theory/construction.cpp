#include "theory/construction.h"

#include <array>

#include "core/error.h"
#include "core/text.h"

namespace iclab {

std::span<const ConstructionEntry> construction_table() {
  static constexpr std::array<ConstructionEntry, 2> kTable{{
      {"gd", "gradient descent, one step in each layer of linear attention", make_gd_construction},
      {"pre-gd",
       "one head for each coordinate makes the inputs r o x, and later layers descend on them",
       make_pre_gd_construction},
  }};
  return kTable;
}

Model construct(std::string_view name, const Value& settings, Precision precision) {
  const auto construction = find_named(construction_table(), "construction", name).make();
  const Options options = Options::of(*construction);
  options.apply(settings, name);
  Model model = construction->build();
  model.name = name;
  model.precision = precision;
  for (auto& entry : model.weights) {
    entry.second = entry.second.converted(dtype_of(precision));
    if (!entry.second.all_finite())
      throw UsageError("these options make {} too large for {}", entry.first, name_of(precision));
  }
  model.options = Value::object({{"construction", name}})
                      .merge(options.values())
                      .set("dtype", name_of(precision));
  model.history = Value::Array{Value::object({{"tool", "gen-model"}, {"options", model.options}})};
  model.options.set("layers", std::ssize(model.spec.blocks));
  return model;
}

Value construction_of(const Model& model) {
  for (const Value& entry : model.history.as_array()) {
    if (entry.is_object() && entry.get("tool") == "gen-model") return entry.get("options");
  }
  return {};
}

}  // namespace iclab
