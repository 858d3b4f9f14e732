// The kernel around assets/kernels/matvec.cuh: where its tiles lie, its prologue and its epilogues.

#include "engine/codegen/matvec.h"

#include "engine/codegen/families.h"
#include "engine/codegen/spelling.h"
#include "engine/codegen/templates.h"
#include "engine/graph/layout.h"
#include "engine/support/numbers.h"
#include "engine/support/text.h"

namespace fusescope {

namespace embedded {
extern const char* const mma_cuh;
extern const char* const matvec_cuh;
}  // namespace embedded

namespace {

constexpr std::int64_t kTileLines = 16;
constexpr std::int64_t kMostLoads = 4;  // from each of a thread's two lines

class MatvecWriter {
 public:
  MatvecWriter(Writer& out, const Graph& graph, const Task& task, const LaunchContext& context)
      : out_(out), graph_(graph), task_(task), context_(context) {}

  KernelCall write(const Lifetimes& lifetimes, bool has_constant_weights) {
    write_assets(out_, {embedded::mma_cuh, embedded::matvec_cuh});
    const int resident = resident_threads() / threads_;
    pointers_ = write_parameters(out_, task_, lifetimes, context_,
                                 fmt::format("extern \"C\" __global__ void __launch_bounds__({}, {}) {}(",
                                             threads_, resident, Writer::kernel_name()));
    const Writer::Block function(out_, ")");
    const std::int64_t tiles = write_tile_places();
    const int warps = threads_ / 32;
    const std::int64_t loads = std::min(kMostLoads, ceil_div(depth_, threads_));
    out_.line("using Product = Matvec<{}, {}, {}, {}, {}, {}>;", element_, rows_, depth_, warps, loads,
              tiles);
    out_.line("Product product;");
    write_start(has_constant_weights);
    const std::string rows = write_rows_source();
    write_product(rows);
    // Blocks take equally many tiles. They fill each multiprocessor's registers, or some would get two shares
    // of an early start and others none.
    const std::int64_t most = std::int64_t{context_.target.multiprocessors} * resident;
    return {
        .grid = ceil_div(tiles, ceil_div(tiles, most)),
        .block = threads_,
        .shared_bytes = shared_bytes_ + std::int64_t{2} * warps * rows_ * kTileLines * size_of(DType::F32),
        .starts_early = context_.starts_early,
        .l1_for_blocks = resident};
  }

 private:
  using Part = MatvecKernel::Part;

  /// The weights take half of 64 registers. A long prologue, or a second eight of rows, needs more than the
  /// rest.
  int resident_threads() const {
    return rows_ > 8 || (kernel_.prologue && kernel_.prologue_shape.unroll > 1) ? 512 : 1024;
  }

  std::int64_t columns_of(const Part& part) const { return graph_[part.products[0]].type.shape[1]; }
  static std::int64_t columns_a_tile(const Part& part) { return kTileLines / std::ssize(part.products); }
  std::int64_t tiles_of(const Part& part) const { return ceil_div(columns_of(part), columns_a_tile(part)); }

  /// Calls `write` with each part and its tile's first column, under a test of `tile` if there are several.
  void for_each_part(const std::function<void(const Part&, const std::string&)>& write) {
    std::int64_t first = 0;
    for (const Part& part : kernel_.parts) {
      const std::string tile = first == 0 ? "tile" : fmt::format("(tile - {})", first);
      const bool is_first = first == 0;
      first += tiles_of(part);
      const std::string test = &part == &kernel_.parts.back() ? "" : fmt::format("if (tile < {})", first);
      const Writer::Block branch(out_, is_first ? test : test.empty() ? "else" : "else " + test);
      write(part, fmt::format("{} * {}", tile, columns_a_tile(part)));
    }
  }

  std::string line_of(NodeId product, const std::string& first) const {
    const StridedView weights = strided_view(graph_, graph_[product].inputs[1]).value();
    return fmt::format("line_from<{}, {}>({}, {})", weights.type.shape[1], weights.type.strides[1],
                       address(pointers_.at({weights.base}), weights.offset), first);
  }

  static std::string address(const std::string& base, std::int64_t offset) {
    return offset == 0 ? base : fmt::format("{} + {}", base, offset);
  }

  /// Returns how many tiles there are.
  std::int64_t write_tile_places() {
    const Writer::Block lambda(
        out_, fmt::format("const auto lines_of = [&](u32 tile) -> Lines<{}>", element_), "};");
    std::int64_t tiles = 0;
    for_each_part([&](const Part& part, const std::string& first) {
      out_.line_for(part.products[0], "return {{{},", line_of(part.products[0], first));
      out_.line_for(part.products.back(), "        {}}};",
                    line_of(part.products.back(), part.products.size() == 1 ? first + " + 8" : first));
      tiles += tiles_of(part);
    });
    return tiles;
  }

  void write_start(bool has_constant_weights) {
    const bool loads_first = context_.starts_early && has_constant_weights;
    if (context_.starts_early && !loads_first) out_.line("follow_earlier_launch();");
    if (loads_first)
      out_.comment("No launch writes the weights, so they are on their way while the one before ends.");
    out_.line("product.start_loading(lines_of(blockIdx.x), 0);");
    if (loads_first) out_.line("follow_earlier_launch();");
    out_.blank();
  }

