#pragma once

// For a line of a table: the function `std::unique_ptr<Type> name()` that another file of the
// namespace iclab defines. It is declared here, so that a new part needs no line in a header.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define ICLAB_FACTORY(Type, name)        \
  [] {                                   \
    extern std::unique_ptr<Type> name(); \
    return name();                       \
  }
// NOLINTEND(bugprone-macro-parentheses)
