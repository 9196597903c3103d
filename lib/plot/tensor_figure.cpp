#include "plot/tensor_figure.h"

#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "core/text.h"

namespace iclab::plot {
namespace {

Index slice_size(const Tensor& tensor) {
  const Shape& shape = tensor.shape();
  return tensor.rank() < 2 ? tensor.size() : shape.back() * shape[shape.size() - 2];
}

std::size_t slice_count(const Tensor& tensor) { return tensor.size() / slice_size(tensor); }

// "[2, 0]", the leading indices of a slice.
std::string slice_text(const Shape& shape, Index slice) {
  std::vector<std::string> indices;
  for (Index axis = std::ssize(shape) - 3; axis >= 0; --axis) {
    indices.insert(indices.begin(), std::to_string(slice % shape[axis]));
    slice /= shape[axis];
  }
  return indices.empty() ? "" : " [" + join(indices) + "]";
}

Panel slice_panel(const Tensor& tensor, Index slice) {
  const Index size = slice_size(tensor);
  const Tensor part =
      tensor.reshaped({tensor.size() / size, size}).slice(slice, 1).converted(DType::f64);
  const auto values = part.values<double>();
  if (tensor.rank() < 2) {
    Panel panel{.x_label = "index", .y_label = "value", .x_scale = Scale::linear, .series = {{""}}};
    for (Index i = 0; i < size; ++i) {
      if (std::isfinite(values[i]))
        panel.series.front().points.push_back({static_cast<double>(i), values[i]});
    }
    return panel;
  }
  Panel panel{.kind = Panel::Kind::heat_map,
              .x_label = fmt::format("axis {}", tensor.rank() - 1),
              .y_label = fmt::format("axis {}", tensor.rank() - 2),
              .color_label = "value"};
  const Index columns = tensor.shape().back();
  for (Index i = 0; i < columns; ++i) panel.columns.push_back(std::to_string(i));
  for (Index i = 0; i < size / columns; ++i) panel.rows.push_back(std::to_string(i));
  panel.cells.assign(values.begin(), values.end());
  return panel;
}

}  // namespace

bool TensorFigure::add(const Record& record) {
  for (const auto& [name, tensor] : record.tensors) {
    if (tensor.size() == 0) continue;
    names_.insert(name);
    if (!options_.tensor.empty() && name != options_.tensor && !matches_glob(options_.tensor, name))
      continue;
    items_.push_back({name, tensor, records_});
    panels_ += slice_count(tensor);
  }
  ++records_;
  return panels_ <= kMaxPanels && !(items_.empty() && record.kind() == "prompts");
}

Figure TensorFigure::figure() const {
  options_.allow_only(
      {"tensor", "where", "title", "x-label", "y-label", "log-x", "log-y", "x-min", "x-max",
       "y-min", "y-max", "color-min", "color-max", "width", "height", "font-size"},
      "tensors");
  if (names_.empty()) throw UsageError("the tensors are empty");
  if (items_.empty()) fail_unknown("tensor", options_.tensor, {names_.begin(), names_.end()});
  // Where there are too many slices, the tensors take turns.
  std::vector<Index> shown(items_.size());
  for (std::size_t turn = 0, count = 0; count < std::min(panels_, kMaxPanels); ++turn) {
    const std::size_t i = turn % items_.size();
    if (static_cast<std::size_t>(shown[i]) == slice_count(items_[i].tensor)) continue;
    ++shown[i];
    ++count;
  }
  Figure figure{options_.title};
  for (std::size_t i = 0; i < items_.size(); ++i) {
    const Item& item = items_[i];
    const bool is_repeated = std::ranges::count(items_, item.name, &Item::name) > 1;
    for (Index slice = 0; slice < shown[i]; ++slice) {
      Panel& panel = figure.panels.emplace_back(slice_panel(item.tensor, slice));
      panel.family = item.name;
      panel.title = item.name + slice_text(item.tensor.shape(), slice);
      if (is_repeated) panel.title += fmt::format(", record {}", item.record + 1);
      options_.apply_to(panel);
    }
  }
  if (panels_ > kMaxPanels)
    warn(fmt::format("only {} panels are drawn; choose with --tensor", kMaxPanels));
  return figure;
}

}  // namespace iclab::plot
