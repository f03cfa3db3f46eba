/* What loading the module does for bit-sliced indexes. */
#ifndef BITKIT_BSI_INIT_H
#define BITKIT_BSI_INIT_H

extern void bk_bsi_init(void);

#endif
