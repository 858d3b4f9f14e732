"""Tells the user why a measurement is missing or short, and what to do about it."""

from __future__ import annotations

from statistics import median

from .measurement import MOST_ATTEMPTS, TIMED_IN_ALL, Measurement

NO_GRAPH = "No compiled graph ran, so no step was measured."
USERS_PROFILER = (
    "The script's own profiler left no room for another. Export its trace with export_chrome_trace(), and give the "
    "file to `fusescope report --trace`."
)
NO_OPTIMIZER_STEP = (
    "The script has an optimizer, but ended before it had stepped often enough to be measured. Run at least 10 "
    "optimizer steps, or make no optimizer if the script does not train."
)
TOO_FEW_STEPS = (
    "The script ended before a warm step could be profiled. Run at least 10 steps that call the same compiled graphs "
    "in the same order."
)
STILL_SETTLING = (
    "The script ended while Fusescope's back end was still timing its kernels against Inductor's. Run at least 50 "
    "steps, or say whose kernels to use, as `apply --kernels fusescope` does."
)
NO_PERIOD = "The compiled graphs were not called in any order that repeats, so no step was found."
INTERRUPTED = (
    f"The profile was interrupted {MOST_ATTEMPTS} times, by compilation or by other work between the steps. Run more "
    "steps in a row, on shapes that do not cause recompilation."
)
NO_LINES = "A debugger or a coverage tool was tracing the script, so eager work has no lines or modules."
TIMED_LATE = (
    "The steps were timed after a profiler had run, which leaves every launch slower. If the step waits for the host, "
    "its wall time is too long."
)
WIDEST_SPREAD = 1.05  # from the fastest of a few timed steps to their median; the first alone is often slow


def why_nothing(has_run: bool, met_profiler: bool, waits_for_optimizer: bool) -> str:
    if not has_run:
        return NO_GRAPH
    if waits_for_optimizer:
        return NO_OPTIMIZER_STEP
    return USERS_PROFILER if met_profiler else TOO_FEW_STEPS


def doubts_about_timing(measurement: Measurement) -> list[str]:
    times = measurement.clock.step_us
    found = [TIMED_LATE] if times and measurement.was_timed_after_a_profile else []
    is_rough = measurement.steps and len(times) < TIMED_IN_ALL and median(times) > WIDEST_SPREAD * min(times)
    if is_rough and measurement.device.type == "cuda":
        found.append(
            f"The wall time is rough: {len(times)} steps were timed, and took from {min(times) / 1e3:.3g} to "
            f"{max(times) / 1e3:.3g} ms. `capture --steps {TIMED_IN_ALL}` times more."
        )
    return found


def shortcomings(measurement: Measurement) -> list[str]:
    found = [] if measurement.has_lines else [NO_LINES]
    found += [
        f"The GPU's kernels may be missing, as the profiler said: {line}" for line in measurement.cupti_errors[:1]
    ]
    if measurement.steps < measurement.wanted and measurement.has_profiled:
        found.append(INTERRUPTED)
    elif 0 < measurement.steps < measurement.wanted:
        found.append(f"Only {measurement.steps} of {measurement.wanted} steps were profiled. Run more steps in a row.")
    return found
