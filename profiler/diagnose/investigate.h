#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <vector>

#include "profiler/client/client.h"
#include "profiler/diagnose/diagnosis.h"

namespace fusescope {

/// Times programs of one graph in turns. One that could not be loaded has no measurement.
using TimeInTurns = std::function<std::vector<std::optional<Measurement>>(
    const std::vector<std::shared_ptr<const Program>>&)>;

/// Checks a program of that graph.
using IsRight = std::function<bool(const std::shared_ptr<const Program>&)>;

/// Diagnoses the program's result, then times likely remedies for the launches with the most to
/// gain, and keeps the best of each that is right.
std::vector<Diagnosis> investigate(const std::shared_ptr<const Program>& program, const Target& target,
                                   const RunResult& result, const TimeInTurns& time, const IsRight& is_right,
                                   double clock_mhz = 0);

/// The same on a worker, for the result that `request` gave. If the device fails on a remedy, the diagnoses
/// come back with none, and the first says why.
std::vector<Diagnosis> investigate(const RunRequest& request, const RunResult& result, Client& client,
                                   const Client::Progress& progress = {}, const std::stop_token& stop = {});

/// The program's schedule with each remedy in turn, but for those that an earlier one makes illegal.
[[nodiscard]] Schedule with_remedies(const Program& program, const std::vector<Diagnosis>& diagnoses);

}  // namespace fusescope
