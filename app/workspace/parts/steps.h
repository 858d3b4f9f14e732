#pragma once

#include <optional>

#include "app/workspace/shared/part.h"

namespace fusescope {

/// The report of the capture that the open graph belongs to. It stays while another of its graphs is opened.
class Steps : public Part {
 public:
  using Part::Part;

  /// It must hear of these two before Documents does.
  void apply(const command::Open& open);
  void apply(const command::Reload&);

  void apply(const command::ReportStep& report);
  void apply(const command::TimeOurKernels&);
  void apply(const command::StopTimingOurKernels&);
  /// Whether what is being opened is a step, for which any of its graphs will do.
  bool opens_step() const { return upcoming_ && upcoming_->comes_first; }
  void invalidate(Change change, Snapshot& next) override;
  void resume(Change change) override;
  void close() override;

 private:
  /// Drops the report and the work on it. `read` then makes the one for `step`.
  void replace(Snapshot& next, std::optional<StepState> step);
  void read();
  void stop_timing(Snapshot& next);

  /// For the graph that is being opened, if it starts a capture of its own.
  std::optional<StepState> upcoming_;
  std::optional<OpenOptions> opening_;  ///< Empty while a graph is only read again.
  std::uint64_t captures_ = 0;
  bool must_read_ = false;
  std::shared_ptr<SharedRunner> timed_on_;
  std::shared_ptr<const step::Report> untimed_;  ///< The report before our times were added to it.
  JobQueue reads_{shared_.pool};
  JobQueue timings_{shared_.pool};
};

}  // namespace fusescope
