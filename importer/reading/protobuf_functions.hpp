// The functions that a model defines for itself.
#pragma once
#include <onnx.pb.h>

#include <map>

namespace kerf::importer {

/// The bytes of each occurrence of a field that holds a string or a message, whether or not the schema knows
/// it.
std::vector<std::string> field_of(const google::protobuf::MessageLite&, int number);

struct LocalFunction {
  const onnx::FunctionProto* proto;
  /// For the attributes that a call leaves out.
  std::vector<onnx::AttributeProto> defaults;
};

class LocalFunctions {
 public:
  explicit LocalFunctions(const onnx::ModelProto&);
  /// The function that this node calls, or null.
  const LocalFunction* find(const onnx::NodeProto&) const;

 private:
  /// By domain and name, and then by overload.
  std::map<std::pair<std::string, std::string>, std::map<std::string, LocalFunction>> functions_;
};

}  // namespace kerf::importer
