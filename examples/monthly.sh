#!/bin/sh
# A model's monthly routine, for cron or any other scheduler:
#
#     monthly.sh churn@live history.csv latest.csv
#
# LATEST has the newest rows whose outcomes are known, and HISTORY all rows before those. For a
# forecast, LATEST must begin with the history too. The exit status is 0 if all is well, 3 if the
# model has got worse and no better one was found, and 2 for bad input.
set -eu
alias=$1 history=$2 latest=$3
shift 3  # any further flags, such as --no-plots, go to every command

worse=0
trialbook evaluate "models:/$alias" "$latest" --strict "$@" || worse=$?
[ "$worse" = 0 ] || [ "$worse" = 3 ] || exit "$worse"

# The challenger does not see the latest rows, so that they can judge it.
result=$(trialbook retrain "models:/$alias" "$history" --json "$@")
challenger=$(echo "$result" | python3 -c 'import json, sys; print(json.load(sys.stdin)["model_uri"])')

stayed=0
trialbook promote "$challenger" "$alias" "$latest" "$@" || stayed=$?
[ "$stayed" = 3 ] && exit "$worse"
exit "$stayed"
