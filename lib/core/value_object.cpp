#include <algorithm>
#include <unordered_map>

#include "core/value.h"

namespace iclab {
namespace {

// Up to here, comparing the keys in turn is faster than keeping a table.
constexpr std::size_t kMostKeysSearched = 64;

std::size_t hash_of_key(std::string_view key) { return std::hash<std::string_view>{}(key); }

}  // namespace

// From a key's hash to its place, so that no key is held twice.
struct Value::Object::Places : std::unordered_multimap<std::size_t, std::size_t> {};

Value::Object::Object() = default;
Value::Object::Object(const Object& other) : members_(other.members_) { index_new_members(); }
Value::Object::Object(Object&& other) noexcept = default;
Value::Object& Value::Object::operator=(const Object& other) { return *this = Object(other); }
Value::Object& Value::Object::operator=(Object&& other) noexcept = default;
Value::Object::~Object() = default;

std::size_t Value::Object::place_of(std::string_view key) const {
  if (!places_) return std::ranges::find(members_, key, &Member::first) - members_.begin();
  const auto [first, last] = places_->equal_range(hash_of_key(key));
  const auto found = std::find_if(
      first, last, [&](const auto& entry) { return members_[entry.second].first == key; });
  return found == last ? size() : found->second;
}

void Value::Object::index_new_members() {
  if (size() <= kMostKeysSearched) return;
  if (!places_) places_ = std::make_unique<Places>();
  for (std::size_t place = places_->size(); place < size(); ++place)
    places_->emplace(hash_of_key(members_[place].first), place);
}

const Value* Value::Object::find(std::string_view key) const {
  const std::size_t place = place_of(key);
  return place == size() ? nullptr : &members_[place].second;
}

Value& Value::Object::operator[](std::string_view key) {
  const std::size_t place = place_of(key);
  if (place == size()) {
    members_.emplace_back(key, Value());
    index_new_members();
  }
  return members_[place].second;
}

void Value::Object::erase_if(const std::function<bool(const Member&)>& is_unwanted) {
  if (std::erase_if(members_, is_unwanted) == 0) return;
  places_.reset();
  index_new_members();
}

bool Value::Object::operator==(const Object& other) const {
  return size() == other.size() && std::ranges::all_of(members_, [&](const Member& member) {
           const Value* twin = other.find(member.first);
           return twin != nullptr && member.second == *twin;
         });
}

}  // namespace iclab
