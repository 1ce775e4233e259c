#!/usr/bin/env bash
# Builds CONTEXT/Dockerfile with no registry and no daemon, for TestPackaged. It leaves the
# image's files in FOLDER/rootfs, and its user and variables in FOLDER/config.json.
#
# The builder is an empty image into which this machine's /usr, Go and Go's caches are mounted.
set -euo pipefail
context=$1 folder=${2:?usage: image.sh CONTEXT FOLDER}

work=$(mktemp -d)
buildah() { command buildah --root "$work/root" --runroot "$work/run" --storage-driver vfs "$@"; }
trap 'buildah rm --all >/dev/null; buildah rmi --all --force >/dev/null; rm -rf "$work"' EXIT

goroot=$(go env GOROOT) modules=$(go env GOMODCACHE) cache=$(go env GOCACHE)
mkdir -p "$work/builder/tmp" "$work/builder/etc/ssl/certs"
cp -L /etc/ssl/certs/ca-certificates.crt "$work/builder/etc/ssl/certs/"
for name in bin lib lib64; do ln -s "usr/$name" "$work/builder/$name"; done
builder=$(buildah from scratch)
buildah copy --quiet "$builder" "$work/builder" /
buildah config --env PATH=/goroot/bin:/usr/bin --env GOMODCACHE=/modules --env GOCACHE=/cache \
  --env GOTOOLCHAIN=local --env GOPROXY=off "$builder"
buildah commit --quiet "$builder" builder >/dev/null

go mod download
rm -rf "$folder"
mkdir -p "$folder"
buildah build --quiet --isolation chroot --pull-never \
  --build-arg BUILDER_IMAGE=localhost/builder --build-arg TARGETARCH="$(go env GOARCH)" \
  --volume /usr:/usr:ro --volume "$goroot:/goroot:ro" --volume "$modules:/modules" --volume "$cache:/cache" \
  --output "type=local,dest=$folder/rootfs" --tag plugin "$context" >/dev/null
buildah inspect --type image plugin >"$folder/config.json"
