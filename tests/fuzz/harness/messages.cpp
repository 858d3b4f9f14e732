// The worker protocol. An input is a stream, or a byte that names a type of body and then such a body.

#include <array>

#include "engine/compile.h"
#include "engine/support/error.h"
#include "profiler/support/wire.h"
#include "profiler/worker/protocol.h"
#include "tests/fuzz/harness/samples.h"
#include "tests/fuzz/harness/targets.h"

namespace fusescope::fuzz {
namespace {

struct BodyType {
  std::string (*decode_and_encode)(std::string_view body);
  std::string (*sample)();
};

template <typename T>
T sample_body() {
  if constexpr (std::is_same_v<T, Graph>) return sample_graph();
  if constexpr (std::is_same_v<T, Program>) return compile(sample_graph(), {}, {});
  return {};
}

template <typename... Types>
constexpr std::array<BodyType, sizeof...(Types)> body_types() {
  return {BodyType{[](std::string_view body) { return protocol::encode(protocol::decode<Types>(body)); },
                   [] { return protocol::encode(sample_body<Types>()); }}...};
}

constexpr auto kBodyTypes =
    body_types<protocol::OpenRequest, DeviceInfo, protocol::Job, Graph, Program, RunResult, protocol::Failure,
               protocol::TimingJob, Timing, protocol::CompileJob, protocol::PtxJob, Ptx, std::vector<Build>,
               std::vector<std::string>>();

void feed_body(const BodyType& type, std::string_view body) {
  const std::string again = type.decode_and_encode(body);
  ensure(type.decode_and_encode(again) == again, "a body changed on its second trip");
}

std::vector<std::string> messages_in(std::string_view stream, std::size_t piece) {
  protocol::Deframer deframer;
  std::vector<std::string> frames;
  for (std::size_t at = 0; at < stream.size(); at += piece) {
    deframer.add(stream.substr(at, piece));
    while (const std::optional<protocol::Message> message = deframer.next())
      frames.push_back(protocol::frame(message->kind, message->id, message->body));
  }
  return frames;
}

}  // namespace

void feed_protocol(std::string_view input) {
  const std::size_t type = input.empty() ? kBodyTypes.size() : static_cast<unsigned char>(input[0]);
  try {
    if (type < kBodyTypes.size()) return feed_body(kBodyTypes[type], input.substr(1));
    ensure(messages_in(input, 7) == messages_in(input, input.size()),
           "the messages depend on how the stream was cut");
  } catch (const wire::Malformed& error) {  // these two are the protocol's refusals
    throw UserError(error.what());
  } catch (const DeviceError& error) {
    throw UserError(error.what());
  }
}

Seeds protocol_seeds() {
  Seeds seeds{protocol::frame(protocol::Kind::Hello, 0, protocol::version()) +
              protocol::frame(protocol::Kind::Progress, 1, "checking") +
              protocol::frame(protocol::Kind::Done, 1, "")};
  for (std::size_t type = 0; type < kBodyTypes.size(); ++type)
    seeds.push_back(static_cast<char>(type) + kBodyTypes[type].sample());
  return seeds;
}

}  // namespace fusescope::fuzz
