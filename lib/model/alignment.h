#pragma once

#include "io/records/prompts.h"
#include "model/model.h"
#include "tasks/tables/table_schema.h"

namespace iclab {

// Rewrites the prompts of a table or of texts in a model's own terms: its numbers for the classes,
// and its order, categories and scaling for the columns. Where the names do not match, it warns, or
// refuses if only some of the classes do.
class Alignment {
 public:
  // For blocks of the same task as `first`. A model that gets a new head has no classes to keep.
  Alignment(const Model& model, const Prompts& first, bool keeps_head = true);

  Prompts apply(const Prompts& block) const;
  bool operator==(const Alignment&) const = default;

 private:
  // scale * value[source] + shift; only the shift if `source` is -1.
  struct Affine {
    Index source = -1;
    double scale = 0;
    double shift = 0;
    bool operator==(const Affine&) const = default;
  };
  void align_classes(const Model& model, const Prompts& first);
  void align_columns(const Model& model, const Prompts& first, bool keeps_head);
  void add_inputs(const TableSchema::Column& wanted, const TableSchema::Column& given, Index start);
  void align_target(const TableSchema::Column& wanted, TableSchema::Column& given,
                    const Value& task);

  std::vector<Index> class_of_;  // the model's number for each of the prompts' classes
  Index classes_ = 0;
  std::vector<Affine> inputs_;
  std::optional<Affine> label_;
  Value task_changes_ = Value::object();
};

}  // namespace iclab
