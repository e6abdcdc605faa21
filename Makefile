# Short names for the usual jobs. The build itself is CMake's.
WP_BUILD ?= build
JOBS ?= $(shell nproc)

# CMake reads these only when it sets up a new build folder.
export CMAKE_GENERATOR ?= $(if $(shell command -v ninja),Ninja,Unix Makefiles)
export CMAKE_C_COMPILER_LAUNCHER ?= $(shell command -v ccache)

.PHONY: all demo

all:
	cmake -S . -B $(WP_BUILD) $(CMAKE_FLAGS)
	cmake --build $(WP_BUILD) --parallel $(JOBS) --target wellposed_shared wellposed_cli

demo:
	@scripts/install-packages build
	@$(MAKE) --no-print-directory all
	$(WP_BUILD)/wellposed demo -o demo --overwrite
