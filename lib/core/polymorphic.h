#pragma once

#include <concepts>
#include <memory>
#include <utility>

namespace iclab {

// An object of any class derived from Base, which is copied as a value is. It may be empty.
template <class Base>
class Polymorphic {
 public:
  Polymorphic() = default;
  template <std::derived_from<Base> Derived>
  Polymorphic(Derived value)
      : object_(std::make_unique<Derived>(std::move(value))), clone_([](const Base& original) {
          return std::unique_ptr<Base>(new Derived(static_cast<const Derived&>(original)));
        }) {}
  Polymorphic(const Polymorphic& other)
      : object_(other ? other.clone_(*other) : nullptr), clone_(other.clone_) {}
  Polymorphic(Polymorphic&&) noexcept = default;
  Polymorphic& operator=(Polymorphic other) noexcept {
    object_ = std::move(other.object_);
    clone_ = other.clone_;
    return *this;
  }
  ~Polymorphic() = default;

  explicit operator bool() const { return object_ != nullptr; }
  Base& operator*() { return *object_; }
  const Base& operator*() const { return *object_; }
  Base* operator->() { return object_.get(); }
  const Base* operator->() const { return object_.get(); }

  // Null if it holds anything else.
  template <class Derived>
  Derived* get_if() {
    return dynamic_cast<Derived*>(object_.get());
  }
  template <class Derived>
  const Derived* get_if() const {
    return dynamic_cast<const Derived*>(object_.get());
  }

 private:
  std::unique_ptr<Base> object_;
  std::unique_ptr<Base> (*clone_)(const Base&) = nullptr;
};

}  // namespace iclab
