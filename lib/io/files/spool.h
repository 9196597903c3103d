#pragma once

#include <cstdio>
#include <functional>
#include <memory>
#include <string_view>

namespace iclab {

// Pieces kept in a temporary file, for formats whose header depends on everything after it.
class Spool {
 public:
  void add(std::string_view piece);
  void replay(const std::function<void(std::string_view)>& visit);

 private:
  struct Close {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };
  std::unique_ptr<std::FILE, Close> file_;
};

}  // namespace iclab
