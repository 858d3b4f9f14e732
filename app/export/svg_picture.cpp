#include <utf8.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "app/export/formats.h"
#include "app/export/quoting.h"
#include "app/layout/layout.h"
#include "app/layout/scene.h"
#include "engine/support/error.h"
#include "engine/support/paths.h"
#include "engine/support/safe_text.h"
#include "engine/support/text.h"

namespace fusescope::exporting {
namespace {

using gui::Point;
using gui::Rect;
using gui::Scene;

// The font is monospaced, as only then is a text's width known without the reader's fonts.
constexpr float kLetterWidth = 7.3F;
constexpr float kLineHeight = 15;
constexpr float kPadding = 7;
constexpr float kMargin = 24;
constexpr std::size_t kLongestLabel = 32;
constexpr Point kPage{1400, 900};

constexpr std::array kTints{"#0a7ab8", "#b06f00", "#008562", "#b44a86", "#7f7a00", "#3a55c8", "#c4500a"};
constexpr std::array<const char*, gui::kMarkCount> kMarkWords{"output", "in-place", "donated", "recomputed",
                                                              "global", "cuBLASLt", "NCCL",    "opaque"};

constexpr std::string_view kSvgStyle = R"(<style>
text { font: 12px "DejaVu Sans Mono", Menlo, Consolas, monospace; fill: #171b22; white-space: pre }
.name { font-weight: bold }
.dim { fill: #495363 }
.mark { fill: #b8400a }
.bytes { font-size: 9px; fill: #495363; text-anchor: middle }
.box { fill: #ffffff; stroke: #8591a5 }
.input { fill: #eceef2; stroke: #8591a5 }
.fused { fill: none; stroke: #171b22; stroke-width: 1.2; marker-end: url(#arrow) }
.stored { fill: none; stroke: #6c7686; stroke-width: 1.2; stroke-dasharray: 5 3; marker-end: url(#arrow) }
</style>
<marker id="arrow" viewBox="0 0 6 6" refX="6" refY="3" markerWidth="5" markerHeight="5" orient="auto">
<path d="M0 0L6 3L0 6z" fill="#495363"/></marker>
)";

struct Label {
  std::string_view style;
  std::string text;
};

/// Characters from U+0800 up are mostly East Asian, and twice as wide.
float text_width(std::string_view text) {
  const std::u32string letters = utf8::utf8to32(plain_line(text));
  const auto wide = std::ranges::count_if(letters, [](char32_t c) { return c >= 0x800; });
  return kLetterWidth * static_cast<float>(std::ssize(letters) + wide);
}

/// Keeps both ends, since names often differ only in their last letters.
std::string shortened(std::string_view name) {
  constexpr std::size_t kEnd = kLongestLabel / 2 - 1;
  std::u32string text = utf8::utf8to32(plain_line(name));
  if (text.size() > kLongestLabel) text.replace(kEnd, text.size() - 2 * kEnd, U"..");
  return utf8::utf32to8(text);
}

Point size_of_labels(const std::vector<Label>& labels) {
  float width = 0;
  for (const Label& label : labels) width = std::max(width, text_width(label.text));
  return {std::ceil(width), kLineHeight * static_cast<float>(labels.size())};
}

std::vector<Label> box_labels(const Scene::Box& box) {
  std::vector<Label> labels{{"name", shortened(box.name)}, {"dim", shortened(box.op) + " " + box.shape}};
  std::vector<std::string> marks;
  for (std::size_t mark = 0; mark < gui::kMarkCount; ++mark) {
    if (box.marks[mark]) marks.emplace_back(kMarkWords[mark]);
  }
  if (!marks.empty()) labels.push_back({"mark", join(marks, ", ")});
  return labels;
}

class SvgWriter {
 public:
  explicit SvgWriter(const ExportSource& source) : source_(source) {}

  std::string write() && {
    const std::vector<Label> heading = heading_labels();
    const Point text = size_of_labels(heading);
    const Point corner{kMargin, text.y + 2 * kMargin};
    add(R"(<svg xmlns="http://www.w3.org/2000/svg" xml:space="preserve" width="{0}" height="{1}" viewBox="0 0 {0} {1}">)",
        std::ceil(std::max(text.x, layout_.size.x) + 2 * kMargin),
        std::ceil(corner.y + layout_.size.y + kMargin));
    add("<title>{}</title>", xml_text(shareable_path(source_.graph.file)));
    svg_ += kSvgStyle;
    add(R"(<rect width="100%" height="100%" fill="#ffffff"/>)");
    add_labels(heading, {kMargin, kMargin});
    add(R"svg(<g transform="translate({} {})">)svg", corner.x, corner.y);
    for (std::size_t group = 0; group < scene_.groups.size(); ++group) add_group(group);
    for (std::size_t edge = 0; edge < scene_.edges.size(); ++edge) add_edge(edge);
    for (std::size_t box = 0; box < scene_.boxes.size(); ++box) add_box(box);
    add("</g>\n</svg>");
    return std::move(svg_);
  }

 private:
  template <typename... Args>
  void add(fmt::format_string<Args...> text, Args&&... args) {
    svg_ += fmt::format(text, std::forward<Args>(args)...) + '\n';
  }

  std::string time_text(double measured_us, double estimate_us) const {
    return source_.measurement != nullptr ? fmt::format("{:.1f} us", measured_us)
                                          : fmt::format("est. {:.1f} us", estimate_us);
  }

  std::string group_title(const Scene::Group& group) const {
    if (group.first_launch < 0) return {};
    double measured_us = 0;
    double estimate_us = 0;
    for (int launch = group.first_launch; launch <= group.last_launch; ++launch) {
      estimate_us += source_.program.launches[launch].facts.estimate_us;
      if (source_.measurement != nullptr) measured_us += source_.measurement->launches.at(launch).median;
    }
    const Launch& first = source_.program.launches[group.first_launch];
    return fmt::format("{}{} {}, {}", group.first_launch,
                       group.last_launch > group.first_launch ? fmt::format("-{}", group.last_launch) : "",
                       shortened(first.name),
                       !first.facts.runs ? "not run" : time_text(measured_us, estimate_us));
  }

  gui::Layout lay_out_scene() const {
    gui::Diagram diagram;
    for (const Scene::Group& group : scene_.groups)
      diagram.title_widths.push_back(std::ceil(text_width(group_title(group)) + 2 * kPadding));
    for (const Scene::Box& box : scene_.boxes)
      diagram.boxes.push_back({size_of_labels(box_labels(box)) + Point{2 * kPadding, kPadding}, box.group});
    for (const Scene::Edge& edge : scene_.edges) diagram.edges.push_back({edge.from, edge.to});
    return gui::lay_out(diagram, kPage);
  }

  std::vector<Label> heading_labels() const {
    const Program& program = source_.program;
    const Measurement* measurement = source_.measurement;
    std::vector<Label> labels;
    for (const std::string& line : provenance(source_)) labels.push_back({"name", plain_line(line)});
    const std::string time = measurement != nullptr
                                 ? fmt::format("{:.1f} us measured with a {} cache", measurement->time.median,
                                               name_of(measurement->cache))
                                 : fmt::format("{:.1f} us by the cost model's estimate (est.), not measured",
                                               estimate_us(program));
    labels.push_back({"name", fmt::format("Plan:      {}, {} beyond the inputs, {}",
                                          counted(program.launches.size(), "launch", "launches"),
                                          format_bytes(program.peak_bytes), time)});
    if (const std::vector<std::string> opaque = opaque_ops(source_.graph); !opaque.empty())
      labels.push_back({"mark", plain_line("The time is a lower bound, as opaque ops are not run: " +
                                           abridged(opaque, 6))});
    labels.push_back({"dim", std::string(kSvgLegend)});
    return labels;
  }

  void add_labels(const std::vector<Label>& labels, Point corner) {
    for (const Label& label : labels) {
      corner.y += kLineHeight;
      add(R"(<text class="{}" x="{:.1f}" y="{:.1f}">{}</text>)", label.style, corner.x, corner.y,
          xml_text(label.text));
    }
  }

  void add_rect(const Rect& rect, const std::string& attributes) {
    add(R"(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}" rx="5" {}/>)", rect.min.x, rect.min.y,
        rect.size().x, rect.size().y, attributes);
  }

  void add_group(std::size_t index) {
    const Scene::Group& group = scene_.groups[index];
    const Rect& frame = layout_.clusters[index];
    if (group.first_launch < 0 || frame.size().x <= 0) return;
    const Launch& launch = source_.program.launches[group.first_launch];
    add(R"(<g class="group"><title>{}: {}</title>)", xml_text(launch.name), xml_text(launch.facts.summary));
    add_rect(frame,
             fmt::format(R"(fill="{0}" fill-opacity="0.1" stroke="{0}")", kTints[index % kTints.size()]));
    add_labels({{"name", group_title(group)}}, frame.min + Point{kPadding, 2});
    add("</g>");
  }

  void add_edge(std::size_t index) {
    const Scene::Edge& edge = scene_.edges[index];
    const gui::Route& route = layout_.edges[index];
    std::string points;
    for (const Point point : route.path) points += fmt::format("{:.1f},{:.1f} ", point.x, point.y);
    add(R"(<polyline class="{}" points="{}"/>)", edge.fused ? "fused" : "stored", trim(points));
    if (edge.fused || !route.label) return;
    add(R"(<text class="bytes" x="{:.1f}" y="{:.1f}">{}</text>)", route.label->x, route.label->y - 4,
        format_bytes(edge.bytes));
  }

  void add_box(std::size_t index) {
    const Scene::Box& box = scene_.boxes[index];
    const Node& node = source_.graph[box.nodes.front()];
    std::string tip = box.name;
    if (node.call) {
      const Call& call = source_.graph.calls[*node.call];
      tip += " = " + call.target;
      if (!call.source.file.empty())
        tip += fmt::format(", from {}:{}: {}", shareable_path(call.source.file), call.source.line,
                           without_absolute_paths(call.source.code));
    }
    add(R"(<g class="node"><title>{}</title>)", xml_text(tip));
    add_rect(layout_.boxes[index], box.group ? R"(class="box")" : R"(class="input")");
    add_labels(box_labels(box), layout_.boxes[index].min + Point{kPadding, 0});
    add("</g>");
  }

  const ExportSource& source_;
  Scene scene_ = gui::make_scene(source_.graph, source_.program);
  gui::Layout layout_ = lay_out_scene();
  std::string svg_;
};

}  // namespace

std::string svg_picture(const ExportSource& source) { return SvgWriter(source).write(); }

}  // namespace fusescope::exporting
