#include "app/layout/layout.h"

#include <array>
#include <cmath>
#include <limits>
#include <map>
#include <set>

#include "app/layout/layered.h"

namespace fusescope::gui {
namespace {

constexpr float kPadding = 12;  ///< Inside a cluster.
/// What a row needs for a cluster beyond its layers: ports, a label and turns.
constexpr float kClusterOverhead = 2 * kLabelWidth;
constexpr float kPortHeight = 8;
constexpr float kUnbounded = std::numeric_limits<float>::max();
/// A cluster that is opened among collapsed ones wraps at this many viewports.
constexpr float kOpenedWidth = 1.6F;
/// How many boxes may be laid out, in all, in the search for the best row width.
constexpr std::size_t kSearchBudget = 3000;

/// A cluster as a graph of its own, with a port for each value that enters or leaves it.
struct Cluster {
  std::vector<Item> items;
  std::vector<Link> links;
  std::map<int, int> entry_port;  ///< By the box outside.
  std::map<int, int> exit_link;   ///< By the box inside.
  float feed_width = 0;           ///< The room that boxes in no cluster need to its left.

  int add_port(Side side) {
    items.push_back({{0, kPortHeight}, side});
    return static_cast<int>(items.size()) - 1;
  }
  int add_link(int from, int to, int bundle = 0) {
    links.push_back({from, to, items[from].size.y / 2, items[to].size.y / 2, bundle});
    return static_cast<int>(links.size()) - 1;
  }
};

/// The links that an edge is made of. One inside a cluster has only `head`.
struct Pieces {
  std::optional<int> tail;   ///< In the cluster that it leaves.
  std::optional<int> outer;  ///< Between clusters.
  std::optional<int> head;   ///< In the cluster where it ends.
};

struct Attempt {
  float row_width = 0;
  float cluster_width = 0;
  std::vector<Drawing> inner;
  std::vector<Point> origins;  ///< Of each inner drawing, from its cluster's corner.
  Drawing outer;
};

class Nesting {
 public:
  explicit Nesting(const Diagram& diagram) : diagram_(diagram), clusters_(diagram.title_widths.size()) {
    outer_items_.resize(clusters_.size());
    for (const Diagram::Box& box : diagram.boxes) {
      if (box.cluster && box.is_whole_cluster) {
        item_of_.push_back(*box.cluster);
        outer_items_[*box.cluster].size = box.size;
        continue;
      }
      std::vector<Item>& items = box.cluster ? clusters_[*box.cluster].items : outer_items_;
      item_of_.push_back(static_cast<int>(items.size()));
      items.push_back({box.size});
    }
    int outer_links = 0;
    for (const Diagram::Edge& edge : diagram.edges) {
      pieces_.push_back(split(edge));
      if (!is_inside(edge)) pieces_.back().outer = outer_links++;
    }
  }

  bool has_open_cluster() const {
    return std::ranges::any_of(clusters_, [](const Cluster& cluster) { return !cluster.items.empty(); });
  }

  void remember(const Layout& earlier) {
    for (int box = 0; box < std::ssize(diagram_.boxes); ++box) {
      const std::optional<int> old = diagram_.boxes[box].earlier;
      if (old) outer_items_[outer_item(box)].was = {earlier.rows[*old], earlier.boxes[*old].centre().y};
    }
  }

  Attempt draw(float row_width, float cluster_width) const {
    Attempt attempt{.row_width = row_width, .cluster_width = cluster_width};
    attempt.inner.resize(clusters_.size());
    attempt.origins.resize(clusters_.size());
    std::vector<Item> items = outer_items_;
    for (std::size_t c = 0; c < clusters_.size(); ++c) {
      if (clusters_[c].items.empty()) continue;
      attempt.inner[c] =
          draw_layered(clusters_[c].items, clusters_[c].links,
                       {.layer_gap = 22,
                        .item_gap = 9,
                        .row_width = std::max(cluster_width - clusters_[c].feed_width - kClusterOverhead,
                                              cluster_width / 2),
                        .balanced = true});
      const Drawing& inner = attempt.inner[c];
      // The gap after a port serves as padding.
      const float left = clusters_[c].entry_port.empty() ? kPadding : 0;
      const float width = left + inner.size.x + (clusters_[c].exit_link.empty() ? kPadding : 0);
      items[c].size = {std::max(width, diagram_.title_widths[c]), kTitleHeight + inner.size.y + kPadding};
      attempt.origins[c] = {left + std::round((items[c].size.x - width) / 2), kTitleHeight};
    }
    std::vector<Link> links;
    for (std::size_t e = 0; e < pieces_.size(); ++e)
      if (pieces_[e].outer) links.push_back(outer_link(attempt, diagram_.edges[e], pieces_[e]));
    attempt.outer = draw_layered(
        items, links, {.layer_gap = 14, .lead = kLabelWidth, .item_gap = 12, .row_width = row_width});
    return attempt;
  }

