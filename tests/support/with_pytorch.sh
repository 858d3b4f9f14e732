#!/usr/bin/env bash
# Runs the Python that $FUSESCOPE_PYTHON names, or $FUSESCOPE_OLDEST_PYTHON. Without one, the test is skipped.
variable=FUSESCOPE_PYTHON
[[ ${FUSESCOPE_TESTED_PYTORCH:-} != Oldest ]] || variable=FUSESCOPE_OLDEST_PYTHON
if [[ -z ${!variable:-} ]]; then
  echo "Skipped: $variable names no Python with PyTorch"
  exit 77
fi
exec "${!variable}" "$@"
