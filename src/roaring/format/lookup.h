/*
 * Questions about a stored value that its directory and at most one container can answer. They
 * read slices, and build no view of the rest.
 */
#ifndef BITKIT_ROARING_FORMAT_LOOKUP_H
#define BITKIT_ROARING_FORMAT_LOOKUP_H

#include "storage/reader.h"
#include "roaring/core/width.h"

extern bool bk_stored_contains(BkReader *reader, BkWidth width, uint64 member);

/* How many members are at most `member`. */
extern uint64 bk_stored_rank(BkReader *reader, BkWidth width, uint64 member);

/* The least or the greatest member. False if there is none. */
extern bool bk_stored_extreme(BkReader *reader, BkWidth width, bool greatest, uint64 *member);

#endif
