#pragma once

#include <map>
#include <string>

#include "app/workspace/shared/part.h"

namespace fusescope {

/// Runs a capture's command again with our back end, when the user asks for that and at no other time.
class Applier : public Part {
 public:
  using Part::Part;

  void apply(const command::PrepareApply&);
  void apply(const command::ApplyAndMeasure& request);
  void apply(const command::StopApplying&);
  void invalidate(Change change, Snapshot& next) override;
  void close() override { jobs_.cancel(); }

 private:
  struct DecidedGraph {
    std::shared_ptr<const Document> document;
    Schedule schedule;
  };
  /// By the name of each graph's folder.
  using DecidedGraphs = std::map<std::string, DecidedGraph>;

  void measure(const command::ApplyAndMeasure& request, const DecidedGraphs& graphs,
               const JobContext& context, const std::stop_token& stop);

  std::uint64_t capture_ = 0;  ///< The StepState::id that the rest is about.
  DecidedGraphs decided_;      ///< As each was when it was last open.
  JobQueue jobs_{shared_.pool};
};

}  // namespace fusescope
