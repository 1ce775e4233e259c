NAME          := argocd-helm-lifecycle
VERSION       ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
IMAGE         ?= $(NAME):$(VERSION)
BUILDER_IMAGE ?= golang:1.26
IMAGE_BUILD   ?= docker build
GOLANGCI_LINT ?= golangci-lint
PLATFORMS     ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
TESTFLAGS     ?=
BENCH         ?= .

# Every target compiles with the same settings, so they share one build cache.
export CGO_ENABLED := 0
export GOFLAGS     := -buildvcs=false -trimpath $(GOFLAGS)

GO_BUILD = go build -ldflags '-s -w -X main.version=$(VERSION)'
SHA256   = $(if $(shell command -v sha256sum),sha256sum,shasum -a 256)

.PHONY: build test e2e bench vet lint image dist clean

build:
	$(GO_BUILD) -o bin/ ./cmd/$(NAME)

# The contract tests build the binary themselves, out of sight of the test cache.
test:
	go test $(TESTFLAGS) ./...
	go -C test/contract test -count=1 $(TESTFLAGS) ./...

e2e: build
	go test -tags e2e -count=1 -v -timeout 25m ./test/e2e/...

bench: build
	go test -tags e2e -run '^$$' -bench '$(BENCH)' -benchtime 1x -timeout 90m ./test/e2e

vet:
	go vet -tags e2e ./...
	go -C test/contract vet ./...

lint:
	$(GOLANGCI_LINT) run ./...
	cd test/contract && $(GOLANGCI_LINT) run ./...

image:
	$(IMAGE_BUILD) --build-arg BUILDER_IMAGE='$(BUILDER_IMAGE)' --build-arg VERSION='$(VERSION)' -t '$(IMAGE)' .

dist:
	rm -rf dist
	set -e; for platform in $(PLATFORMS); do \
		os=$${platform%/*} arch=$${platform#*/}; \
		folder='$(NAME)_$(VERSION)'_$${os}_$$arch; \
		GOOS=$$os GOARCH=$$arch $(GO_BUILD) -o "dist/$$folder/" ./cmd/$(NAME); \
		cp -R plugin.yaml $(wildcard README.md LICENSE docs) "dist/$$folder/"; \
		tar -C dist -czf "dist/$$folder.tar.gz" "$$folder"; \
		rm -r "dist/$$folder"; \
	done
	cd dist && $(SHA256) *.tar.gz > checksums.txt

clean:
	rm -rf bin dist
