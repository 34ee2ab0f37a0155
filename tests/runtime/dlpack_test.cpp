// Views to and from DLPack.
#include "kerf/dlpack.hpp"

#include <array>
#include <cstring>

#include "harness/errors.hpp"

namespace kerf::test {
namespace {

TEST_CASE("every dtype has DLPack's code and bits, and comes back as it went") {
  const std::vector<std::tuple<DType, int, int>> table{
      {boolean, 6, 8}, {u8, 1, 8},    {i8, 0, 8},   {i16, 0, 16}, {i32, 0, 32},    {i64, 0, 64},
      {f16, 2, 16},    {bf16, 4, 16}, {f32, 2, 32}, {f64, 2, 64}, {f8e4m3, 10, 8}, {f8e5m2, 12, 8}};
  for (const auto& [type, code, bits] : table) {
    const Tensor tensor = Tensor::empty(type, {2, 3}, Device::cpu());
    const DLTensor described = to_dlpack(tensor, Device::cpu());
    CHECK(described.dtype.code == code);
    CHECK(described.dtype.bits == bits);
    CHECK(described.device.device_type == kDLCPU);
    const View back = from_dlpack(described);
    CHECK(back.dtype() == type);
    CHECK(back.data() == tensor.data());
    CHECK(back.shape() == Sizes{2, 3});
    CHECK(back.strides() == Sizes{3, 1});
  }
}

TEST_CASE("a DLTensor may have an offset, any strides or none, no axes, or no elements") {
  std::array<float, 12> memory{};
  Sizes shape{2, 3};
  Sizes strides{-1, 4};
  DLTensor tensor{memory.data(), {kDLCPU, 0}, 2, to_dlpack(f32), shape.data(), strides.data(), 8};
  CHECK(from_dlpack(tensor).data() == &memory[2]);
  CHECK(from_dlpack(tensor).strides() == strides);
  tensor.strides = nullptr;
  CHECK(from_dlpack(tensor).strides() == Sizes{3, 1});
  CHECK(from_dlpack({memory.data(), {kDLCPU, 0}, 0, to_dlpack(f32), nullptr, nullptr, 0}).shape().empty());
  CHECK(to_dlpack(View(memory.data(), f32, {0, 3}), Device::cpu()).data == nullptr);
}

TEST_CASE("a DLTensor that kerf cannot take is refused") {
  std::int64_t size = 1;
  const auto changed = [&](void (*change)(DLTensor&)) {
    DLTensor tensor{nullptr, {kDLCPU, 0}, 1, to_dlpack(f32), &size, nullptr, 0};
    change(tensor);
    return from_dlpack(tensor);
  };
  CHECK_REFUSED(changed([](DLTensor& t) { t.dtype = {kDLUInt, 32, 1}; }), ArgumentError, "code 1, 32 bits");
  CHECK_REFUSED(changed([](DLTensor& t) { t.dtype.lanes = 4; }), ArgumentError, "4 lanes");
  CHECK_REFUSED(changed([](DLTensor& t) { t.ndim = -1; }), ArgumentError, "ndim of -1");
  CHECK_REFUSED(changed([](DLTensor& t) { t.ndim = INT32_MAX; }), ArgumentError, "ndim of 2147483647");
  CHECK_REFUSED(changed([](DLTensor& t) { t.shape = nullptr; }), ArgumentError, "null shape");
  CHECK_REFUSED(changed([](DLTensor& t) { t.device = {kDLCUDA, -1}; }), ArgumentError, "number -1");
  CHECK_REFUSED(changed([](DLTensor& t) { std::memset(&t.device, 1, 2); }), ArgumentError, "type 257");
  CHECK_REFUSED(to_dlpack(changed([](DLTensor& t) { t.device = {kDLCUDA, 0}; }), Device::cpu()),
                ArgumentError, "is not on cpu");
  size = -2;
  CHECK_REFUSED(changed([](DLTensor&) {}), ArgumentError, "negative size");
}

}  // namespace
}  // namespace kerf::test
