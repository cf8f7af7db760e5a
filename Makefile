GO ?= go
# make has a LINT of its own, which ?= would keep.
LINT = golangci-lint
PLATFORMS ?= linux-amd64 linux-arm64 darwin-amd64 darwin-arm64 windows-amd64 windows-arm64
VERSION := $(shell sed -n 's/^const Version = "\(.*\)"/\1/p' internal/base/version/version.go)
SHA256 := $(shell command -v sha256sum || echo shasum -a 256)

# The version is in the source, so a copy without its git history builds the same.
export GOFLAGS += -buildvcs=false

.PHONY: build test golden lint bench pgo generate cross dist clean

build:
	CGO_ENABLED=0 $(GO) build -o cdnasim ./cmd/cdnasim

# With the profile, the command's tests would compile every package a second time.
test:
	GOFLAGS='$(GOFLAGS) -pgo=off' $(GO) test $(TESTFLAGS) ./...

golden:
	CDNASIM_UPDATE=1 $(GO) test -count=1 -run TestGolden ./gpu

# A cache that checkouts share replays another's findings, without the nolint comments once that one is deleted.
lint:
	GOLANGCI_LINT_CACHE="$$PWD/build/lint-cache" $(LINT) run ./...

bench:
	$(GO) run ./internal/dev/bench

pgo:
	$(GO) run ./internal/dev/bench profile

generate:
	$(GO) generate ./...

cross: $(PLATFORMS:%=cross-%)

cross-%:
	CGO_ENABLED=0 GOOS=$(word 1,$(subst -, ,$*)) GOARCH=$(word 2,$(subst -, ,$*)) \
		$(GO) build -trimpath -ldflags='-s -w' -o dist/cdnasim-$(VERSION)-$*/ ./cmd/cdnasim

dist: clean
	$(MAKE) $(PLATFORMS:%=archive-%)
	cd dist && $(SHA256) cdnasim-* > SHA256SUMS

archive-%: cross-%
	cp -R $(wildcard *.md LICENSE* docs examples) dist/cdnasim-$(VERSION)-$*/
	cd dist && name=cdnasim-$(VERSION)-$* && \
		$(if $(findstring windows,$*),zip -qr $$name.zip,tar -czf $$name.tar.gz) $$name && rm -r $$name

clean:
	rm -rf build/lint-cache dist cdnasim
