#include "runtime/backends/emulator/grid.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <future>
#include <numeric>
#include <random>

#include "dsl/ir/scalar.hpp"
#include "runtime/backends/emulator/fiber.hpp"

namespace kerf::runtime {
namespace {

constexpr int warp_size = 32;
constexpr auto watchdog = std::chrono::seconds(60);
using Clock = std::chrono::steady_clock;

struct Grid {
  KernelEntry* entry;
  const void* parameters;
  int threads;
  int cluster_blocks;
  /// Of the clusters.
  std::vector<unsigned> order;
  std::atomic<std::size_t> next = 0;
  std::atomic<bool> has_failed = false;
};

/// Runs clusters of a grid, one after the other, on the calling thread.
class Multiprocessor {
 public:
  Multiprocessor(Grid& grid, unsigned seed)
      : grid_(grid),
        stacks_(std::size_t{1} * grid.threads * grid.cluster_blocks),
        threads_(std::size_t{1} * grid.threads * grid.cluster_blocks),
        random_(seed),
        shared_(grid.cluster_blocks) {}

  void run() {
    current = this;
    for (std::size_t i = grid_.next++; i < grid_.order.size() && !grid_.has_failed; i = grid_.next++)
      run_cluster(grid_.order[i]);
  }

  // ---- the hooks, which run on the current thread's fiber ----

  static thread_local Multiprocessor* current;

  int thread_index() const { return thread_ % grid_.threads; }
  unsigned block_index() const { return cluster_ * grid_.cluster_blocks + rank(); }

  void* shared_memory(std::size_t bytes) {
    std::vector<std::uint8_t>& own = shared_[rank()];
    if (own.empty()) {
      own.resize(bytes);
      std::ranges::generate(own, [&] { return static_cast<std::uint8_t>(random_() >> 8); });
    }
    return own.data();
  }

  void* in_peer(void* shared, int peer) {
    if (peer < 0 || peer >= grid_.cluster_blocks || shared_[peer].empty() || has_ended(peer))
      fault("a block writes to a peer that is not running");
    return shared_[peer].data() + (static_cast<std::uint8_t*>(shared) - shared_[rank()].data());
  }

  void cluster_barrier() { wait(State::at_cluster_barrier, 0); }

  const unsigned* exchange(unsigned word) {
    wait(State::at_shuffle, word);
    return exchanged_.data();
  }

  int barrier(bool vote) {
    wait(State::at_barrier, vote ? 1 : 0);
    return votes_;
  }

  void pause() {
    if (thread_ % warp_size != 0) return;
    if (grid_.has_failed) fault("");
    if (Clock::now() > deadline_) fault("it has waited too long for another block");
    std::this_thread::yield();
  }

  void fault(const char* what) {
    fault_ = what;
    wait(State::faulted, 0);
  }

 private:
  enum class State : std::uint8_t { ready, at_shuffle, at_barrier, at_cluster_barrier, faulted, done };
  struct Thread {
    Fiber fiber;
    State state = State::ready;
    unsigned word = 0;
  };

  /// The current block's place in its cluster.
  int rank() const { return thread_ / grid_.threads; }

  std::span<Thread> threads_of(int block) {
    return std::span(threads_).subspan(std::size_t{1} * block * grid_.threads, grid_.threads);
  }

  bool has_ended(int block) {
    return std::ranges::count(threads_of(block), State::done, &Thread::state) == grid_.threads;
  }

  void wait(State state, unsigned word) {
    Thread& self = threads_[thread_];
    self.state = state;
    self.word = word;
    self.fiber.suspend();
  }

  /// Only the first fault is reported: the others may be its consequences.
  bool fail(std::string_view what) {
    if (!grid_.has_failed.exchange(true))
      throw DeviceError(
          fmt::format("emulator: block {}, thread {}: {}", block_index(), thread_index(), what));
    return false;
  }

  /// Runs a warp up to the next barrier or its end.
  bool run_warp(int first) {
    const std::span<Thread> lanes = std::span(threads_).subspan(first, warp_size);
    const auto scramble = static_cast<int>(random_() % warp_size);
    for (;;) {
      for (int i = 0; i < warp_size; ++i) {
        thread_ = first + (i ^ scramble);
        if (threads_[thread_].state != State::done) threads_[thread_].fiber.resume();
        if (threads_[thread_].state == State::faulted) return fail(fault_);
      }
      const auto shuffling = std::ranges::count(lanes, State::at_shuffle, &Thread::state);
      if (shuffling == 0) return true;
      if (shuffling != warp_size) return fail("only part of a warp takes part in a shuffle");
      std::ranges::transform(lanes, exchanged_.begin(), &Thread::word);
    }
  }

