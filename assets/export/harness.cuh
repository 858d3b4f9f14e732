// ---- The harness: memory, launches, the check and timing ----

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <limits>
#include <map>
#include <type_traits>
#include <vector>

// Its header is a separate package of the toolkit, which may be missing.
extern "C" cudaError_t cudaProfilerStart();
extern "C" cudaError_t cudaProfilerStop();

namespace harness {

using namespace fusescope;
using namespace fusescope::reference;

constexpr int kCheckFailed = 1;
constexpr int kDeviceFailed = 3;
constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

// The plan, at the end of this file.
extern const char* const kTarget;
void place_buffers();
void add_launches();
void seed_inputs();
void restore_inputs();
void check_plan();

void require(cudaError_t status, const char* doing) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "%s: %s\n", doing, cudaGetErrorString(status));
  std::exit(kDeviceFailed);
}

// An address on the GPU, which serves as a pointer to anything.
struct Place {
  char* address = nullptr;

  template <typename T>
  operator T*() const {
    return static_cast<T*>(static_cast<void*>(address));
  }
  Place operator+(Int bytes) const { return {address + bytes}; }
};

std::map<int, Place> buffer;  // the plan's
std::map<int, Place> temp;    // the reference's

// Padded, as kernels read whole vectors past a tensor's end. What is never written stays NaN.
Place allocate(Int bytes) {
  Place place;
  require(cudaMalloc(&place.address, bytes + 256), "allocating");
  require(cudaMemsetAsync(place, 0xff, bytes + 256), "poisoning");
  return place;
}

void release(Place place) { require(cudaFree(place), "running the reference"); }

void copy(Place to, const void* from, Int bytes) {
  if (bytes > 0) require(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault), "copying");
}

// Fills `to` with `from`, again and again.
void repeat(Place to, Int wanted, const void* from, Int given) {
  copy(to, from, std::min(given, wanted));
  for (Int done = given; done < wanted; done *= 2) copy(to + done, to, std::min(done, wanted - done));
}

// A constant from the model's file, with two digits for each byte.
void upload(Place to, const char* hex) {
  const auto value_of = [](char digit) { return digit <= '9' ? digit - '0' : digit - 'a' + 10; };
  std::vector<unsigned char> bytes(std::strlen(hex) / 2);
  for (std::size_t i = 0; i < bytes.size(); ++i) bytes[i] = 16 * value_of(hex[2 * i]) + value_of(hex[2 * i + 1]);
  require(cudaMemcpy(to, bytes.data(), bytes.size(), cudaMemcpyHostToDevice), "copying");
}

void clear(Place place, Int bytes) { require(cudaMemsetAsync(place, 0, bytes), "clearing"); }

template <typename T>
std::vector<T> download(const T* from, Int count) {
  std::vector<T> items(count);
  require(cudaMemcpy(items.data(), from, count * sizeof(T), cudaMemcpyDeviceToHost), "running the reference");
  return items;
}

// ---- Launches ----

struct Launch {
  const char* name;
  std::function<void()> queue;
};
std::vector<Launch> launches;

cudaDeviceProp find_gpu() {
  cudaDeviceProp device{};
  require(cudaGetDeviceProperties(&device, 0), "finding a GPU");
  return device;
}

// It fails on a GPU with less shared memory than the target, or of an older architecture.
void prepare_kernel(const char* name, const void* function, int shared_bytes) {
  const cudaError_t status = cudaFuncSetAttribute(function, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes);
  if (status == cudaErrorInvalidValue || status == cudaErrorNoKernelImageForDevice) {
    const cudaDeviceProp device = find_gpu();
    std::fprintf(stderr, "The plan is for %s. For %s, export again on this machine, or anywhere with --arch sm_%d%d.\n",
                 kTarget, device.name, device.major, device.minor);
  }
  require(status, name);
}

template <typename... Parameters>
void add_kernel(const char* name, void (*kernel)(Parameters...), unsigned blocks, unsigned threads, int shared_bytes,
                std::vector<Place> arguments) {
  const auto* function = reinterpret_cast<const void*>(kernel);
  prepare_kernel(name, function, shared_bytes);
  launches.push_back({name, [=]() mutable {
    std::vector<void*> pointers;
    for (Place& argument : arguments) pointers.push_back(&argument.address);
    require(cudaLaunchKernel(function, blocks, threads, pointers.data(), shared_bytes, nullptr), name);
  }});
}

// Makes one launch of the last `count`.
void join_launches(const char* name, int count) {
  const std::vector<Launch> parts(launches.end() - count, launches.end());
  launches.resize(launches.size() - count);
  launches.push_back({name, [parts] {
    for (const Launch& part : parts) part.queue();
  }});
}

Int address(Place place) { return reinterpret_cast<Int>(place.address); }

// Where a kernel for a list of tensors finds their sizes and addresses.
Place table(const std::vector<Int>& words) {
  const Place place = allocate(words.size() * sizeof(Int));
  copy(place, words.data(), words.size() * sizeof(Int));
  return place;
}

// ---- The check ----

int comparisons = 0;
int failures = 0;
int unjudged = 0;

void run_launch(int index) {
  launches[index].queue();
  require(cudaDeviceSynchronize(), launches[index].name);
}

template <typename Step>
void run(void (*kernel)(Step), Int blocks, const Step& step) {
  kernel<<<blocks, kThreads>>>(step);
  require(cudaGetLastError(), "starting the reference");
  if constexpr (std::is_same_v<Step, GatherStep> || std::is_same_v<Step, LinkStep>) {
    const std::vector<Int> fault = download(step.fault, 2);
    if (fault[0] == 0) return;
    std::printf("WRONG  the index %lld is outside an axis of size %lld\n", fault[1], step.axis_size);
    std::exit(kCheckFailed);
  }
}