  /// Returns the address of the first row.
  std::string write_rows_source() {
    if (!kernel_.prologue) return address(pointers_.at({left_.base}), left_.offset);
    const Body& body = *kernel_.prologue;
    const Node& staged = graph_[left_.base];
    shared_bytes_ = round_up(lay_out_shared(body, kernel_.prologue_shape).bytes, 16);
    const std::string name = out_.symbol(staged.name + "_shared");
    out_.line_for(left_.base, "{0}* const {1} = reinterpret_cast<{0}*>(shared_memory() + {2});", element_,
                  name, shared_bytes_);
    shared_bytes_ += round_up(dense_bytes(staged.type), 16);
    Bindings bindings{.pointers = pointers_, .wide_index = needs_wide_index(body)};
    bindings.pointers[{left_.base}] = name;
    for (const StoreOp& store : body.stores) {
      if (store.slot.node != left_.base) bindings.store_conditions[store.slot] = "blockIdx.x == 0";
    }
    BodyWriter prologue(out_, graph_, body, kernel_.prologue_shape, bindings);
    write_in_one_block(prologue);
    out_.blank();
    return address(name, left_.offset);
  }

  void write_product(const std::string& rows) {
    out_.line("auto* const shares = reinterpret_cast<Product::Shares*>(shared_memory() + {});",
              shared_bytes_);
    const Writer::Block finish(out_,
                               fmt::format("product.run<{}>({}, shares, lines_of, [&](u32 tile, u32 at, u32 "
                                           "line, const Product::Shares& sums)",
                                           left_.type.strides[0], rows),
                               "});");
    for_each_part([&](const Part& part, const std::string& first) { write_results(part, first); });
  }

  void write_results(const Part& part, const std::string& first) {
    const std::int64_t columns = columns_of(part);
    if (part.products.size() > 1) out_.line("if (line >= 8) return;");
    if (columns % columns_a_tile(part) != 0) out_.line("if ({} + line >= {}) return;", first, columns);
    out_.line("const u32 col = at * {} + {} + line;", columns, first);
    std::map<NodeId, std::string> names;
    for (const NodeId product : part.products) {
      const Node& node = graph_[product];
      const std::string& name = names[product] = out_.symbol(node.name);
      out_.line_for(product, "const float {} = {}(sums.total(at, line{}));", name, c_type(node.type.dtype),
                    names.size() > 1 ? " + 8" : "");
      if (pointers_.contains({product}))
        out_.line_for(product, "{}[col] = {};", pointers_.at({product}), name);
    }
    if (part.epilogue) write_epilogue(*part.epilogue, names);
  }

  /// The body loads the products, which here are variables.
  void write_epilogue(Body body, const std::map<NodeId, std::string>& products) {
    Bindings bindings{.pointers = pointers_};
    for (const ValueId id : body.values.ids()) {
      Value& value = body.values[id];
      if (value.kind != ValueKind::Load || !products.contains(value.slot.node)) continue;
      bindings.literals[id] = products.at(value.slot.node);
      value = {.node = value.node, .dtype = value.dtype};
    }
    BodyWriter epilogue(out_, graph_, body, {}, bindings);
    epilogue.write_invariants(0);
    epilogue.write_loads_and_pass(epilogue.passes().passes[0], {});
  }

  Writer& out_;
  const Graph& graph_;
  const Task& task_;
  const LaunchContext& context_;
  const MatvecKernel& kernel_ = std::any_cast<const MatvecKernel&>(task_.details);
  const StridedView left_ = strided_view(graph_, graph_[task_.calls[0]].inputs[0]).value();
  const std::string_view element_ = c_type(left_.type.dtype);
  const std::int64_t rows_ = left_.type.shape[0];
  const std::int64_t depth_ = left_.type.shape[1];
  const int threads_ = matvec_threads(graph_, task_.calls[0]);
  std::map<Slot, std::string> pointers_;
  std::int64_t shared_bytes_ = 0;  ///< So far.
};

std::string matvec_summary(const Graph& graph, const Task& task) {
  const auto& kernel = std::any_cast<const MatvecKernel&>(task.details);
  std::vector<std::string> weights;
  for (const NodeId product : task.calls) weights.push_back(to_string(graph[graph[product].inputs[1]].type));
  const bool has_epilogue =
      std::ranges::any_of(kernel.parts, [](const auto& part) { return part.epilogue.has_value(); });
  return fmt::format("matvec kernel, {} x {}{}{}", to_string(graph[graph[task.calls[0]].inputs[0]].type),
                     join(weights, " and "), kernel.prologue ? ", with a prologue" : "",
                     !has_epilogue     ? ""
                     : kernel.prologue ? " and an epilogue"
                                       : ", with an epilogue");
}

}  // namespace

int matvec_threads(const Graph& graph, NodeId product) {
  const std::int64_t depth = graph[graph[product].inputs[0]].type.shape[1];
  // A thread has several loads in flight only if the inner axis is longer than the block.
  return depth > 1024 ? 512 : depth > 512 ? 256 : 128;
}

void write_matvec(const Graph& graph, const Task& task, const Lifetimes& lifetimes,
                  const LaunchContext& context, bool has_constant_weights, Launch& launch) {
  launch.facts.summary = matvec_summary(graph, task);
  write_template_kernel(context, launch, [&](Writer& out) {
    return MatvecWriter(out, graph, task, context).write(lifetimes, has_constant_weights);
  });
}

}  // namespace fusescope
