# Stand-ins for the extensions that bitkit replaces. docs/migrating.md says when they are needed.

STAND_INS = hll roaringbitmap
STAND_IN_FOLDER = $(DESTDIR)$(datadir)/extension

.PHONY: install-compat uninstall-compat
install-compat:
	@compat/stand-ins $(if $(filter 1 yes,$(REPLACE_PEERS)),replace,install) \
		'$(STAND_IN_FOLDER)' $(MAJORVERSION) $(STAND_INS)

uninstall: uninstall-compat
uninstall-compat:
	@compat/stand-ins uninstall '$(STAND_IN_FOLDER)' $(MAJORVERSION) $(STAND_INS)
