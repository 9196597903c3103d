#include "analysis/intervene/vector_file.h"

#include "core/error.h"
#include "core/text.h"
#include "io/foreign.h"

namespace iclab {

std::string vector_name(const Edit& edit) {
  return edit.head ? fmt::format("{}:head={}", edit.point.name, *edit.head) : edit.point.name;
}

VectorFile::VectorFile(std::string path) : path_(std::move(path)) {
  read_any_records({path_}, {}, [&](Record record) {
    if (record.is_row() || record.kind() == "model" || record.kind() == "prompts") {
      throw UsageError(R"({}: expected a vector, as from attn-dump --mean, in a .npy file, or as )"
                       R"(in {{"vector":[1,2]}})",
                       record.origin);
    }
    if (!tensors_.empty()) {
      throw UsageError(
          "{}: has several records, as from several tasks or models; pick one with cat-records "
          "--split",
          path_);
    }
    tensors_ = std::move(record.tensors);
    return true;
  });
}

Tensor VectorFile::source_for(const Edit& edit, DType dtype) const {
  const HookPoint& point = edit.point;
  if (point.rows == HookPoint::Rows::scores)
    throw UsageError("{} has no fixed width, so it takes no vector", point.name);
  auto found = tensors_.find(vector_name(edit));
  if (found == tensors_.end()) found = tensors_.find(point.name);
  if (found == tensors_.end() && tensors_.size() != 1) {
    throw UsageError("{}: has {} vectors and none for {}; attn-dump --mean --sum makes one of many",
                     path_, tensors_.size(), vector_name(edit));
  }
  // Inside a mixer or an MLP, each layer and head has coordinates of its own.
  const std::string& only = tensors_.begin()->first;
  const bool is_inner =
      matches_glob("blocks.*.*.hook_*", only) && !matches_glob("*hook_result*", only);
  if (found == tensors_.end() && is_inner)
    throw UsageError("{}: has the mean of {}, which means nothing at {}", path_, only,
                     vector_name(edit));
  const Tensor& vector = (found == tensors_.end() ? tensors_.begin() : found)->second;
  const Index size = edit.head ? point.width / point.heads : point.width;
  if (vector.size() != size && vector.size() != point.width) {
    throw UsageError("{}: has the shape {}, but {} takes one vector of {} numbers", path_,
                     shape_text(vector.shape()), vector_name(edit), size);
  }
  Tensor source = vector.converted(dtype).reshaped({vector.size()});
  if (!source.all_finite()) throw UsageError("{}: holds a number that is not finite", path_);
  return source;
}

}  // namespace iclab
