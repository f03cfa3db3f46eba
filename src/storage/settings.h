/* The settings and statistics of the caches. */
#ifndef BITKIT_STORAGE_SETTINGS_H
#define BITKIT_STORAGE_SETTINGS_H

extern void bk_storage_init(void);

#endif
