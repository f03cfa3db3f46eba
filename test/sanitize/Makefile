# Builds the module with AddressSanitizer, UBSan and libFuzzer into OUT. Run from the top folder.
CLANG ?= clang
SERVER_HEADERS := $(shell $(BITKIT_PG_CONFIG) --includedir-server)
RUNTIME := $(shell $(CLANG) -print-resource-dir)/lib/linux/libclang_rt
ARCH := $(shell uname -m)

SOURCES = $(wildcard src/*.c src/*/*.c src/*/*/*.c) test/sanitize/red_zones.c test/fuzz/driver.c
# The source release that `make CROARING=folder` has linked, or else a library.
ROARING_SOURCES = $(wildcard .croaring/src/*.c .croaring/src/*/*.c)
ROARING_LIBRARY = $(if $(ROARING_SOURCES),,-L'$(BITKIT_DEPS)/libs/lib' -lroaring -Wl,-rpath,'$$ORIGIN/bitkit-libs')
OBJECTS = $(patsubst %.c,$(OUT)/%.o,$(SOURCES) $(ROARING_SOURCES))
WRAPPED := $(shell sed -nE 's/^WRAP.(\w+),.*/\1/p' test/sanitize/red_zones.c)

SANITIZERS = -fsanitize=address,undefined -fno-sanitize-recover=all -shared-libasan
# Views copy what is unaligned, as they do on machines that need it.
FLAGS = -O1 -gline-tables-only -fPIC -fvisibility=hidden -fno-omit-frame-pointer -fno-strict-aliasing \
	-D_GNU_SOURCE -DBITKIT_COPY_UNALIGNED -Isrc -isystem $(SERVER_HEADERS) -MMD -MP

all: $(OUT)/bitkit.so $(OUT)/start.so

# -Bsymbolic keeps libFuzzer's hooks from being bound to the empty ones in the sanitizer's runtime.
$(OUT)/bitkit.so: $(OBJECTS)
	$(CLANG) -shared $(SANITIZERS) -o $@ $^ $(WRAPPED:%=-Wl,--wrap=%) -Wl,-Bsymbolic \
		$(RUNTIME).fuzzer_no_main-$(ARCH).a -l:libstdc++.so.6 -lm $(ROARING_LIBRARY)

# Left to start at the first malloc(), the runtime can do so inside gettext, and deadlock there.
$(OUT)/start.so:
	$(CLANG) -shared $(SANITIZERS) -Wl,-z,initfirst -o $@ -x c /dev/null
	echo $(RUNTIME).asan-$(ARCH).so >$(OUT)/runtime

$(OUT)/src/%.o: COVERAGE = -fsanitize=fuzzer-no-link
$(OUT)/.croaring/%.o: SANITIZERS = -fsanitize=address
$(OUT)/%.o: %.c
	@mkdir -p $(@D)
	$(CLANG) $(SANITIZERS) $(COVERAGE) $(FLAGS) -isystem .croaring/include -isystem '$(BITKIT_DEPS)/libs/include' -c -o $@ $<

-include $(OBJECTS:.o=.d)
