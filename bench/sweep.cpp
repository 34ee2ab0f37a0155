#include "sweep.hpp"

#include "dsl/file/graph_file.hpp"
#include "dsl/ops/build.hpp"

namespace kerf::bench {
namespace {

const std::vector<std::pair<const char*, Variation>> variations{
    {"tenth", {.scale = 0.1}},
    {"tenfold", {.scale = 10}},
    {"shorter", {.extra = -1}},
    {"longer", {.extra = 1}},
    {"f16", {.real = f16}},
    {"bf16", {.real = bf16}},
    {"packed_info", {.packed_info = true}},
    {"reverse", {.reverse = true}},
    {"giant", {.giant = true}},
    {"at_opt", {.naming = Naming::at_opt}},
    {"at_min", {.naming = Naming::at_min}},
    {"at_max", {.naming = Naming::at_max}},
    {"named_length", {.naming = Naming::lengths}},
    {"bare", {.naming = Naming::bare}},
    {"constant", {.order = Order::constant}},
    {"sorted", {.order = Order::sorted}},
};

std::string fingerprint(const Entry& entry) {
  const Workload workload = entry.make();
  std::string text = dsl::write_graph(*dsl::ValueAccess::graph(workload.graph));
  for (const auto& [name, min, opt, max] : workload.profile) text += fmt::format(" {} {} {}", min, opt, max);
  return workload.has_giant ? text + " giant" : text;
}

}  // namespace

std::vector<Entry> neighbours_of(const Entry& entry) {
  std::vector<Entry> neighbours;
  const std::string usual = fingerprint(entry);
  for (const auto& [name, variation] : variations) {
    Entry neighbour{entry.name + "/" + name, 0, entry.launches, entry.define, variation};
    if (fingerprint(neighbour) != usual) neighbours.push_back(std::move(neighbour));
  }
  return neighbours;
}

}  // namespace kerf::bench
