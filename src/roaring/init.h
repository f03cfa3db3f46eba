/* What loading the module does for Roaring bitmaps. */
#ifndef BITKIT_ROARING_INIT_H
#define BITKIT_ROARING_INIT_H

extern void bk_roaring_init(void);

#endif
