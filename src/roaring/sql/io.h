/* Validation of Roaring bytes that come from outside. */
#ifndef BITKIT_ROARING_SQL_IO_H
#define BITKIT_ROARING_SQL_IO_H

#include "roaring/core/set.h"

/* A view of the bytes. If they are invalid, raises the error or saves it and returns false. */
extern bool bk_roaring_validate(const char *data, Size size, BkWidth width, bool from_text,
								BkSet *view, Node *escontext);

#endif
