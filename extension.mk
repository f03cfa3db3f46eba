# The PGXS build: compiles, installs and checks the extension. Downloads nothing.

EXTENSION = bitkit
MODULE_big = bitkit
OBJS = $(patsubst %.c,%.o,$(sort $(wildcard src/*.c src/*/*.c)))

FRAGMENTS = $(sort $(wildcard sql/install/*.sql))
DATA_built = bitkit--1.0.sql
DATA = $(wildcard sql/update/bitkit--*--*.sql)

REGRESS = $(sort $(basename $(notdir $(wildcard sql/*.sql))))
REGRESS_OPTS = --load-extension=bitkit --encoding=UTF8 --no-locale
EXTRA_CLEAN = $(OBJS:.o=.d)

PG_CONFIG ?= $(or $(wildcard $(BITKIT_DEPS)/postgres/bin/pg_config),pg_config)

# Server headers count as system headers: they are not clean under -Wextra.
PG_CPPFLAGS = -Isrc -isystem $(includedir_server) -DNDEBUG

# A CRoaring fetched by `make deps` is installed beside the module, which then
# outlives the checkout. xxHash is compiled in from its header.
FETCHED_ROARING = $(wildcard $(BITKIT_DEPS)/libs/lib/libroaring.so)
PRIVATE_LIBS = $(pkglibdir)/bitkit-libs
ifneq ($(FETCHED_ROARING),)
PG_CPPFLAGS += -isystem $(BITKIT_DEPS)/libs/include
SHLIB_LINK = $(FETCHED_ROARING) -Wl,-rpath,'$$ORIGIN/bitkit-libs' -lm
else
SHLIB_LINK = -lroaring -lm
endif

# JIT bitcode would need clang, and these functions are too large to inline.
override with_llvm = no

PGXS := $(shell $(PG_CONFIG) --pgxs)
ifeq ($(wildcard $(PGXS)),)
$(error $(PG_CONFIG) leads to no PostgreSQL development files: run `make deps`)
endif
include $(PGXS)

# conda-forge's PostgreSQL names a compiler that sits in its own bin folder.
CC := $(or $(wildcard $(bindir)/$(firstword $(CC))),$(CC))

override CFLAGS += -Wall -Wextra -Wno-declaration-after-statement -fvisibility=hidden -MMD -MP
-include $(OBJS:.o=.d)

$(DATA_built): sql/install/join.awk $(FRAGMENTS)
	awk -f $^ >$@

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
