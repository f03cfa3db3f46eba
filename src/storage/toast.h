/* Reading values out of TOAST tables. */
#ifndef BITKIT_STORAGE_TOAST_H
#define BITKIT_STORAGE_TOAST_H

#include "storage/itemptr.h"

/* Tells a stored value from a later one that is given the same value id. */
typedef struct BkToastIdentity
{
	bool is_known;     /* false if the value is gone, or its TOAST table is not a heap */
	bool is_shareable; /* it is known, and other backends can read it */
	Oid relfilenode;
	TransactionId xmin; /* of the first TOAST row, as written: freezing leaves it alone */
	ItemPointerData first_row;
} BkToastIdentity;

/* Costs one index probe. */
extern BkToastIdentity bk_toast_identify(const struct varlena *stored);

/* An unknown identity equals nothing. */
extern bool bk_toast_same_identity(const BkToastIdentity *a, const BkToastIdentity *b);

/* Whether the value is out of line and uncompressed. */
extern bool bk_toast_can_slice(const struct varlena *stored);

/* Reads the whole payload of such a value, which has `size` bytes. */
extern void bk_toast_read(struct varlena *stored, char *out, Size size, BkToastIdentity *identity);

#endif
