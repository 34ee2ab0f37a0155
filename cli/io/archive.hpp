// A file of named tensors: NumPy's .npz, or .safetensors. Every fault in one is a FileError.
#pragma once
#include <functional>
#include <map>
#include <string>
#include <string_view>

namespace kerf::cli {

/// For each name, what gives its tensor as the bytes of a .npy file. So only the tensors that are asked for
/// are unpacked, and only their dtypes need to be kerf's. It refers to the bytes that it was opened from.
using Archive = std::map<std::string, std::function<std::string()>, std::less<>>;

bool is_zip(std::string_view bytes);
Archive open_npz(std::string_view bytes);

bool is_safetensors(std::string_view bytes);
Archive open_safetensors(std::string_view bytes);

}  // namespace kerf::cli
