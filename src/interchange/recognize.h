/* Naming the format of bytes that were given to the wrong reader. */
#ifndef BITKIT_INTERCHANGE_RECOGNIZE_H
#define BITKIT_INTERCHANGE_RECOGNIZE_H

#include "roaring/core/width.h"

/*
 * A hint that names each format that the bytes are valid in and the function that reads them, or
 * NULL if there is none. The portable format of `width` itself is not tried. Bad bytes raise no
 * error.
 */
extern const char *bk_recognize_bitmap(const char *data, Size size, BkWidth width);

#endif
