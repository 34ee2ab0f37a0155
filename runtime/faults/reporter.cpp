#include "runtime/faults/reporter.hpp"

#include <deque>
#include <map>

#include "kerf/faults.hpp"
#include "runtime/access.hpp"
#include "support/fork.hpp"

namespace kerf {
namespace runtime {
namespace {

constexpr std::size_t most_retired = 64;

/// No reporter may be destroyed while the mutex is held, since its destructor takes that.
struct Registry {
  std::mutex mutex;
  std::uint32_t last_number = 0;
  std::map<std::uint32_t, std::weak_ptr<Reporter>> reporters;
  std::deque<std::shared_ptr<Reporter>> retired;
};

Registry& registry() {
  static auto* const only = new Registry;
  return *only;
}

template <class Use>
auto with_registry(const Use& use) {
  const NoFork held;
  const std::lock_guard lock(registry().mutex);
  return use(registry());
}

std::shared_ptr<Reporter> find_reporter(std::uint32_t number) {
  return with_registry([&](Registry& all) {
    const auto found = all.reporters.find(number);
    return found == all.reporters.end() ? nullptr : found->second.lock();
  });
}

}  // namespace

std::shared_ptr<Reporter> Reporter::make(dsl::CheckMessages messages, Device device) {
  const std::uint32_t number = with_registry([](Registry& all) { return ++all.last_number; });
  auto reporter = std::make_shared<Reporter>(std::move(messages), device, number);
  with_registry([&](Registry& all) { all.reporters[number] = reporter; });
  return reporter;
}

void Reporter::retire(std::shared_ptr<Reporter> reporter) {
  if (!reporter) return;
  with_registry([&](Registry& all) {
    all.retired.push_back(std::move(reporter));
    if (all.retired.size() <= most_retired) return;
    reporter = std::move(all.retired.front());
    all.retired.pop_front();
  });
}

Reporter::Reporter(dsl::CheckMessages messages, Device device, std::uint32_t number)
    : messages_(std::move(messages)), number_(number), pending_(std::make_shared<Mailbox>(device)) {}

Reporter::~Reporter() {
  with_registry([&](Registry& all) { all.reporters.erase(number_); });
}

FaultRoute Reporter::route(std::shared_ptr<Mailbox> given, bool waits, bool repeats) {
  const std::int64_t tag = std::int64_t{number_} << run_bits | (repeats ? 0 : ++runs_);
  if (given) return {std::move(given), tag};
  // With a mailbox of its own, a run that waits never throws the fault of another thread's.
  if (waits) return {std::make_shared<Mailbox>(pending_->device()), tag, Reporting::at_once};
  return {pending_, tag, Reporting::later};
}

void Reporter::throw_from(Mailbox& mailbox) {
  const std::optional<NotedFault> fault = mailbox.take();
  if (!fault) return;
  const std::shared_ptr<Reporter> reporter = find_reporter(fault->run >> run_bits);
  throw DataError(reporter ? reporter->messages_.text(fault->finding)
                           : "a run of a program that has since been destroyed was given bad data");
}

void Reporter::throw_pending(std::uint32_t program) {
  if (const std::shared_ptr<Reporter> reporter = find_reporter(program)) reporter->throw_pending();
}

void Reporter::throw_pending(Device device) {
  const auto reporters = with_registry([](Registry& all) {
    std::vector<std::shared_ptr<Reporter>> alive;
    alive.reserve(all.reporters.size());
    for (const auto& entry : all.reporters) alive.push_back(entry.second.lock());
    return alive;
  });
  for (const std::shared_ptr<Reporter>& reporter : reporters) {
    if (reporter && reporter->pending_->device() == device) reporter->throw_pending();
  }
}

}  // namespace runtime

Faults::Faults(Device device) : mailbox_(std::make_shared<runtime::Mailbox>(device)) {}

Status Faults::take() {
  try {
    runtime::Reporter::throw_from(*mailbox_);
    return {};
  } catch (...) {
    return runtime::Access::caught();
  }
}

}  // namespace kerf
