#!/usr/bin/env bash
# Remakes reports/example and the manual's pictures. Needs calibreport, its python and pdftoppm on PATH.
set -euo pipefail
cd "$(dirname "$0")/.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# picture PDF NAME [PDFTOPPM OPTION...] draws the first page as docs/NAME.png. A palette keeps it small.
picture() {
  pdftoppm -r 110 -f 1 -l 1 -singlefile -png "${@:3}" "$1" "$scratch/page"
  python -c '
import sys
from PIL import Image

page = Image.open(sys.argv[1])
page.quantize(256, Image.Quantize.MAXCOVERAGE).save(sys.argv[2], optimize=True)
' "$scratch/page.png" "docs/$2.png"
}

calibreport demo --out "$scratch/demo" >/dev/null
rm -rf reports/example
mkdir -p reports/example
# Only the files that are for sharing: the others hold local paths.
cp "$scratch"/demo/*/*.html "$scratch"/demo/*/*.pdf reports/example
cp "$scratch"/demo/*/summary.md reports/example/README.md
picture reports/example/*.pdf report

# The walk-through's own commands make its reports.
ln -s "$PWD/docs" "$scratch/docs"
awk '/^```/ { is_command = ($0 == "```sh"); next } is_command' docs/walkthrough.md >"$scratch/steps.sh"
(cd "$scratch" && bash -eu steps.sh >/dev/null)
picture "$scratch"/reports/tickets_2026-11_*/*.pdf november
picture "$scratch"/reports/tickets_2026-12_*/*.pdf december
