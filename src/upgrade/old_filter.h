/* Filter tables that 1.0 or 1.1 made. */
#ifndef BITKIT_UPGRADE_OLD_FILTER_H
#define BITKIT_UPGRADE_OLD_FILTER_H

/* Called while the module loads. */
extern void bk_old_filter_init(void);

extern void bk_migrate_filter_tables(void);

#endif
