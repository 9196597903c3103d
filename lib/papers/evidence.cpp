#include "papers/evidence.h"

#include <algorithm>

#include "core/text.h"

namespace iclab {
namespace {

void require_one_of(const Value& row, std::string_view field, const Names& valid) {
  if (row.has(field) && std::ranges::count(valid, row.get(field).text()) == 0)
    fail_unknown(field, row.get(field).text(), valid);
}

// Empty if the verdict stands.
std::string_view reason_to_withhold(const Value& row, bool is_ceiling) {
  const Value& verdict = row.get("verdict");
  const Value& scale = row.get("scale");
  if (verdict.is_null() || verdict == "not run") return "";
  if (scale == "smoke") return "a smoke run";
  if (row.get("source") == "ours") return "";  // our questions are about what we ran
  if (verdict == "holds" && is_ceiling && scale == "reduced")
    return "shorter training cannot confirm a ceiling";
  if (verdict != "violated") return "";
  if (scale == "reduced") return "not seen at this size";
  if (scale == "other") return "not seen in our setting";
  return row.get("source") == "recalled" ? "it misses a statement that we could not read" : "";
}

}  // namespace

Value within_its_evidence(Value row) {
  require_one_of(row, "source", {"published", "review", "recalled", "ours"});
  require_one_of(row, "scale", {"exact", "full", "reduced", "other", "smoke"});
  const bool is_ceiling = row.take("ceiling") == true;
  if (const std::string_view reason = reason_to_withhold(row, is_ceiling); !reason.empty())
    row.set("verdict", "not tested").set("reason", reason);
  return row;
}

}  // namespace iclab
