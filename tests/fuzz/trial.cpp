#include "fuzz/trial.hpp"

#include <fmt/core.h>

#include "dsl/file/names.hpp"
#include "support/disk.hpp"
#include "support/json.hpp"

namespace kerf::test {
namespace {

template <class T, class Convert>
Json object_of(const std::map<std::string, T>& members, Convert convert) {
  Json::Object object;
  for (const auto& [name, member] : members) object.emplace_back(name, convert(member));
  return object;
}

Json tensor_to_json(const HostTensor& tensor) {
  return Json::Object{{"dtype", to_string(tensor.dtype)},
                      {"shape", Json::array_of(tensor.shape)},
                      {"values", is_float(tensor.dtype) ? Json::array_of(tensor.reals())
                                                        : Json::array_of(tensor.integers())}};
}

HostTensor tensor_from_json(const Json& json) {
  Sizes shape;
  for (const Json& size : json["shape"].array()) shape.push_back(size.integer());
  Reals values;
  for (const Json& value : json["values"].array()) values.push_back(value.real());
  return {dsl::dtype_from_json(json["dtype"]), shape, values};
}

Json profile_to_json(const Profile& profile) {
  return Json::array_of(
      profile, [](const DimRange& range) { return Json::Array{range.dim, range.min, range.opt, range.max}; });
}

Profile profile_from_json(const Json& json) {
  Profile profile;
  for (const Json& range : json.array()) {
    const Json::Array& at = range.array();
    profile.push_back({at.at(0).string(), at.at(1).integer(), at.at(2).integer(), at.at(3).integer()});
  }
  return profile;
}

}  // namespace

Inputs Trial::inputs() const {
  Inputs all;
  for (const auto& [name, tensor] : tensors) all.emplace_back(name, tensor);
  for (const auto& [name, number] : numbers) all.emplace_back(name, number);
  return all;
}

void Trial::save(const std::filesystem::path& folder) const {
  std::filesystem::create_directories(folder);
  graph.save(folder / "graph.json");
  const Json run = Json::Object{{"profiles", Json::array_of(options.profiles, profile_to_json)},
                                {"tiles_only", options.schedule.tiles_only},
                                {"small_tiles", options.schedule.small_tiles},
                                {"family", options.schedule.family},
                                {"layout", static_cast<int>(layout)},
                                {"allowed_errors", object_of(allowed_errors, std::identity())},
                                {"numbers", object_of(numbers, std::identity())},
                                {"tensors", object_of(tensors, tensor_to_json)}};
  save_file(folder / "run.json", run.dump(2));
}

Trial Trial::load(const std::filesystem::path& folder) {
  const Json run = Json::parse(load_file(folder / "run.json"));
  Trial trial{.graph = Graph::load(folder / "graph.json"),
              .options = {.schedule = {run["tiles_only"].boolean(), run["small_tiles"].boolean()}},
              .layout = all_layouts.at(run["layout"].index(all_layouts.size()))};
  if (const Json* family = run.find("family")) trial.options.schedule.family = family->string();
  for (const Json& profile : run["profiles"].array())
    trial.options.profiles.push_back(profile_from_json(profile));
  for (const auto& [name, error] : run["allowed_errors"].object()) trial.allowed_errors[name] = error.real();
  for (const auto& [name, number] : run["numbers"].object()) trial.numbers[name] = number.integer();
  for (const auto& [name, tensor] : run["tensors"].object()) trial.tensors[name] = tensor_from_json(tensor);
  return trial;
}

std::optional<Fault> compare(const Trial& trial, const Program& reference, const Program& program) {
  const Inputs inputs = trial.inputs();
  // An index out of range is reported, and also reads 0, so such a run can be compared too.
  Faults of_reference(reference.device());
  Faults of_program(program.device());
  const Results expected = run(reference, inputs, Layout::dense, &of_reference);
  try {
    const Results results = run(program, inputs, trial.layout, &of_program);
    if (const Status wanted = of_reference.take(), found = of_program.take(); wanted.ok() != found.ok())
      return Fault{"", fmt::format("only one device reports this: {}{}", wanted.message(), found.message())};
    for (const auto& [name, actual] : results) {
      const auto allowed = trial.allowed_errors.find(name);
      // Beside the allowed error, the two may round to neighbours.
      const Tolerance tolerance = allowed == trial.allowed_errors.end()
                                      ? Tolerance()
                                      : Tolerance{2, allowed->second / epsilon_of(actual.dtype)};
      if (const std::string text = difference(actual, expected.at(name), tolerance); !text.empty())
        return Fault{name, fmt::format("{}, {}: {}", name, name_of(trial.layout), text)};
    }
  } catch (const std::exception& error) {
    return Fault{"", error.what()};
  }
  return std::nullopt;
}

std::optional<Fault> find_fault(const Trial& trial, Device device) try {
  const Program reference = compile(trial.graph, Device::cpu(), trial.options);
  return compare(trial, reference, compile(trial.graph, device, trial.options));
} catch (const ArgumentError&) {
  return std::nullopt;
} catch (const Error& error) {
  return Fault{"", error.what()};
}

}  // namespace kerf::test
