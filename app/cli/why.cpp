#include "app/cli/commands.h"
#include "app/cli/inductor_report.h"
#include "app/cli/json.h"
#include "app/cli/report.h"
#include "app/cli/terminal.h"
#include "engine/explain/explain.h"
#include "engine/inductor/folder.h"

namespace fusescope::cli {
namespace {

/// Sentences on where a name that is no node's may have come from.
std::string hints_for(const Document& document, const std::string& name) {
  std::string hints;
  if (document.debug) {
    for (const inductor::Storage& op : document.debug->record.ops) {
      if (op.name == name && op.node)
        return fmt::format(". Inductor's {} is the node '{}'", name, (*document.graph)[*op.node].name);
    }
    if (name.starts_with("buf"))
      hints += ". Inductor's buffers are not nodes; `plan` lists each kernel's nodes";
  }
  const ImportReport& report = document.report;
  if (report.graphs.size() > 1) {
    hints += fmt::format(". This is graph {} of 0 to {}; --graph N opens another", report.chosen,
                         report.graphs.size() - 1);
  }
  return hints;
}

void require_node(const Document& document, const std::string& name) {
  if (!nodes_named(*document.graph, name).empty()) return;
  throw UserError(
      fmt::format("{} has no node called '{}'{}", document.graph->file, name, hints_for(document, name)));
}

ExitStatus why_rewritten(const Session& session, const Arguments& arguments) {
  const std::vector<std::string> sentences = explain_rewrites(session.program(), {arguments.node});
  if (arguments.json) {
    print_answer(session, {{"nodes", Json::array({arguments.node})}, {"rewrites", sentences}});
    return ExitStatus::Fine;
  }
  print_heading(session);
  for (const std::string& sentence : sentences) print(sentence + ".");
  if (sentences.empty())
    print(
        fmt::format("No rewrite applies at '{}'. Name a second node to ask about their kernels and buffers.",
                    arguments.node));
  return ExitStatus::Fine;
}

}  // namespace

ExitStatus why_command(const Arguments& arguments) {
  const Session session(arguments, "why", Session::Device::IfNamed);
  const std::string& a = arguments.node;
  const std::string& b = arguments.other_node;
  require_node(session.document(), a);
  if (b.empty()) return why_rewritten(session, arguments);
  require_node(session.document(), b);
  const Explanation answer = explain(session.program(), a, b);
  if (arguments.json) {
    print_answer(session, {{"nodes", Json::array({a, b})},
                           {"same_kernel", answer.same_kernel},
                           {"kernel_reason", answer.kernel},
                           {"rule", encode_rule(answer.rule)},
                           {"same_memory", answer.same_memory},
                           {"memory_reason", answer.memory},
                           {"rewrites", answer.rewrites},
                           {"inductor", inductor_why_json(session, a, b)}});
    return ExitStatus::Fine;
  }
  print_heading(session);
  print(fmt::format("'{}' and '{}' {} a kernel.", a, b, answer.same_kernel ? "share" : "do not share"));
  print("  " + answer.kernel + (answer.rule ? fmt::format(" [rule: {}]", name_of(*answer.rule)) : ""));
  print(fmt::format("They {} memory.", answer.same_memory ? "share" : "do not share"));
  print("  " + answer.memory);
  for (const std::string& sentence : answer.rewrites) print(sentence + ".");
  print_inductor_why(session, a, b);
  return ExitStatus::Fine;
}

}  // namespace fusescope::cli