  Layout assemble(const Attempt& attempt) const {
    Layout layout{
        .size = attempt.outer.size, .row_width = attempt.row_width, .cluster_width = attempt.cluster_width};
    layout.clusters.assign(attempt.outer.items.begin(), attempt.outer.items.begin() + std::ssize(clusters_));
    const auto origin = [&](int cluster) { return layout.clusters[cluster].min + attempt.origins[cluster]; };
    for (int box = 0; box < std::ssize(diagram_.boxes); ++box) {
      const std::optional<int> cluster = cluster_of(box);
      const Rect rect = (cluster ? attempt.inner[*cluster] : attempt.outer).items[item_of_[box]];
      const Point shift = cluster ? origin(*cluster) : Point{};
      layout.boxes.push_back({rect.min + shift, rect.max + shift});
      layout.rows.push_back(attempt.outer.rows[outer_item(box)]);
    }
    std::set<std::pair<int, float>> labelled;
    for (std::size_t e = 0; e < pieces_.size(); ++e) {
      Route& route = layout.edges.emplace_back();
      Path waypoints;
      const auto add_inner = [&](std::optional<int> cluster, std::optional<int> link) {
        if (!cluster || !link) return;
        for (const Point p : attempt.inner[*cluster].links[*link]) waypoints.push_back(p + origin(*cluster));
      };
      add_inner(cluster_of(diagram_.edges[e].from), pieces_[e].tail);
      if (const std::optional<int> link = pieces_[e].outer) {
        const Path& outer = attempt.outer.links[*link];
        waypoints.insert(waypoints.end(), outer.begin(), outer.end());
        if (labelled.emplace(diagram_.edges[e].from, diagram_.edges[e].exit).second)
          route.label = outer.front() + Point{kLabelWidth / 2 + 2, 0};
      }
      add_inner(cluster_of(diagram_.edges[e].to), pieces_[e].head);
      route.path = smoothed(waypoints);
      route.bounds = bounds_of(route.path);
    }
    return layout;
  }

 private:
  /// The cluster that is drawn around the box.
  std::optional<int> cluster_of(int box) const {
    return diagram_.boxes[box].is_whole_cluster ? std::nullopt : diagram_.boxes[box].cluster;
  }
  int outer_item(int box) const { return cluster_of(box).value_or(item_of_[box]); }
  bool is_inside(const Diagram::Edge& edge) const {
    return cluster_of(edge.from) && cluster_of(edge.from) == cluster_of(edge.to);
  }

  Pieces split(const Diagram::Edge& edge) {
    Pieces pieces;
    if (const auto from = cluster_of(edge.from); from && !is_inside(edge)) {
      Cluster& cluster = clusters_[*from];
      const auto [exit, is_new] = cluster.exit_link.try_emplace(edge.from);
      // In a bundle of its own, since it is drawn unlike the edges that stay inside.
      if (is_new) exit->second = cluster.add_link(item_of_[edge.from], cluster.add_port(Side::Exit), 1);
      pieces.tail = exit->second;
    }
    if (const auto to = cluster_of(edge.to)) {
      Cluster& cluster = clusters_[*to];
      int start = item_of_[edge.from];
      if (!is_inside(edge)) {
        const auto [entry, is_new] = cluster.entry_port.try_emplace(edge.from);
        if (is_new) entry->second = cluster.add_port(Side::Entry);
        start = entry->second;
        if (!diagram_.boxes[edge.from].cluster)
          cluster.feed_width = std::max(cluster.feed_width, diagram_.boxes[edge.from].size.x + kLabelWidth);
      }
      pieces.head = cluster.add_link(start, item_of_[edge.to]);
    }
    return pieces;
  }

