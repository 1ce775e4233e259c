# The builder needs Go 1.26 and CA certificates. It compiles for the target
# platform, so building for another architecture needs no emulation.
ARG BUILDER_IMAGE=golang:1.26
# An Argo CD that is linked dynamically needs a base with its C library.
ARG BASE_IMAGE=scratch
FROM --platform=$BUILDPLATFORM ${BUILDER_IMAGE} AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
ARG VERSION=dev
RUN CGO_ENABLED=0 GOOS=linux GOARCH=${TARGETARCH} go build -buildvcs=false -trimpath \
      -ldflags "-s -w -X main.version=${VERSION}" -o /image/usr/local/bin/ ./cmd/argocd-helm-lifecycle \
 && install -D -m 644 plugin.yaml /image/home/argocd/cmp-server/config/plugin.yaml \
 && install -D -m 644 /etc/ssl/certs/ca-certificates.crt /image/etc/ssl/certs/ca-certificates.crt \
 && chmod -R a+rX /image

FROM ${BASE_IMAGE}
COPY --from=build /image/ /
ENV PATH=/usr/local/bin HOME=/home/argocd
# The default is Argo CD's own user. Any other works too, as no file here is private.
USER 999:999
ENTRYPOINT ["argocd-helm-lifecycle"]
