#include "profiler/protocol/blobs.h"

#include <algorithm>
#include <set>

#include "engine/import/model/weights.h"
#include "engine/support/error.h"
#include "profiler/support/hash.h"

namespace fusescope::protocol {
namespace {

/// Of blobs that the latest job does not use.
constexpr std::size_t kSpareBlobBytes = 64 << 20;

Graph with_weights_inside(Graph graph) {
  std::erase_if(graph.input_data, [&graph](const InputData& data) {
    return std::ranges::count(graph.ranges, data.input, &InputRange::input) > 0;
  });
  for (InputData& data : graph.input_data) {
    if (data.file.empty()) continue;
    std::string bytes = read_input_data(data, graph[data.input].type);
    data = {.input = data.input, .bytes = std::move(bytes)};
  }
  return graph;
}

}  // namespace

Job BlobSender::job_of(const RunRequest& request) {
  ensure(request.graph && request.program, "a request needs a graph and a program");
  ++job_count_;
  Job job{.time = request.time,
          .cache = request.cache,
          .seed = request.seed,
          .data_name = request.data_name,
          .save = request.save,
          .count = request.count,
          .is_brief = request.is_brief};
  job.graph = send(*request.graph);
  job.program = send(*request.program);
  if (request.baseline) job.baseline = send(*request.baseline);
  job.data = send(request.data);
  evict_old_blobs();
  return job;
}

TimingJob BlobSender::job_of(const TimingRequest& request, std::size_t first) {
  ensure(
      request.graph && (request.thresholds.empty() || request.thresholds.size() == request.programs.size()),
      "a timing request needs a graph, and thresholds for all of its programs or none");
  ++job_count_;
  TimingJob job{.cache = request.cache, .data_name = request.data_name};
  job.graph = send(*request.graph);
  job.data = send(request.data);
  for (std::size_t i = first; i < request.programs.size(); ++i) {
    job.programs.push_back(send(*request.programs[i]));
    if (!request.thresholds.empty()) job.thresholds.push_back(request.thresholds[i]);
  }
  evict_old_blobs();
  return job;
}

CompileJob BlobSender::job_of(const Program& program, const DeviceInfo& device) {
  CompileJob job{.architecture = device.is_gpu ? std::optional(device.target.architecture) : std::nullopt};
  std::set<std::string_view> seen;
  for (const Launch& launch : program.launches) {
    if (launch.facts.grid > 0 && seen.insert(source_of(launch)).second)
      send_source(job.launches.emplace_back(launch));
  }
  return job;
}

std::vector<std::string> BlobSender::hashes_of(const std::vector<std::string>& sources) {
  std::vector<std::string> hashes;
  hashes.reserve(sources.size());
  for (const std::string& source : sources) hashes.push_back(send(source));
  return hashes;
}

std::string BlobSender::send(const std::string& content) {
  if (content.empty()) return {};
  std::string hash = hash_of({content});
  send_once(hash, [&content] { return std::string(content); });
  return hash;
}

std::string BlobSender::send(const Graph& graph) {
  // Where the weights lie and when they were written stands for them, so they are read only once.
  std::string encoded = encode(graph);
  std::string hash = hash_of({encoded});
  send_once(hash, [&] { return sends_weights_ ? encode(with_weights_inside(graph)) : std::move(encoded); });
  return hash;
}

std::string BlobSender::send(Program program) {
  for (Launch& launch : program.launches) send_source(launch);
  return send(encode(program));
}

void BlobSender::send_source(Launch& launch) {
  if (auto* kernel = std::get_if<KernelCall>(&launch.work)) kernel->source = send(kernel->source);
  launch.listing = {};
}

void BlobSender::send_once(const std::string& hash, const std::function<std::string()>& content) {
  if (!sent_.contains(hash)) {
    std::string bytes = content();
    sent_[hash].bytes = bytes.size();
    std::erase(update_.evicted, hash);
    update_.blobs.push_back({hash, std::move(bytes)});
  }
  sent_[hash].last_job = job_count_;
}

void BlobSender::evict_old_blobs() {
  std::vector<std::pair<std::uint64_t, const std::string*>> spare;
  for (const auto& [hash, sent] : sent_) {
    if (sent.last_job < job_count_) spare.emplace_back(sent.last_job, &hash);
  }
  std::ranges::sort(spare, std::greater{});
  std::size_t kept = 0;
  for (const auto& [last_job, hash] : spare) {
    if (const std::size_t bytes = sent_.at(*hash).bytes; kept + bytes <= kSpareBlobBytes) {
      kept += bytes;
    } else {
      sent_.erase(update_.evicted.emplace_back(*hash));
    }
  }
}

void BlobCache::take(BlobUpdate update) {
  for (Blob& blob : update.blobs) blobs_[blob.hash] = std::move(blob.bytes);
  for (const std::string& hash : update.evicted) blobs_.erase(hash);
}

const std::string& BlobCache::at(const std::string& hash) const {
  const auto found = blobs_.find(hash);
  ensure(found != blobs_.end(), "the worker was not sent the blob {:.32}", hash);
  return found->second;
}

Program BlobCache::program(const std::string& hash) const {
  auto program = decode<Program>(at(hash));
  restore(program.launches);
  return program;
}

void BlobCache::restore(std::vector<Launch>& launches) const {
  for (Launch& launch : launches) {
    if (auto* kernel = std::get_if<KernelCall>(&launch.work)) kernel->source = at(kernel->source);
  }
}

}  // namespace fusescope::protocol