  Link outer_link(const Attempt& attempt, const Diagram::Edge& edge, const Pieces& pieces) const {
    Link link{item_of_[edge.from], item_of_[edge.to],
              std::round(diagram_.boxes[edge.from].size.y * edge.exit), diagram_.boxes[edge.to].size.y / 2};
    if (const auto from = cluster_of(edge.from); from && pieces.tail) {
      link.from = *from;
      link.from_y = attempt.origins[*from].y + attempt.inner[*from].links[*pieces.tail].back().y;
    }
    if (const auto to = cluster_of(edge.to); to && pieces.head) {
      link.to = *to;
      link.to_y = attempt.origins[*to].y + attempt.inner[*to].links[*pieces.head].front().y;
    }
    return link;
  }

  const Diagram& diagram_;
  std::vector<Cluster> clusters_;
  std::vector<Item> outer_items_;  ///< The clusters, then the boxes that are in none.
  std::vector<int> item_of_;       ///< Each box's item in its cluster, or among the outer items.
  std::vector<Pieces> pieces_;
};

/// The zoom at which the attempt fits, up to life size, less a price for the lines that wrap. A kernel that
/// wraps is harder to follow than a row of kernels that does.
float legibility(const Attempt& attempt, Point viewport) {
  int wrapped_inside = 0;
  for (const Drawing& inner : attempt.inner) wrapped_inside += inner.wrapped_lines;
  const float zoom = std::min({viewport.x / attempt.outer.size.x, viewport.y / attempt.outer.size.y, 1.0F});
  return zoom / (1 + 0.03F * std::sqrt(static_cast<float>(attempt.outer.wrapped_lines)) +
                 0.15F * std::sqrt(static_cast<float>(wrapped_inside)));
}

}  // namespace

Layout lay_out(const Diagram& diagram, Point viewport) {
  if (diagram.boxes.empty()) return {};
  const Nesting nesting(diagram);
  Attempt best = nesting.draw(kUnbounded, kUnbounded);
  const auto consider = [&](float row_width, float cluster_share) {
    Attempt attempt = nesting.draw(row_width, row_width * cluster_share);
    const Point size = attempt.outer.size;
    if (legibility(attempt, viewport) > legibility(best, viewport)) best = std::move(attempt);
    return size;
  };
  const auto width_for = [&](float area) {
    return std::max(std::sqrt(area * viewport.x / viewport.y), 0.9F * viewport.x);
  };

  // A first try shows how much room the gaps and lines take. The search then spreads out from the width at
  // which that area has the viewport's shape.
  float box_area = 0;
  for (const Diagram::Box& box : diagram.boxes) box_area += box.size.x * box.size.y;
  const Point first = consider(width_for(8 * box_area), 1);
  const float guess = width_for(first.x * first.y);
  constexpr std::array kClusterShares{1.0F, 0.75F, 0.5F};
  const int tries = static_cast<int>(std::clamp<std::size_t>(kSearchBudget / diagram.boxes.size(), 1, 45));
  for (int i = 0; i < tries; ++i) {
    const int round = i / 3;
    const int step = (round + 1) / 2 * (round % 2 == 0 ? 1 : -1);  // 0, -1, 1, -2, ...
    consider(guess * std::pow(1.07F, static_cast<float>(step)), kClusterShares[i % 3]);
  }
  // What lay_out_like will keep to, when this layout sets no limit.
  if (best.row_width == kUnbounded) best.row_width = std::max(best.outer.size.x, viewport.x);
  if (!nesting.has_open_cluster()) best.cluster_width = kOpenedWidth * viewport.x;
  return nesting.assemble(best);
}

Layout lay_out_like(const Diagram& diagram, const Layout& earlier) {
  if (diagram.boxes.empty()) return {};
  Nesting nesting(diagram);
  nesting.remember(earlier);
  return nesting.assemble(nesting.draw(earlier.row_width, earlier.cluster_width));
}

}  // namespace fusescope::gui
