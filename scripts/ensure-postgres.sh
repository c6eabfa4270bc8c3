#!/bin/sh
# Install PostgreSQL's programs unless the tests find them. No server is started. Usage: ensure-postgres.sh PYTHON
set -eu
find_postgres() { "$1" -c 'from tests.support.postgres import find_programs; find_programs()' 2>/dev/null; }

find_postgres "$1" && exit
echo "No PostgreSQL was found. Installing it." >&2
if [ "$(id -u)" = 0 ] && grep -qs '^ID=debian' /etc/os-release; then
  export DEBIAN_FRONTEND=noninteractive
  apt-get update -qq
  apt-get install -y -qq postgresql-common >/dev/null
  # Without this setting, the package would create a system server and start it.
  setting=/etc/postgresql-common/createcluster.d/har-to-tools.conf
  trap 'rm -f "$setting"' EXIT
  mkdir -p "$(dirname "$setting")"
  echo 'create_main_cluster = false' >"$setting"
  apt-get install -y -qq postgresql >/dev/null
elif command -v micromamba >/dev/null; then
  prefix=$("$1" -c 'import sys; print(sys.prefix)')/postgres
  micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge postgresql
else
  echo "The tests need PostgreSQL. Install it and put initdb on the PATH, or install micromamba." >&2
  exit 1
fi
find_postgres "$1"
