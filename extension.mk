# The PGXS build: compiles, installs and checks the extension. Downloads nothing.

EXTENSION = bitkit
MODULE_big = bitkit
OBJS = $(patsubst %.c,%.o,$(sort $(wildcard src/*.c src/*/*.c src/*/*/*.c)))

# A fresh install takes each object's current definition. Released scripts stay as they were shipped.
OBJECT_FRAGMENTS = $(sort $(wildcard sql/objects/*.sql))
UPDATE_FRAGMENTS = $(sort $(wildcard sql/updates/1.1--1.2/*.sql))
DATA_built = bitkit--1.2.sql bitkit--1.1--1.2.sql
DATA = $(wildcard sql/updates/*.sql)

REGRESS = $(sort $(basename $(notdir $(wildcard sql/*.sql))))
REGRESS_OPTS = --load-extension=bitkit --encoding=UTF8 --no-locale
EXTRA_CLEAN = $(OBJS:.o=.d) .built-for .croaring .croaring-objects

# Relative by default, since make cannot handle a space in the checkout's path.
DEPS = $(or $(BITKIT_DEPS),.deps)

# The PostgreSQL that `make deps` fetched stands in only where there is no other.
ifeq ($(shell command -v pg_config),)
PG_CONFIG ?= $(wildcard $(DEPS)/postgres/bin/pg_config)
endif
PG_CONFIG := $(or $(PG_CONFIG),pg_config)

# Server headers count as system headers: they are not clean under -Wextra.
PG_CPPFLAGS = -Isrc -isystem $(includedir_server) -DNDEBUG

# CRoaring is the source release that CROARING names, or else the one that `make deps` fetched, or else
# the system's. A link remembers the first, for the `sudo make install` that follows, and hides from make
# any space in its path.
ifneq ($(value CROARING),)
$(if $(shell scripts/link-croaring '$(subst ','\'',$(value CROARING))' .croaring && echo linked),,$(error no CRoaring))
endif
ROARING_SOURCES := $(sort $(wildcard .croaring/src/*.c .croaring/src/*/*.c))
ifneq ($(ROARING_SOURCES),)
OBJS += $(ROARING_SOURCES:.croaring/src/%.c=.croaring-objects/%.o)
PG_CPPFLAGS += -isystem .croaring/include
SHLIB_LINK = -Wl,--gc-sections -lm
else ifneq ($(wildcard $(DEPS)/libs/lib/libroaring.so),)
# It is installed beside the module, which then outlives the checkout.
FETCHED_ROARING = $(DEPS)/libs/lib/libroaring.so
PRIVATE_LIBS = $(pkglibdir)/bitkit-libs
SHLIB_LINK = $(FETCHED_ROARING) -Wl,-rpath,'$$ORIGIN/bitkit-libs' -lm
else
SHLIB_LINK = -lroaring -lm
endif

# xxHash is compiled in from its header.
PG_CPPFLAGS += $(addprefix -isystem ,$(wildcard $(DEPS)/libs/include))

# JIT bitcode would need clang, and these functions are too large to inline.
override with_llvm = no

PGXS := $(shell $(PG_CONFIG) --pgxs)
ifeq ($(wildcard $(PGXS)),)
$(error $(PG_CONFIG) leads to no PostgreSQL development files: set PG_CONFIG, or run `make deps`)
endif
ifeq ($(filter 14 15 16 17 18,$(shell $(PG_CONFIG) --version | sed -E 's/^[^ ]* ([0-9]+).*/\1/')),)
$(error bitkit supports PostgreSQL 14 to 18, and $(PG_CONFIG) leads to $(shell $(PG_CONFIG) --version): set PG_CONFIG)
endif
include $(PGXS)

# conda-forge's PostgreSQL names a compiler of its own, which need not be on PATH.
CC := $(or $(firstword $(wildcard $(addsuffix /$(firstword $(CC)),$(bindir) $(DEPS)/compiler/bin))),$(CC))

# Under C23, which new compilers choose, the headers of PostgreSQL 14 and 15 refuse every tree walker.
override CFLAGS += -std=gnu17 -Wall -Wextra -Wno-declaration-after-statement -fvisibility=hidden -MMD -MP
-include $(OBJS:.o=.d)

# Its symbols are hidden like bitkit's own, and the linker drops the functions that are never called.
.croaring-objects/%.o: .croaring/src/%.c
	@$(MKDIR_P) $(@D)
	$(CC) $(CFLAGS:-O2=-O3) -w -ffunction-sections -fdata-sections $(CPPFLAGS) -c -o $@ $<

.PHONY: check-prerequisites install-migration uninstall-migration
check-prerequisites:
	@$(CC) $(CPPFLAGS) $(if $(filter-out 0,$(ALLOW_UNTESTED_CROARING)),-DBITKIT_ALLOW_UNTESTED_CROARING) \
		-fsyntax-only scripts/prerequisites.c || { printf '%s\n' >&2 '' \
		'bitkit needs a C compiler, CRoaring 3.0 to 5.1, and xxHash 0.8 or later. There are two ways to get them:' \
		'  - With micromamba, mamba or conda on PATH, run `make deps`, which fetches them from conda-forge.' \
		'  - Unpack a source release from https://github.com/RoaringBitmap/CRoaring/releases, install' \
		'    your system'\''s xxHash (on Debian, libxxhash-dev), and run `make CROARING=folder`.'; exit 1; }

# Objects built for one server do not load into another. CRoaring's headers count by content, so that
# a library upgraded in place is checked again.
CROARING_HEADER = $(shell $(CC) $(CPPFLAGS) -E -P -include roaring/roaring_version.h -x c /dev/null 2>/dev/null | cksum)
BUILT_FOR := $(VERSION) $(includedir_server) $(FETCHED_ROARING) $(firstword $(ROARING_SOURCES)) $(CROARING_HEADER)
$(OBJS): .built-for
ifneq ($(strip $(BUILT_FOR)),$(shell cat .built-for 2>/dev/null))
.built-for: check-prerequisites
endif
.built-for:
	@echo $(BUILT_FOR) >$@

bitkit--1.2.sql: $(OBJECT_FRAGMENTS) scripts/join.awk
	awk -f scripts/join.awk $(OBJECT_FRAGMENTS) >$@
bitkit--1.1--1.2.sql: $(UPDATE_FRAGMENTS) $(OBJECT_FRAGMENTS) scripts/join.awk
	awk -f scripts/join.awk $(UPDATE_FRAGMENTS) >$@
.DELETE_ON_ERROR:

# The stand-ins for the peers' extensions, and the demo.
include compat/install.mk
include test/demo/install.mk

install: install-migration
install-migration:
	$(MKDIR_P) '$(DESTDIR)$(datadir)/bitkit'
	$(INSTALL_SCRIPT) scripts/migrate/bitkit-migrate '$(DESTDIR)$(datadir)/bitkit'
	$(INSTALL_DATA) scripts/migrate/*.sql '$(DESTDIR)$(datadir)/bitkit'

uninstall: uninstall-migration
uninstall-migration:
	rm -rf '$(DESTDIR)$(datadir)/bitkit'

ifneq ($(FETCHED_ROARING),)
.PHONY: install-roaring uninstall-roaring
install: install-roaring
install-roaring:
	$(MKDIR_P) '$(DESTDIR)$(PRIVATE_LIBS)'
	$(INSTALL_SHLIB) $(FETCHED_ROARING).[0-9][0-9] '$(DESTDIR)$(PRIVATE_LIBS)'

uninstall: uninstall-roaring
uninstall-roaring:
	rm -rf '$(DESTDIR)$(PRIVATE_LIBS)'
endif
