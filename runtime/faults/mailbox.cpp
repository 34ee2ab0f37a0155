#include "runtime/faults/mailbox.hpp"

#include <algorithm>
#include <atomic>
#include <deque>
#include <map>

#include "runtime/access.hpp"
#include "runtime/backends/streams.hpp"
#include "support/fork.hpp"

namespace kerf::runtime {
namespace {

/// Records are made a page at a time and never freed: freeing pinned memory would wait for the GPU, and a
/// kernel may still write to a record whose owner is gone. For that reason too, the longest unused goes
/// first.
class RecordPool {
 public:
  static RecordPool& get() {
    static auto* const pool = new RecordPool;
    return *pool;
  }

  FaultRecord* take(Device device) {
    const NoFork held;
    const std::lock_guard lock(mutex_);
    std::deque<FaultRecord*>& unused = unused_[&Access::backend(device)];
    if (unused.empty()) add_page(device, unused);
    FaultRecord* record = unused.front();
    unused.pop_front();
    return record;
  }

  void give_back(Device device, FaultRecord* record) {
    const NoFork held;
    const std::lock_guard lock(mutex_);
    unused_[&Access::backend(device)].push_back(record);
  }

 private:
  static constexpr std::int64_t per_page = 256;

  void add_page(Device device, std::deque<FaultRecord*>& unused) {
    const auto& [records, counters] =
        pages_.emplace_back(PinnedBuffer(device, per_page * sizeof(FaultRecord)),
                            Tensor::from(Sizes(per_page), {per_page}, device));
    for (std::int64_t i = 0; i < per_page; ++i) {
      unused.push_back(new (static_cast<FaultRecord*>(records.data()) + i) FaultRecord{});
      unused.back()->begun = static_cast<long long*>(counters.data()) + i;
    }
  }

  std::mutex mutex_;
  std::vector<std::pair<PinnedBuffer, Tensor>> pages_;
  std::map<const Backend*, std::deque<FaultRecord*>> unused_;
};

long long read(long long& word) { return std::atomic_ref(word).load(std::memory_order_acquire); }
void write(long long& word, long long value) {
  std::atomic_ref(word).store(value, std::memory_order_release);
}

}  // namespace

Mailbox::Mailbox(Device device) : device_(device), record_(RecordPool::get().take(device)) {
  take();  // What its last owner left.
}

Mailbox::~Mailbox() { RecordPool::get().give_back(device_, record_); }

void Mailbox::note(const NotedFault& fault) {
  const std::lock_guard lock(mutex_);
  if (read(record_->noted) != record_->taken) return;
  record_->run = fault.run;
  record_->message = fault.finding.message;
  std::ranges::copy(fault.finding.numbers, record_->numbers);
  write(record_->noted, ++*record_->begun);
}

std::optional<NotedFault> Mailbox::take() {
  if (read(record_->noted) == read(record_->taken)) return std::nullopt;
  const std::lock_guard lock(mutex_);
  const long long noted = read(record_->noted);
  if (noted == record_->taken) return std::nullopt;
  NotedFault fault{record_->run, {record_->message, {}}};
  std::ranges::copy(record_->numbers, fault.finding.numbers.begin());
  write(record_->taken, noted);
  return fault;
}

}  // namespace kerf::runtime
