#!/bin/sh
# Install a Chromium unless the crawler finds one. Usage: ensure-chromium.sh PYTHON
set -eu
find_chromium() { "$1" -c 'from crawler.browser.chromium import find_chromium; find_chromium()' 2>/dev/null; }

find_chromium "$1" && exit
if [ -n "${HAR_TO_TOOLS_CHROMIUM:-}" ]; then
  echo "HAR_TO_TOOLS_CHROMIUM is set to $HAR_TO_TOOLS_CHROMIUM, which is not a program." >&2
  exit 1
fi
echo "No Chromium was found. Installing one." >&2
if [ "$(id -u)" = 0 ] && grep -qs '^ID=debian' /etc/os-release; then
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq chromium >/dev/null
else
  "$1" -m playwright install --no-shell chromium  # into the user's cache; needs no root
fi
find_chromium "$1"
