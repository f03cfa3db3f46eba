/* The time between installing a new library and running the extension's update. */
#ifndef BITKIT_SERVER_VERSION_H
#define BITKIT_SERVER_VERSION_H

#define BK_AWAITS_UPDATE                                                                           \
	"The extension is older than its library. Run ALTER EXTENSION bitkit UPDATE."

extern bool bk_is_up_to_date(void);

/* Raises 55000 unless it is. */
extern void bk_require_update(void);

#endif
