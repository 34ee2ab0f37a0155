// Where in the user's program a node comes from.
#pragma once
#include <memory>
#include <string>

namespace kerf::dsl {

/// One call of a public op. All the nodes that the call makes share it.
struct Origin {
  std::string op;
  /// Without its folders. Empty if no line of a program made the call, as for the nodes of a model.
  std::string file;
  int line;

  /// "model.cpp:12", or nothing.
  std::string place() const { return file.empty() ? "" : file + ":" + std::to_string(line); }
};
using OriginRef = std::shared_ptr<const Origin>;

/// "model.cpp:12: ", with which a message about a node starts, or nothing.
inline std::string place_prefix(const OriginRef& origin) {
  return origin && !origin->file.empty() ? origin->place() + ": " : "";
}

}  // namespace kerf::dsl