  /// Runs a block up to the next barrier of its cluster, or its end.
  bool run_block(int block) {
    const std::span<Thread> own = threads_of(block);
    std::vector<int> warps(grid_.threads / warp_size);
    std::iota(warps.begin(), warps.end(), block * grid_.threads / warp_size);
    for (;;) {
      deadline_ = Clock::now() + watchdog;
      std::ranges::shuffle(warps, random_);
      if (!std::ranges::all_of(warps, [&](int warp) { return run_warp(warp * warp_size); })) return false;
      const auto waiting = std::ranges::count(own, State::at_barrier, &Thread::state);
      if (waiting == 0) return true;
      if (waiting != grid_.threads) return fail("only part of a block reaches a barrier");
      votes_ = static_cast<int>(std::ranges::count(own, 1U, &Thread::word));
    }
  }

  void run_cluster(unsigned number) {
    cluster_ = number;
    for (auto& memory : shared_) memory.clear();
    for (std::size_t i = 0; i < threads_.size(); ++i) {
      threads_[i].state = State::ready;
      threads_[i].fiber.start(stacks_[i], run_thread, this);
    }
    std::vector<int> blocks(grid_.cluster_blocks);
    std::iota(blocks.begin(), blocks.end(), 0);
    for (;;) {
      std::ranges::shuffle(blocks, random_);
      if (!std::ranges::all_of(blocks, [&](int block) { return run_block(block); })) return;
      const auto waiting = std::ranges::count(threads_, State::at_cluster_barrier, &Thread::state);
      if (waiting == 0 ||
          (waiting != std::ssize(threads_) && !fail("only part of a cluster reaches a barrier")))
        return;
    }
  }

  static void run_thread(void* argument) {
    Multiprocessor& self = *static_cast<Multiprocessor*>(argument);
    self.grid_.entry(self.grid_.parameters);
    self.threads_[self.thread_].state = State::done;
  }

  Grid& grid_;
  FiberStacks stacks_;
  std::vector<Thread> threads_;
  std::minstd_rand random_;
  /// On the heap and of exact size, where AddressSanitizer sees an overrun.
  std::vector<std::vector<std::uint8_t>> shared_;
  unsigned cluster_ = 0;
  /// Among all those of the cluster.
  int thread_ = 0;
  std::array<unsigned, warp_size> exchanged_{};
  int votes_ = 0;
  const char* fault_ = "";
  Clock::time_point deadline_;
};

thread_local Multiprocessor* Multiprocessor::current = nullptr;

}  // namespace

void run_grid(KernelEntry* entry, const void* parameters, unsigned blocks, int threads, int cluster_blocks) {
  if (blocks % cluster_blocks != 0) throw DeviceError("emulator: the grid is no whole number of clusters");
  static std::atomic<unsigned> launches = 0;
  std::mt19937 random(launches++);
  Grid grid{entry, parameters, threads, cluster_blocks, std::vector<unsigned>(blocks / cluster_blocks)};
  std::iota(grid.order.begin(), grid.order.end(), 0);
  std::ranges::shuffle(grid.order, random);

  const unsigned resident = std::min<unsigned>(1 + random() % 4, grid.order.size());
  const auto work = [&grid](unsigned seed) { Multiprocessor(grid, seed).run(); };
  std::vector<std::future<void>> others;
  for (unsigned i = 1; i < resident; ++i) others.push_back(std::async(std::launch::async, work, random()));
  work(random());
  for (std::future<void>& other : others) other.get();
}

EmulatorHooks emulator_hooks() {
  using Self = Multiprocessor;
  return {
      .thread_index = [] { return Self::current->thread_index(); },
      .block_index = [] { return Self::current->block_index(); },
      .shared_memory = [](unsigned long bytes) { return Self::current->shared_memory(bytes); },
      .exchange = [](unsigned word) { return Self::current->exchange(word); },
      .barrier = [](bool vote) { return Self::current->barrier(vote); },
      .cluster_barrier = [] { Self::current->cluster_barrier(); },
      .in_peer = [](void* shared, int peer) { return Self::current->in_peer(shared, peer); },
      .pause = [] { Self::current->pause(); },
      .fault = [](const char* what) { Self::current->fault(what); },
      .widen_f16 = [](unsigned short bits) { return std::bit_cast<float>(dsl::widen_half(bits, f16)); },
      .narrow_to_f16 =
          [](float value) { return dsl::narrow_to_half(std::bit_cast<std::uint32_t>(value), f16); },
  };
}

}  // namespace kerf::runtime
