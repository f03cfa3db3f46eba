/* What loading the module does for the batch scan. */
#ifndef BITKIT_SCAN_INIT_H
#define BITKIT_SCAN_INIT_H

extern void bk_scan_init(void);

#endif
