// Reports bad data. A run that finds none touches no memory for this.
#pragma once
#include "kerf/fault_record.cuh"
#include "kerf/numbers.cuh"

namespace kerf {

/// The last bad entry that a thread has seen.
struct Finding {
  int message = -1;
  i64 numbers[4] = {};

  /// `which` counts the check's messages from 1, and is 0 for a good entry.
  KERF_INLINE void keep_if(int first_message, int which, i64 a, i64 b = 0, i64 c = 0, i64 d = 0) {
    if (which != 0) *this = {first_message + which - 1, {a, b, c, d}};
  }

  /// Of all threads that have a finding, one gets to write the record, and only while the record is empty.
  KERF_INLINE void report(FaultRecord* record, i64 run) const {
    if (message < 0) return;
    const i64 taken = load_from_host(&record->taken);
    // The host may have taken this run's fault while the run was still at work.
    const bool is_reported = u32(run) != 0 && load_from_host(&record->run) == run;
    if (is_reported || !compare_and_swap(record->begun, taken, taken + 1)) return;
    record->run = run;
    record->message = message;
    KERF_FOR (i, 4) record->numbers[i] = numbers[i];
    publish_to_host(&record->noted, taken + 1);
  }
};

}  // namespace kerf
