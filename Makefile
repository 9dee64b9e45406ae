# Each target installs what it needs first.

BUILT := $(or $(CARGO_TARGET_DIR),target)/debug
DEMO_OUT := output/demo
TEST_PACKAGES := $(patsubst %/package-lock.json,%/node_modules/.package-lock.json,$(wildcard tests/*/package-lock.json))

.PHONY: demo test lint bench browser test-tools

# Runs `generate` on the sample web, which is served on loopback.
demo: browser
	cargo build --locked --bin trackhound --example serve_web
	rm -rf $(DEMO_OUT)
	$(BUILT)/examples/serve_web tests/sample-web -- \
		$(BUILT)/trackhound generate tests/sample-web/sites.txt --out $(DEMO_OUT) --proxy {proxy} --insecure
	@echo
	@echo "The list:   $(CURDIR)/$(DEMO_OUT)/blocklist.txt"
	@echo "The report: $(CURDIR)/$(DEMO_OUT)/report.html"

test: test-tools node_modules/.package-lock.json $(TEST_PACKAGES)
	cargo test --locked --no-fail-fast

lint: node_modules/.package-lock.json
	cargo fmt --check
	cargo clippy --locked --all-targets -- -D warnings
	npm run --silent lint

# ARGS are the options of bench/run.mjs.
bench: tests/npm-web/node_modules/.package-lock.json
	@.ci/install cc chromium-headless-shell perf
	cargo build --locked --release
	cargo build --locked --example serve_web
	node bench/run.mjs $(ARGS)

browser:
	@.ci/install cc browser

test-tools:
	@.ci/install cc chromium-headless-shell chromium dnsmasq unbound nats-server

node_modules/.package-lock.json: package-lock.json
	@.ci/install npm
	npm ci

tests/%/node_modules/.package-lock.json: tests/%/package-lock.json
	@.ci/install npm
	cd tests/$* && npm ci
