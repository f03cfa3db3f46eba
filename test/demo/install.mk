# Installs the demo, so that it runs without the checkout.

.PHONY: install-demo uninstall-demo
install: install-demo
install-demo:
	$(MKDIR_P) '$(DESTDIR)$(datadir)/bitkit/demo'
	$(INSTALL_SCRIPT) test/demo/run '$(DESTDIR)$(datadir)/bitkit/demo'
	$(INSTALL_DATA) test/demo/*.sql '$(DESTDIR)$(datadir)/bitkit/demo'

uninstall: uninstall-demo
uninstall-demo:
	rm -rf '$(DESTDIR)$(datadir)/bitkit/demo'
