# Short names for the usual commands. CMake does the building; docs/testing.md has the rest.
export CMAKE_GENERATOR ?= Ninja
STAGES := style unit system guest
WIDER_STAGES := sanitize fuzz

.PHONY: all packages install deb test test-all matrix lint $(STAGES) $(WIDER_STAGES) demo bench soak clean
.NOTPARALLEL:

all:
	@command -v cmake >/dev/null && cmake -S . -B build --log-level=WARNING \
		$(if $(PREFIX),-DCMAKE_INSTALL_PREFIX=$(PREFIX)) || \
		{ echo "'make packages' installs what the build needs." >&2; exit 1; }
	@cmake --build build

packages:
	@tests/install-packages build

install: all
	cmake --install build

deb:
	@tests/install-packages build deb
	@$(MAKE) --no-print-directory all
	@cd build && umask 022 && cpack

test:
	@tests/install-packages build test
	@tests/run.py $(STAGES)

test-all: test matrix

matrix:
	@tests/install-packages build test
	@tests/with-tools tests/run.py --matrix $(WIDER_STAGES) tidy system guest

lint:
	@tests/install-packages build test
	@tests/run.py style tidy

$(STAGES) $(WIDER_STAGES):
	@tests/install-packages build test
	@tests/run.py $@

demo:
	@tests/install-packages build demo
	@$(MAKE) --no-print-directory all
	@tests/demo

bench:
	@tests/install-packages build bench
	@$(MAKE) --no-print-directory all
	@cmake --build build --target write-slots make-history make-host pack-root print-waits replay
	@PYTHONPATH=tests /usr/bin/python3 -m bench $(ARGS)

soak:
	@tests/install-packages build bench
	@$(MAKE) --no-print-directory all
	@PYTHONPATH=tests /usr/bin/python3 -m bench.soak $(ARGS)

clean:
	rm -rf build
