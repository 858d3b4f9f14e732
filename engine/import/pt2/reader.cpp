#include "engine/import/pt2/reader.h"

#include <filesystem>

#include "engine/import/model/weights.h"
#include "engine/import/pt2/graph_reader.h"
#include "engine/import/pt2/package.h"
#include "engine/import/pt2/signature.h"
#include "engine/import/scan.h"
#include "engine/support/limits.h"
#include "engine/support/text.h"

namespace fusescope::pt2 {
namespace {

constexpr int kNewestSchema = 8;

std::int64_t schema_version(const Json& program) {
  if (!program.contains("schema_version")) return 0;
  const Json& version = program.at("schema_version");
  return integer_in(version.is_object() ? version.at("major") : version);
}

class ProgramReader {
 public:
  ProgramReader(const Package& package, const std::string& member, const Json& program,
                const ImportOptions& options)
      : package_(package),
        options_(options),
        graph_(program.at("graph_module").at("graph")),
        signature_(read_signature(program.at("graph_module"))),
        payloads_(package.payloads(member)),
        context_{{}, {}, Sizes(graph_, program.at("range_constraints"), options)},
        reader_(context_, graph_) {}

  Imported read() && {
    for (const Json& input : items_of(graph_.at("inputs"))) {
      if (const Choice argument = choice_in(input); argument.kind == "as_tensor")
        add_input(tensor_name(argument.value));
    }
    const aten::Value::List outputs = reader_.run();
    aten::Value::List returned;
    for (std::size_t position = 0; position < outputs.size(); ++position) {
      const auto target = signature_.not_returned.find(position);
      if (target == signature_.not_returned.end()) {
        returned.push_back(outputs[position]);
      } else if (!target->second.empty()) {
        update(target->second, outputs[position]);
      }
    }
    Imported imported;
    imported.graph = std::move(context_.importer).finish({std::move(returned)});
    imported.graph.input_data = std::move(data_);
    imported.report.symbols = context_.sizes.symbols();
    if (seeded_ > 0) {
      imported.report.notes.push_back(
          fmt::format("Weights that the archive does not hold as raw bytes are seeded ({}), as a pickle is "
                      "never read. PyTorch 2.9 and later save them raw, or --data supplies them.",
                      counted(seeded_, "weight")));
    }
    return imported;
  }

 private:
  void add_input(const std::string& name) {
    const Json* meta = tensor_meta(graph_, name);
    if (!meta) {  // an effect token
      reader_.define(name, {});
      return;
    }
    aten::StatedType stated = context_.sizes.type(*meta);
    const auto given = options_.inputs.find(name);
    const std::optional<TensorType> replaced =
        given == options_.inputs.end() ? std::nullopt : given->second.type;
    std::optional<InputData> data;
    if (const auto weight = signature_.weights.find(name); weight != signature_.weights.end() && !replaced) {
      if (payloads_.contains(weight->second))
        data = package_.data_of(payloads_.at(weight->second), context_.sizes, stated.type);
      if (!data) ++seeded_;
    }
    reader_.define(name, context_.importer.input(context_.names.take(name), replaced.value_or(stated.type),
                                                 stated.stands_in));
    if (data) data_.emplace_back(*std::move(data)).input = context_.importer.graph().inputs.back();
  }

  void update(const std::string& input, const aten::Value& value) {
    aten::OpCall copy;
    copy.call = {.name = context_.names.take("copy_" + input), .target = "aten.copy_.default"};
    copy.arguments = {reader_.defined(input), value};
    context_.importer.call(copy);
  }

  const Package& package_;
  const ImportOptions& options_;
  const Json& graph_;
  Signature signature_;
  Json payloads_;
  Context context_;
  GraphReader reader_;
  std::vector<InputData> data_;
  std::size_t seeded_ = 0;
};

Imported read_package(const Package& package, const ImportOptions& options) {
  const std::vector<std::string>& members = package.programs();
  const int chosen = options.graph.value_or(0);
  if (chosen < 0 || chosen >= std::ssize(members)) {
    throw UserError(fmt::format("--graph {}: the archive has {}, counted from 0", chosen,
                                counted(members.size(), "graph")));
  }
  Imported imported;
  std::vector<GraphEntry> entries;
  for (const std::string& member : members) {
    const std::string text = package.read_text(member);
    limits::kCalls.check(occurrences(text, R"("target")"), fmt::format("'{}'", member));
    const Json program = parse_json(text, member);
    if (std::ssize(entries) == chosen) {
      imported = ProgramReader(package, member, program, options).read();
      imported.identity = model_identity("torch.export", text);
      if (schema_version(program) > kNewestSchema) {
        imported.report.notes.push_back(
            fmt::format("The archive has schema version {}, and is read as version {}.",
                        schema_version(program), kNewestSchema));
      }
    }
    entries.push_back({.title = members.size() > 1 ? std::filesystem::path(member).stem().string() : "",
                       .ops = program.at("graph_module").at("graph").at("nodes").size()});
  }
  imported.report.graphs = std::move(entries);
  imported.report.chosen = chosen;
  return imported;
}

template <typename Open>
Imported read_naming_file(const std::string& file, const ImportOptions& options, const Open& open) {
  try {
    return read_package(open(), options);
  } catch (const UserError& error) {
    throw UserError(fmt::format("{}: {}", file, error.what()));
  } catch (const Json::exception& error) {
    throw UserError(
        fmt::format("{}: its JSON is not a program that torch.export saved ({})", file, error.what()));
  }
}

}  // namespace

Imported read_archive(std::string_view content, const std::string& file, const ImportOptions& options) {
  return read_naming_file(file, options, [&] { return Package(Archive::in_memory(content), std::nullopt); });
}

Imported read_archive_file(const std::string& path, const ImportOptions& options) {
  return read_naming_file(path, options, [&] { return Package(Archive::in_file(path), data_in_file(path)); });
}

}  // namespace fusescope::pt2
