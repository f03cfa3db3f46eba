/*
 * Functions f(source, key) that look an integer up in a table, such as rb_id. They are strict, and
 * may be volatile: it is enough that equal keys give one result, in whatever order they come.
 */
#ifndef BITKIT_SCAN_EXPR_LOOKUP_H
#define BITKIT_SCAN_EXPR_LOOKUP_H

#include "scan/read/batch.h"

typedef struct BkLookup
{
	PGFunction function; /* by which the call is recognised */

	/* Runs once a scan, in memory that lasts as long, when the first key arrives. */
	void *(*begin)(const struct BkLookup *lookup, Datum source);

	/* Runs in a short-lived memory context. A result of 0 stands for NULL. */
	void (*find)(void *state, BkVector keys, int count, int32 *results);
} BkLookup;

/* Called while the module loads. The lookups must be static. */
extern void bk_register_lookups(const BkLookup *lookups, int count);

/* Whether an expression has a volatile function that is not a lookup. */
extern bool bk_depends_on_call_order(Node *expression);

#endif
