#include "runtime/arguments/npy.hpp"

#include "harness/errors.hpp"

namespace kerf::test {
using runtime::parse_npy;
using runtime::to_npy;
using namespace std::string_literals;
namespace {

using Numbers = std::vector<double>;

std::string npy(const std::string& header, const std::string& data, char version = 1) {
  std::string bytes = "\x93NUMPY"s + version + '\0' + static_cast<char>(header.size());
  return bytes.append(version == 1 ? 1 : 3, '\0') + header + data;
}

std::string npy_of(const std::string& descr, const std::string& shape, const std::string& data) {
  return npy("{'descr': '" + descr + "', 'fortran_order': False, 'shape': " + shape + ", }\n", data);
}

Numbers values(const std::string& bytes) { return parse_npy(bytes).to_vector<double>(); }

}  // namespace

TEST_CASE("an .npy file is written as NumPy writes it") {
  std::string header = "{'descr': '<i2', 'fortran_order': False, 'shape': (2,), }";
  header.resize(117, ' ');
  CHECK(to_npy(Tensor::from<int>({1, -2}, i16, {2}, Device::cpu())) == npy(header + '\n', "\1\0\xfe\xff"s));
}

TEST_CASE("every dtype and rank survives an .npy file") {
  for (const DType dtype : {boolean, u8, i8, i16, i32, i64, f16, bf16, f32, f64}) {
    for (const Sizes& shape : {Sizes{}, Sizes{1}, Sizes(16, 1), Sizes{3, 0}}) {
      const Numbers numbers(shape.size() == 2 ? 0 : 1, 1.0);
      const Tensor back = parse_npy(to_npy(Tensor::from(numbers, dtype, shape, Device::cpu())));
      CHECK(back.dtype() == (dtype == bf16 ? f32 : dtype));
      CHECK(back.shape() == shape);
      CHECK(back.to_vector<double>() == numbers);
    }
  }
}

TEST_CASE("an .npy file may have either order, either byte order and any header version") {
  for (const char version : {1, 2, 3}) {
    CHECK(values(npy("{'descr': '>i2', 'fortran_order': True, 'shape': (2, 3)}",
                     "\0\1\0\4\0\2\0\5\0\3\xff\xfa"s, version)) == Numbers{1, 2, 3, 4, 5, -6});
  }
  CHECK(values(npy("{'descr': '|u1', 'fortran_order': True, 'shape': (2, 2, 2)}", "\0\4\2\6\1\5\3\7"s)) ==
        Numbers{0, 1, 2, 3, 4, 5, 6, 7});
  CHECK(values(npy_of(">f4", "()", "\x3f\xc0\0\0"s)) == Numbers{1.5});
  CHECK(values(npy(" {\"shape\":(1L ,),\r\n\"fortran_order\":False , \"descr\":\"i1\"}", "\xff")) ==
        Numbers{-1});
}

TEST_CASE("NumPy's other types become the dtype that holds them") {
  CHECK(values(npy_of("<u2", "(1,)", "\xff\xff")) == Numbers{65535});
  CHECK(values(npy_of(">u4", "(1,)", "\xff\0\0\0"s)) == Numbers{4278190080});
  CHECK(values(npy_of("<V2", "(1,)", "\xc0\x3f")) == Numbers{1.5});
  CHECK(*static_cast<const char*>(parse_npy(npy_of("|b1", "(1,)", "\x07")).data()) == 1);
  CHECK_REFUSED(parse_npy(npy_of("<u8", "(1,)", std::string(8, '\xff'))), FileError, "i64 cannot hold");
}

TEST_CASE("a bad .npy file is refused with its cause") {
  CHECK_REFUSED(parse_npy(npy_of("<c8", "(0,)", "")), FileError, "the type \"<c8\"");
  CHECK_REFUSED(parse_npy(npy_of("|O", "(0,)", "")), FileError, "the type \"|O\"");
  CHECK_REFUSED(parse_npy(npy("{'descr': [('a', '<f4')]}", "")), FileError, "records");
  CHECK_REFUSED(parse_npy(npy("{'descr': '<f4'}", "")), FileError, "lacks");
  CHECK_REFUSED(parse_npy(npy("{}", "", 4)), FileError, "version 4");
  CHECK_REFUSED(parse_npy(npy_of("<f4", "(-1,)", "")), FileError, "expected a size");
  CHECK_REFUSED(parse_npy(npy_of("<f4", "(1000000000000,)", "")), FileError, "cut short");
  CHECK_REFUSED(parse_npy(npy_of("<f4", "(4294967296, 4294967296)", "")), FileError,
                "larger than any memory");
  CHECK_REFUSED(parse_npy(npy_of("|u1", "(1,)", "ab")), FileError, "several arrays");
  CHECK_REFUSED(parse_npy(npy_of("|u1", "(1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1)", "a")), FileError, "rank");
}

TEST_CASE("no cut or changed byte of an .npy file gives anything but a tensor or a FileError") {
  const std::string whole = npy_of("<i2", "(2, 1)", "abcd");
  for (std::size_t at = 0; at < whole.size(); ++at) {
    CHECK_THROWS_AS(parse_npy(whole.substr(0, at)), FileError);
    for (const char byte : "\0\xff'(),9"s) {
      std::string changed = whole;
      changed[at] = byte;
      try {
        const Tensor tensor = parse_npy(changed);
        CHECK(tensor.size() == 2);
      } catch (const FileError& error) {
        CHECK(std::string_view(error.what()).starts_with("it"));
      }
    }
  }
}

}  // namespace kerf::test
