#include <algorithm>
#include <istream>
#include <map>
#include <nlohmann/json.hpp>

#include "engine/support/limits.h"
#include "engine/support/scan.h"
#include "profiler/trace/trace_builder.h"
#include "profiler/trace/trace_file.h"

namespace fusescope::trace {
namespace {

double* number_field(Event& event, std::string_view key) {
  if (key == "ts") return &event.start;
  if (key == "dur") return &event.duration;
  return nullptr;
}

double* number_argument(Event& event, std::string_view key) {
  static const std::map<std::string_view, double Event::*> kFields{{"correlation", &Event::correlation},
                                                                   {"Sequence number", &Event::sequence},
                                                                   {"device", &Event::device},
                                                                   {"Device Id", &Event::device},
                                                                   {"Device Type", &Event::device_type},
                                                                   {"stream", &Event::stream},
                                                                   {"bytes", &Event::bytes},
                                                                   {"Bytes", &Event::bytes},
                                                                   {"Addr", &Event::address},
                                                                   {"Total Allocated", &Event::total},
                                                                   {"Total Reserved", &Event::reserved}};
  const auto field = kFields.find(key);
  return field == kFields.end() ? nullptr : &(event.*field->second);
}

/// nlohmann's SAX interface. A parsed trace would take ten times its text, so each event is handed on as it
/// ends.
class TraceParser {
 public:
  explicit TraceParser(const std::string& path) : path_(path), file_(path), builder_(path) {}

  Trace run() && {
    std::istream stream(&file_);
    nlohmann::json::sax_parse(stream, this);
    if (!has_events_)
      throw UserError(path_ + ": it is not a torch.profiler trace: it has no \"traceEvents\"");
    Trace trace = std::move(builder_).finish();
    trace.gpus = std::move(gpus_);
    trace.rank = rank_;
    return trace;
  }

  bool null() { return progress(); }
  bool boolean(bool) { return progress(); }
  bool binary(nlohmann::json::binary_t&) { return progress(); }
  bool number_integer(std::int64_t value) { return number(static_cast<double>(value)); }
  bool number_unsigned(std::uint64_t value) { return number(static_cast<double>(value)); }
  bool number_float(double value, const std::string&) { return number(value); }

  bool string(std::string& text) {
    if (place() == Place::Event && key_ == "name") event_.name = text;
    if (place() == Place::Event && key_ == "cat") event_.category = text;
    if (place() == Place::Event && key_ == "tid") event_.thread = text;
    if (place() == Place::Dtypes) append(event_.dtypes, text + ';');
    if (place() == Place::Gpu && key_ == "name") gpus_.back().name = text;
    return progress();
  }

  bool key(std::string& text) {
    key_ = text;
    return progress();
  }

  bool start_object(std::size_t) { return enter(object_within(place())); }
  bool start_array(std::size_t) { return enter(array_within(place())); }
  bool end_object() { return leave(); }
  bool end_array() { return leave(); }

  [[noreturn]] bool parse_error(std::size_t, const std::string&, const nlohmann::json::exception& error) {
    if (file_.is_empty()) throw UserError(path_ + ": the trace is empty");
    if (file_.has_ended() && !places_.empty()) {
      throw UserError(path_, file_.line(),
                      "the trace is truncated: it ends in the middle of its JSON. Copy or record it again");
    }
    const std::string_view cause = before(after(error.what(), " - "), "; last read");
    throw UserError(path_, file_.line(),
                    fmt::format("{}: {}", has_events_ ? "the trace is damaged" : "it is not a JSON trace",
                                cause.empty() ? "a number is too large" : cause));
  }

 private:
  // clang-format off
  enum class Place : std::uint8_t { Start, Top, Events, Event, Arguments, Shapes, Shape, Dtypes, Gpus, Gpu, Ranks, Other };
  // clang-format on

  Place place() const { return places_.empty() ? Place::Start : places_.back(); }

  Place object_within(Place outer) const {
    if (outer == Place::Start) return Place::Top;
    if (outer == Place::Events) return Place::Event;
    if (outer == Place::Event && key_ == "args") return Place::Arguments;
    if (outer == Place::Gpus) return Place::Gpu;
    return outer == Place::Top && key_ == "distributedInfo" ? Place::Ranks : Place::Other;
  }

  Place array_within(Place outer) const {
    if (outer == Place::Start || (outer == Place::Top && key_ == "traceEvents")) return Place::Events;
    if (outer == Place::Top && key_ == "deviceProperties") return Place::Gpus;
    if (outer == Place::Arguments && key_ == "Input Dims") return Place::Shapes;
    if (outer == Place::Arguments && key_ == "Input type") return Place::Dtypes;
    return outer == Place::Shapes ? Place::Shape : Place::Other;
  }

  bool enter(Place inner) {
    places_.push_back(inner);
    if (std::ssize(places_) > limits::kJsonDepth.most)
      limits::kJsonDepth.check(places_.size(), path_, file_.line());
    has_events_ = has_events_ || inner == Place::Events;
    if (inner == Place::Event) event_.clear();
    if (inner == Place::Gpu) {
      gpus_.emplace_back();
      limits::kRanks.check(gpus_.size(), path_);
    }
    return progress();
  }

  bool leave() {
    if (place() == Place::Shape) append(event_.shapes, ";");
    try {
      if (place() == Place::Event) builder_.add(event_);
    } catch (const UserError& error) {
      throw UserError(path_, file_.line(), error.what());
    }
    places_.pop_back();
    return progress();
  }

  bool number(double value) {
    if (place() == Place::Event && key_ == "tid") {
      event_.thread = std::to_string(whole(value));
    } else if (place() == Place::Event || place() == Place::Arguments) {
      double* field = place() == Place::Event ? number_field(event_, key_) : number_argument(event_, key_);
      if (field != nullptr) *field = value;
    } else if (place() == Place::Shape) {
      append(event_.shapes, std::to_string(whole(value)) + ',');
    } else if (place() == Place::Gpu) {
      read_property(gpus_.back(), value);
    } else if (place() == Place::Ranks && key_ == "rank") {
      rank_ = small(value);
    }
    return progress();
  }

  void read_property(Gpu& gpu, double value) const {
    if (key_ == "id") gpu.id = small(value);
    if (key_ == "computeMajor") gpu.architecture = gpu.architecture % 10 + 10 * small(value);
    if (key_ == "computeMinor") gpu.architecture = gpu.architecture / 10 * 10 + small(value) % 10;
    if (key_ == "numSms") gpu.multiprocessors = small(value);
    if (key_ == "totalGlobalMem") gpu.bytes = whole(value);
  }

  static int small(double value) { return static_cast<int>(std::clamp(value, 0.0, 1e6)); }

  // Only an op's first few operands are ever looked at.
  static void append(std::string& list, const std::string& item) {
    constexpr std::size_t kLongestList = 1024;
    if (list.size() < kLongestList) list += item;
  }

  bool progress() {
    file_.note_progress();
    return true;
  }

  const std::string path_;
  TraceFile file_;
  TraceBuilder builder_;
  std::vector<Place> places_;
  std::string key_;
  Event event_;
  std::vector<Gpu> gpus_;
  std::optional<int> rank_;
  bool has_events_ = false;
};

}  // namespace

Trace read_trace(const std::string& path) { return TraceParser(path).run(); }

}  // namespace fusescope::trace
