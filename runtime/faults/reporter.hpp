// Turns what a program's checks find into DataErrors, at the first chance after the run.
#pragma once
#include <atomic>

#include "runtime/faults/mailbox.hpp"

namespace kerf::runtime {

enum class Reporting : std::uint8_t {
  /// To the caller's `Faults`, or nowhere for a program with no checks.
  on_request,
  /// The call that made the run waits, and throws.
  at_once,
  /// The first call that finds the fault noted throws it.
  later,
};

/// Where one run, or all the launches of one Binding, report.
struct FaultRoute {
  /// Null for a program with no checks.
  std::shared_ptr<Mailbox> mailbox = {};
  std::int64_t tag = 0;
  Reporting reporting = Reporting::on_request;
};

/// A program that has checks has one. The last few outlive their programs, whose runs may still be at work.
class Reporter {
 public:
  static std::shared_ptr<Reporter> make(dsl::CheckMessages, Device);
  static void retire(std::shared_ptr<Reporter>);
  Reporter(dsl::CheckMessages, Device, std::uint32_t number);
  ~Reporter();
  Reporter(const Reporter&) = delete;
  Reporter& operator=(const Reporter&) = delete;

  std::uint32_t number() const { return number_; }
  /// `given` is the caller's own mailbox, or null. A run `repeats` if it is bound or captured.
  FaultRoute route(std::shared_ptr<Mailbox> given, bool waits, bool repeats);
  /// Throws what an earlier run has left.
  void throw_pending() { throw_from(*pending_); }

  /// Throws what the mailbox holds, if anything.
  static void throw_from(Mailbox&);
  /// The same for the program of this number if it still has a reporter, and for all programs of a device.
  static void throw_pending(std::uint32_t program);
  static void throw_pending(Device);

 private:
  dsl::CheckMessages messages_;
  std::uint32_t number_;
  std::atomic<std::uint32_t> runs_ = 0;
  /// For the runs that do not wait and were given none.
  std::shared_ptr<Mailbox> pending_;
};

}  // namespace kerf::runtime
