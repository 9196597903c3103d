#include "io/records/lookalikes.h"

#include <algorithm>

#include "core/text.h"
#include "core/warn_once.h"
#include "io/folded_name.h"

namespace iclab {
namespace {

// The field or array that a name differs from only in its spelling; empty if there is none.
std::string respelt_name(const std::string& name) {
  static const Names known = split(
      "y_clean weight lengths token_types queries classes vocab labels_follow label_scale "
      "per_position",
      ' ');
  std::string plain = folded_name(name);
  std::ranges::replace(plain, ' ', '_');
  for (const std::string_view count : {"n_", "num_"}) {
    if (plain.starts_with(count)) plain.erase(0, count.size());
  }
  if (plain == "vocab_size") plain = "vocab";
  if (plain == "sample_weight") plain = "weight";
  if (plain == "token_type_ids") plain = "token_types";
  return std::ranges::count(known, plain) > 0 ? plain : "";
}

void warn_of_respelt_names(const Record& record) {
  const auto check = [&](const std::string& name) {
    const std::string meant = respelt_name(name);
    const bool is_field = is_prompts_field(meant) || meant == "labels_follow";
    if (meant.empty() || record.fields.has(meant) || (!is_field && record.tensors.contains(meant)))
      return;
    warn_once(fmt::format("{} changes no loss or score; was {}'{}' meant?", excerpt(name),
                          is_field ? "the field " : "", meant));
  };
  for (const auto& entry : record.tensors) check(entry.first);
  for (const auto& member : record.fields.as_object()) {
    if (!member.second.is_null()) check(member.first);
  }
  for (const char* name : {"x_query", "x_test", "X_test", "query_x", "xq"}) {
    if (record.tensors.contains(name))
      warn_once(fmt::format(
          "'{}' is only a latent, and is not scored; the queries are the last points of 'x'",
          name));
  }
}

}  // namespace

void warn_of_lookalike_arrays(const Prompts& block) {
  const auto check = [&](const char* name, const Shape& shape, std::string_view meant) {
    const Tensor* array = block.find(name);
    if (array == nullptr || array->shape() != shape || block.find(meant) != nullptr ||
        block.is_per_position(name))
      return;
    warn_once(fmt::format("'{}' is only a latent, and changes no loss or score; was '{}' meant?",
                          name, meant));
  };
  warn_of_respelt_names(block.record());
  const Shape each_position{block.count(), block.positions()};
  check("loss_mask", each_position, "weight");
  if (block.positions() != block.dim()) {  // or they may be a regression's weights and support
    check("weights", each_position, "weight");
    check("mask", each_position, "weight");
  }
  if (!block.has_tokens()) return;
  check("attention_mask", each_position, "lengths");
  if (block.find("label") != nullptr) check("length", {block.count()}, "lengths");
}

}  // namespace iclab
