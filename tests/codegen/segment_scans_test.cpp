// Scans within segments of every form.
#include <doctest/doctest.h>

#include "support/along.hpp"
#include "support/examples.hpp"

namespace kerf::test {
namespace {

TEST_CASE("segments of each form are scanned across tiles") {
  for (int turn = 0; const Form form : all_forms) {
    check_ragged(some_scans(turn, has_count(form)),
                 {.form = form, .descriptor_type = turn % 2 == 0 ? i32 : i64}, small_tiles());
    ++turn;
  }
}

TEST_CASE("segments with channels are scanned across tiles") {
  const AxisOps ops = only(every_scan(), {"maps scan", "linear scan reverse init",
                                          "sum scan exclusive reverse", "max scan exclusive"});
  check_ragged(ops, {.form = Form::offsets, .channels = {3}, .longest = 700}, small_tiles());
  check_ragged(ops, {.form = Form::packed_info, .channels = {8}, .longest = 700}, small_tiles());
  check_ragged(ops, {.form = Form::sorted_ids, .channels = {13}, .longest = 300}, small_tiles());
  check_ragged(ops, {.form = Form::flags, .channels = {2, 6}, .longest = 300}, small_tiles());
}

TEST_CASE("segments are scanned in tiles of the planner's own size") {
  const AxisOps ops = only(every_scan(), {"maps scan init", "sum scan exclusive reverse"});
  check_ragged(ops, {.form = Form::packed_info, .descriptor_type = i64, .longest = 20000}, Options{});
  check_ragged(ops, {.form = Form::indices, .descriptor_type = i64, .longest = 20000}, Options{});
  check_ragged(only(every_scan(f16), {"linear scan init"}),
               {.form = Form::offsets, .channels = {32}, .longest = 600}, Options{});
}

TEST_CASE("elements shift within their segments") {
  for (const Form form : {Form::offsets, Form::packed_info, Form::indices})
    check_ragged(every_shift(), {.form = form}, small_tiles());
}

}  // namespace
}  // namespace kerf::test
