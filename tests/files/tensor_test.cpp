// Tensors between devices, and in .npy files.
#include "files/samples.hpp"
#include "harness/errors.hpp"
#include "harness/process.hpp"
#include "support/disk.hpp"

namespace kerf::test {
namespace {

TEST_CASE("a tensor goes from any device to any other") {
  for (const Device from : all_devices()) {
    for (const Device to : all_devices()) {
      const Tensor original = Tensor::from(std::vector{1, 2, 3, 4, 5, 6}, bf16, {2, 3}, from);
      const Tensor moved = original.to(to);
      CHECK(moved.device() == to);
      CHECK(moved.dtype() == bf16);
      CHECK(moved.shape() == Sizes{2, 3});
      CHECK(moved.to_vector<int>() == std::vector{1, 2, 3, 4, 5, 6});
      CHECK((moved.data() == original.data()) == (from == to));
      CHECK(Tensor::empty(f32, {0, 3}, from).to(to).shape() == Sizes{0, 3});
    }
  }
}

TEST_CASE("a saved tensor loads on any device, with bf16 as the f32 that NumPy can hold") {
  const WorkingFolder folder;
  for (const Device device : all_devices()) {
    for (const DType dtype : {boolean, u8, i8, i16, i32, i64, f16, bf16, f32, f64}) {
      for (const Sizes& shape : {Sizes{}, Sizes{0, 2}, Sizes{2, 3}}) {
        const Tensor saved = counting(dtype, shape).to(device);
        saved.save("x.npy");
        const Tensor loaded = Tensor::load("x.npy", device);
        CHECK(loaded.device() == device);
        CHECK(loaded.dtype() == (dtype == bf16 ? f32 : dtype));
        CHECK(loaded.shape() == shape);
        CHECK(loaded.to_vector<double>() == saved.to_vector<double>());
      }
    }
  }
}

TEST_CASE("a tensor's file that cannot be read or written is named, with the cause") {
  const WorkingFolder folder;
  const Tensor x = Tensor::from({1, 2, 3}, {3}, Device::cpu());
  CHECK_REFUSED(x.save("no/x.npy"), FileError, "cannot write \"no/x.npy\"");
  CHECK_REFUSED(Tensor::load("x.npy", Device::cpu()), FileError, "cannot read \"x.npy\"");
  x.save("x.npy");
  save_file("x.npy", load_file("x.npy").substr(0, 130));
  CHECK_REFUSED(Tensor::load("x.npy", Device::cpu()), FileError,
                "cannot load \"x.npy\": its shape [3] needs 12 bytes of data, but it has 2");
}

}  // namespace
}  // namespace kerf::test
