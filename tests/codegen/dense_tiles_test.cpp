// Scans and reductions along dense axes that take many blocks.
#include <doctest/doctest.h>

#include "harness/along.hpp"
#include "harness/examples.hpp"

namespace kerf::test {
namespace {

AxisOps a_few_reductions() { return only(every_reduction(), {"sum", "max kept", "maps", "argmin", "mean"}); }

TEST_CASE("one row is scanned and reduced across tiles") {
  const std::vector<Sizes> shapes{{0}, {1}, {255}, {256}, {257}, {9001}};
  check_dense(some_scans(0), shapes, 0, small_tiles());
  check_dense(every_reduction(), shapes, 0, small_tiles());
}

TEST_CASE("rows of any length are scanned and reduced across tiles") {
  const std::vector<Sizes> shapes{{0, 5}, {4, 0}, {700, 1}, {90, 7}, {3, 256}, {3, 1001}};
  check_dense(some_scans(2), shapes, 1, small_tiles());
  check_dense(a_few_reductions() + every_normalisation(), shapes, 1, small_tiles());
}

TEST_CASE("rows with a few channels are scanned and reduced across tiles") {
  check_dense(only(every_scan(), {"maps scan exclusive init", "prod scan reverse"}),
              {{0, 3}, {5, 3}, {1100, 3}}, 0, small_tiles());
  check_dense(only(every_scan(), {"linear scan reverse", "min scan init"}), {{1, 8}, {1100, 8}}, 0,
              small_tiles());
  check_dense(only(every_reduction(), {"maps", "max kept"}), {{2, 0, 3}, {40, 5, 3}, {2, 700, 3}}, 1,
              small_tiles());
}

TEST_CASE("columns are scanned and reduced across tiles") {
  const std::vector<Sizes> shapes{{1, 3, 0}, {2, 0, 5}, {3, 1, 1}, {2, 17, 37}, {1, 300, 9}};
  check_dense(only(every_scan(), {"maps scan reverse init", "logsumexp scan exclusive", "tagged scan"}),
              shapes, 1, small_tiles());
  check_dense(a_few_reductions(), shapes, 1, small_tiles());
}

TEST_CASE("other dtypes are scanned across tiles") {
  const std::vector<Sizes> shapes{{3}, {1500}};
  check_dense(some_scans(0, true, f64), shapes, 0, small_tiles());
  check_dense(only(every_scan(f16), {"sum scan", "max scan exclusive"}) +
                  only(every_scan(bf16), {"prod scan", "linear scan init"}) +
                  only(every_scan(boolean), {"sum scan", "max scan"}) +
                  only(every_scan(i8), {"sum scan exclusive", "min scan"}),
              shapes, 0, small_tiles());
}

TEST_CASE("tiles of the planner's own size carry") {
  const AxisOps ops =
      only(every_scan(), {"maps scan", "sum scan exclusive reverse"}) + only(every_reduction(), {"maps"});
  check_dense(ops, {{1}, {40001}}, 0, Options{});
  check_dense(ops, {{2, 64}, {700, 64}}, 0, Options{});
  check_dense(only(ops, {"maps scan"}), {{2, 67}, {2100, 67}}, 0, Options{});
}

TEST_CASE("a few columns are scanned in tiles of the planner's own size") {
  const AxisOps sum = only(every_scan(), {"sum scan exclusive"});
  for (const std::int64_t columns : {7, 9}) check_dense(sum, {{1, columns}, {20001, columns}}, 0, Options{});
  for (const std::int64_t columns : {6, 8})
    check_dense(only(every_scan(f16), {"max scan reverse"}), {{1, columns}, {20001, columns}}, 0, Options{});
  check_ragged(sum, {.form = Form::offsets, .channels = {5}, .longest = 9000}, Options{});
}

TEST_CASE("narrow types are scanned in the longer tiles that keep their carries small") {
  const AxisOps sum = only(every_scan(i8), {"sum scan reverse"});
  for (const std::int64_t columns : {4, 24, 35})
    check_dense(sum, {{1, columns}, {9001, columns}}, 0, Options{});
  check_ragged(only(every_scan(boolean), {"sum scan init"}),
               {.form = Form::packed_info, .channels = {3}, .longest = 9000}, Options{});
}

TEST_CASE("a state of two widths is carried down any number of columns") {
  std::vector<Sizes> shapes;
  for (const std::int64_t columns : {1, 15, 16, 17, 33, 63, 64, 65}) shapes.push_back({1500, columns});
  check_dense(only(every_scan(), {"tagged scan"}), shapes, 0, Options{});
  check_dense(only(every_reduction(), {"tagged"}), shapes, 0, small_tiles());
}

TEST_CASE("carries climb every level of their tree" * doctest::test_suite("large")) {
  const AxisOps ops = only(every_scan(), {"maps scan reverse"});
  check_dense(ops, {{1}, {300001}}, 0, small_tiles());
  check_dense(ops, {{1, 12}, {20001, 12}}, 0, small_tiles());
  check_ragged(ops, {.form = Form::offsets, .longest = 300001}, small_tiles());
}

}  // namespace
}  // namespace kerf::test
