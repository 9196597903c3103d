#pragma once

#include <cstdio>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace iclab {

// Pieces kept in a temporary file, for formats whose header depends on everything after it.
class Spool {
 public:
  void add(std::string_view piece);
  void replay(const std::function<void(std::string_view)>& visit);
  // The piece at this byte, which moves on to the next one. Null at the end.
  std::optional<std::string> read_at(long& offset) const;
  // For use as a queue: removes the oldest piece. The file's room is used again once it is empty.
  std::optional<std::string> take();

 private:
  struct Close {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };
  std::unique_ptr<std::FILE, Close> file_;
  long taken_ = 0;  // bytes
  long added_ = 0;
  bool is_reading_ = false;
};

}  // namespace iclab
