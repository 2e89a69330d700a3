#!/bin/sh
# Gives each password that docker-compose.yml needs a random value in .env, or in the file named. Those that are
# there already stay as they are.
set -eu
umask 077
file=${1:-"$(dirname "$0")/../.env"}
touch "$file"
[ -z "$(tail -c 1 "$file")" ] || echo >>"$file"

for name in POSTGRES_PASSWORD DATABASE_PASSWORD NATS_SERVICES_PASSWORD NATS_APP_PASSWORD NATS_ROUTE_PASSWORD S3_SECRET; do
  grep -q "^$name=" "$file" || echo "$name=$(od -An -N24 -tx1 /dev/urandom | tr -d ' \n')" >>"$file"
done
