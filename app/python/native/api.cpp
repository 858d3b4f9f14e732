// What fusescope/native.py calls. A C API under ctypes lets one wheel serve every Python. All but launching
// goes through JSON.

#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "app/python/native/first_use.h"
#include "app/python/native/replies.h"
#include "app/python/native/survey.h"
#include "engine/import/import.h"
#include "profiler/support/disk_cache.h"
#include "profiler/support/hash.h"

namespace fusescope::backend {
namespace {

using nlohmann::json;

std::optional<int> gpu_in(const json& request) {
  return request.at("gpu").is_null() ? std::nullopt : std::optional(request.at("gpu").get<int>());
}

template <typename T>
T* pointer_in(const json& address) {
  return reinterpret_cast<T*>(address.get<std::uintptr_t>());  // NOLINT(performance-no-int-to-ptr)
}

/// With no text, this only finds what is wrong with the decisions.
json on_survey(const json& request) {
  const std::string text = request.at("text");
  const Graph graph = text.empty() ? Graph{} : import_content(text, "graph").graph;
  json reply{{"opaque", opaque_calls(graph)},
             {"unrepeatable", unrepeatable_calls(graph)},
             {"decisions", json::array()}};
  for (const auto& [given, now, why] :
       wanted_decisions(graph, request.at("schedules"), request.at("decisions")))
    reply["decisions"].push_back({{"given", given}, {"now", now ? to_string(*now) : ""}, {"why", why}});
  return reply;
}

json on_plan(const json& request) {
  Schedule wanted;
  for (const std::string text : request.at("decisions"))
    wanted = with_decision(std::move(wanted), parse_decision(text));
  std::unique_ptr<Part> part =
      plan_part(request.at("text").get<std::string>(), std::move(wanted), describe_host_gpu(gpu_in(request)));
  part->inputs = {request.at("freed").get<std::set<BufferId>>(),
                  request.at("late").get<std::set<BufferId>>()};
  json reply = plan_reply(*part);
  reply["handle"] = reinterpret_cast<std::uintptr_t>(part.release());
  return reply;
}

json on_load(const json& request) {
  std::vector<Part*> parts;
  for (const json& handle : request.at("handles")) parts.push_back(pointer_in<Part>(handle));
  const json& numerics = request.at("numerics");
  FirstUse use{.gpu = gpu_in(request),
               .numerics = {numerics.at("tf32_matmuls"), numerics.at("tf32_convolutions"),
                            numerics.at("deterministic")},
               .worker = request.at("worker"),
               .lock_file = request.at("lock_file"),
               .libraries = request.at("libraries")};
  for (const auto& [name, memory] : request.at("indices").items())
    use.indices[name] = {pointer_in<const char>(memory.at(0)), memory.at(1).get<std::size_t>()};
  json reply{{"unchecked", load_and_check(parts, use)}, {"parts", json::array()}};
  for (const Part* part : parts) reply["parts"].push_back(load_reply(*part));
  return reply;
}

json on_recall(const json& request) {
  return DiskCache("choices").get(hash_of({request.at("key").get<std::string>()})).value_or("");
}

json on_remember(const json& request) {
  DiskCache("choices").put(hash_of({request.at("key").get<std::string>()}),
                           request.at("value").get<std::string>());
  return {};
}

/// An entry of the cache serves as the file to lock.
json on_lock(const json& request) {
  const DiskCache cache("locks");
  const std::string key = hash_of({request.at("name").get<std::string>()});
  if (!cache.get(key)) cache.put(key, "");
  return cache.get(key) ? cache.path_of(key) : "";
}

json answer(std::string_view kind, const json& request) {
  static const std::map<std::string_view, json (*)(const json&)> handlers{
      {"survey", on_survey}, {"plan", on_plan},     {"load", on_load},
      {"lock", on_lock},     {"recall", on_recall}, {"remember", on_remember}};
  try {
    return handlers.at(kind)(request);
  } catch (const Unsupported& limit) {
    return {{"unsupported", limit.what()}};
  }
}

/// The thread's last reply or error.
std::string& last_text() {
  thread_local std::string text;
  return text;
}

}  // namespace

extern "C" {

/// Lasts until the thread's next call.
const char* fusescope_text() { return last_text().c_str(); }

/// 0 with the reply in fusescope_text(), or -1 with an error there.
int fusescope_ask(const char* kind, const char* request) {
  try {
    last_text() = answer(kind, json::parse(request)).dump(-1, ' ', false, json::error_handler_t::replace);
    return 0;
  } catch (const std::exception& error) {
    last_text() = error.what();
    return -1;
  }
}

/// The garbage collector may call this between any two other calls, so it leaves the text alone.
void fusescope_close(Part* part) { delete part; }

/// As HostedProgram::enqueue. 0 if it did so, 1 for a misaligned address, or -1 for an error.
int fusescope_enqueue(Part* part, std::size_t index, std::byte* const* memory, StreamHandle stream) {
  try {
    HostedProgram& loaded = part->loaded.value();
    const LaunchRun& run = loaded.runs().at(index);
    return loaded.enqueue(run, {memory, run.tensors.size() + 1}, stream) ? 0 : 1;
  } catch (const std::exception& error) {
    last_text() = error.what();
    return -1;
  }
}
}

}  // namespace fusescope::backend
