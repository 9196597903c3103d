#pragma once

// For a line of a table: the function `Result name()` that another file of the namespace iclab
// defines. It is declared here, so that a new part needs no line in a header.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define ICLAB_FUNCTION(Result, name) \
  [] {                               \
    extern Result name();            \
    return name();                   \
  }
#define ICLAB_FACTORY(Type, name) ICLAB_FUNCTION(std::unique_ptr<Type>, name)
// NOLINTEND(bugprone-macro-parentheses)
