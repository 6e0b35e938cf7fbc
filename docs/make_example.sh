#!/usr/bin/env bash
# Remakes reports/example and the README's picture from the demo. Needs calibreport and pdftoppm on PATH.
set -euo pipefail
cd "$(dirname "$0")/.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
calibreport demo --out "$scratch" >/dev/null
rm -rf reports/example
mkdir -p reports/example
# Only the files that are for sharing: the others hold local paths.
cp "$scratch"/*/*.html "$scratch"/*/*.pdf reports/example
cp "$scratch"/*/summary.md reports/example/README.md
pdftoppm -r 110 -f 1 -l 1 -singlefile -png reports/example/*.pdf docs/report
