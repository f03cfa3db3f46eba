/*
 * The portable Roaring format, in both widths; docs/roaringbitmap.md describes it. A 64-bit value
 * is a list of buckets, and a 32-bit value is one bucket without the framing.
 */
#ifndef BITKIT_ROARING_FORMAT_FORMAT_H
#define BITKIT_ROARING_FORMAT_FORMAT_H

#include "roaring/core/layout.h"

#define BK_COOKIE_NO_RUNS 12346
#define BK_COOKIE_RUNS 12347

/* view.c */

/* A chunk over the stored body of a container. */
extern BkChunk bk_view_body(uint64 key, uint8 form, uint32 count, const char *body);

typedef struct BkFormatFault
{
	const char *reason; /* a sentence */
	bool in_framing;    /* as opposed to in the members */
	const char *hint;   /* or NULL */
	Size used;          /* where a valid value ends; bk_view_input() sets it */
} BkFormatFault;

/* A set that borrows from a stored value. */
extern BkSet bk_view_stored(const char *data, Size size, BkWidth width);

/*
 * The same over untrusted bytes, which are checked in full. False, with a fault, if they are
 * invalid. Only zeros may follow the value.
 */
extern bool bk_view_input(const char *data, Size size, BkWidth width, BkSet *view,
						  BkFormatFault *fault);

/* write.c */

/* Writes a set that has just been measured. */
extern void bk_set_write(const BkSet *set, BkWidth width, char *out);

/* Both steps, into a new varlena. */
extern bytea *bk_set_flatten(const BkSet *set, BkWidth width, BkForms forms);

#endif
