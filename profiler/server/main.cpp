#include <unistd.h>

#include <cstdio>

#include "engine/support/error.h"
#include "profiler/server/compile_service.h"
#include "profiler/server/session.h"

namespace fusescope {
namespace {

using protocol::Kind;

std::string answer(const protocol::Message& request, std::optional<Session>& session, Link& link) {
  if (request.kind == Kind::Open) {
    return protocol::encode(
        session.emplace(protocol::decode<protocol::OpenRequest>(request.body), link).info());
  }
  if (request.kind == Kind::Ptx)
    return protocol::encode(ptx_of(protocol::decode<protocol::PtxJob>(request.body)));
  if (request.kind == Kind::Compile) {
    compile_ahead(protocol::decode<protocol::CompileJob>(request.body));
    return {};
  }
  if (session && request.kind == Kind::Build)
    return protocol::encode(session->build(protocol::decode<std::vector<std::string>>(request.body)));
  if (session && request.kind == Kind::Time) {
    session->time(protocol::decode<protocol::TimingJob>(request.body));
    return {};
  }
  if (request.kind != Kind::Run || !session) throw InternalError("the worker got a request out of turn");
  return protocol::encode(session->run(protocol::decode<protocol::Job>(request.body)));
}

void serve(Link& link) {
  std::optional<Session> session;
  while (const std::optional<protocol::Message> request = link.next_request()) {
    try {
      link.send(Kind::Done, answer(*request, session, link));
    } catch (...) {
      link.send(Kind::Failed, protocol::encode(protocol::failure_of(std::current_exception())));
    }
  }
}

}  // namespace
}  // namespace fusescope

int main(int argc, char** /*argv*/) {
  if (argc > 1 || isatty(STDIN_FILENO) != 0) {
    std::fputs("fusescope-worker runs kernels for fusescope, which starts it. It takes no arguments.\n",
               stderr);
    return 2;
  }
  fusescope::serve(fusescope::Link::open());
  return 0;
}
