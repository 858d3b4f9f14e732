#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "app/core/document/remap.h"
#include "app/workspace/parts/own_kernels.h"
#include "app/workspace/parts/schedule_files.h"
#include "app/workspace/parts/steps.h"
#include "app/workspace/shared/snapshot.h"

namespace fusescope {

/// Makes the History that a graph starts with, which has each schedule once.
struct HistoryBuilder {
  /// `parent` is the schedule of the entry that it was made from. Throws as compile() does.
  std::size_t add(const std::string& label, const Schedule& schedule, const Schedule& parent = {});
  std::optional<std::size_t> find(const Schedule& schedule) const;

  Planner planner;
  History history;
  std::optional<std::size_t> baseline;
};

/// A history entry on its way to another version of the graph.
struct AnchoredEntry {
  AnchoredSchedule decisions;
  std::string label;
  Schedule parent;
  bool is_baseline = false;
};

/// Opens the graph and its data, and reads them again when they change.
class Documents : public Part {
 public:
  Documents(SharedState& shared, ScheduleFiles& files, OwnKernels& kernels, const Steps& steps)
      : Part(shared), files_(files), kernels_(kernels), steps_(steps) {}

  void apply(const command::Open& open);
  void apply(const command::Reload&);
  void apply(const command::SetData& set);
  void apply(const command::WatchFile&);
  void apply(const command::PinBaseline&);

 private:
  Document open_or_ask_for_types(const OpenOptions& options);
  /// A step's first graph may be one that cannot be opened. Then `options` are changed to name another.
  Document open_any_of_step(OpenOptions& options);
  /// Returns false, and changes nothing, if the graph and the data are what they were.
  bool reload(const OpenOptions& options);
  bool keeps_device(const OpenOptions& options) const;
  /// The decisions `kept`, of which none may be refused, become the current ones. `verb` labels them.
  void replace_graph(const OpenOptions& options, const std::shared_ptr<const Document>& document,
                     HistoryBuilder& builder, const RemappedSchedule& kept, std::string_view verb);

  ScheduleFiles& files_;
  OwnKernels& kernels_;
  const Steps& steps_;
  std::vector<AnchoredEntry> pending_;  ///< As in remap_history().
  bool watches_ = false;
};

}  // namespace fusescope