void compare(const char* name, Int elements, void (*kernel)(CompareStep), Int blocks, const CompareStep& step) {
  run(kernel, blocks, step);
  Tally total{};
  for (const Tally& part : download(step.tallies, step.items)) {
    if (part.wrong > 0 && (total.wrong == 0 || part.first.index < total.first.index)) total.first = part.first;
    total.wrong += part.wrong;
    total.nan += part.nan;
    total.undecided += part.undecided;
    total.error_squared += part.error_squared;
    total.expected_squared += part.expected_squared;
  }
  ++comparisons;
  const bool is_judged = total.nan + total.undecided == 0;
  unjudged += !is_judged;
  const char* const verdict = total.wrong > 0 ? "WRONG" : is_judged ? "ok" : "?";
  std::printf("%-6s %s: %lld elements, relative L2 %.1e", verdict, name, elements,
              std::sqrt(total.error_squared / (total.expected_squared > 0 ? total.expected_squared : 1)));
  if (total.nan > 0) std::printf("; %lld should be NaN, which proves nothing", total.nan);
  if (total.undecided > 0) std::printf("; %lld could not be judged", total.undecided);
  if (total.wrong > 0) {
    ++failures;
    const Mismatch& first = total.first;
    std::printf("; %lld wrong, first element %lld is %.9g, expected %.9g (%.9g to %.9g)", total.wrong, first.index,
                first.actual, first.expected.value, first.expected.low, first.expected.high);
  }
  std::printf("\n");
}

// ---- Timing ----

constexpr int kRuns = 11;

// The words are all zero, which the compiler cannot know.
__global__ void evict_l2(uint4* words, Int count) {
  unsigned seen = 0;
  for (Int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
    seen |= words[i].x | words[i].y | words[i].z | words[i].w;
  if (seen != 0) words[0].x = 0;
}

// Keeps the GPU busy while the host queues a run, so that the host's time is not counted.
__global__ void hold_stream(Int cycles) {
  for (const Int start = clock64(); clock64() - start < cycles;) __nanosleep(1000);
}

// The median microseconds of each `stride` launches, in runs that start with a cold L2.
std::vector<float> time_launches(const cudaDeviceProp& device, std::size_t stride) {
  const Int flush_bytes = Int{device.l2CacheSize} * 5 / 2;
  const Place flush = allocate(flush_bytes);
  require(cudaMemset(flush, 0, flush_bytes), "clearing");
  std::vector<cudaEvent_t> events(launches.size() / stride + 1);
  for (cudaEvent_t& event : events) require(cudaEventCreate(&event), "making an event");
  std::vector<std::vector<float>> samples(events.size() - 1, std::vector<float>(kRuns));
  for (int round = 0; round < kRuns; ++round) {
    restore_inputs();
    evict_l2<<<4 * device.multiProcessorCount, 256>>>(flush, flush_bytes / 16);
    hold_stream<<<1, 1>>>(30000 * (launches.size() + 4));
    for (std::size_t i = 0; i <= launches.size(); ++i) {
      if (i % stride == 0) require(cudaEventRecord(events[i / stride]), "recording an event");
      if (i < launches.size()) launches[i].queue();
    }
    require(cudaDeviceSynchronize(), "timing");
    for (std::size_t i = 0; i < samples.size(); ++i)
      require(cudaEventElapsedTime(&samples[i][round], events[i], events[i + 1]), "timing");
  }
  std::vector<float> medians;
  for (std::vector<float>& times : samples) {
    std::sort(times.begin(), times.end());
    medians.push_back(1000 * times[kRuns / 2]);
  }
  for (cudaEvent_t event : events) require(cudaEventDestroy(event), "releasing an event");
  release(flush);
  return medians;
}

void print_times(const cudaDeviceProp& device) {
  if (launches.empty()) return;
  std::printf("\nOn %s, the median of %d runs with a cold cache. CUDA events add a few us to each line.\n", device.name,
              kRuns);
  const std::vector<float> each = time_launches(device, 1);
  for (std::size_t i = 0; i < each.size(); ++i) std::printf("%10.1f us  %s\n", each[i], launches[i].name);
  std::printf("%10.1f us  the whole run\n", time_launches(device, launches.size())[0]);
}

// The one run that `ncu --profile-from-start off` sees.
void run_for_profiler() {
  restore_inputs();
  require(cudaProfilerStart(), "starting the profiler");
  for (const Launch& launch : launches) launch.queue();
  require(cudaDeviceSynchronize(), "running");
  require(cudaProfilerStop(), "stopping the profiler");
}

// `left_out` names the ops that are not run, or is empty.
int check_and_time(const char* left_out) {
  const cudaDeviceProp device = find_gpu();
  place_buffers();
  add_launches();
  seed_inputs();
  check_plan();
  if (failures > 0) {
    std::printf("Check FAILED in %d of %d comparisons\n", failures, comparisons);
    return kCheckFailed;
  }
  std::printf("Check %s: no error in %d comparisons\n", *left_out || unjudged > 0 ? "partial" : "passed",
              comparisons);
  if (unjudged > 0) std::printf("The %d marked ? have elements that could not be judged.\n", unjudged);
  if (*left_out) std::printf("Not run, so left out of every time and check: %s\n", left_out);
  run_for_profiler();
  print_times(device);
  return 0;
}

}  // namespace harness
