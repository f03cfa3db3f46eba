/* The settings of Roaring bitmaps. */
#include "bitkit.h"

void
bk_roaring_init(void)
{
}
