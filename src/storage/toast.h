/* Reading values out of TOAST tables. */
#ifndef BITKIT_STORAGE_TOAST_H
#define BITKIT_STORAGE_TOAST_H

#include "storage/itemptr.h"

/* Tells a stored value from a later one that is given the same value id. */
typedef struct BkToastIdentity
{
	Oid relfilenode;
	TransactionId xmin; /* of the first chunk, as written: freezing leaves it alone */
	ItemPointerData first_chunk;
} BkToastIdentity;

/* One index probe. False if the value is gone. */
extern bool bk_toast_identify(const struct varlena *stored, BkToastIdentity *identity);

extern bool bk_toast_same_identity(BkToastIdentity *a, BkToastIdentity *b);

/* Whether the value is out of line and uncompressed. */
extern bool bk_toast_can_slice(const struct varlena *stored);

/* Reads the whole payload of such a value, which has `size` bytes. */
extern void bk_toast_read(const struct varlena *stored, char *out, Size size,
						  BkToastIdentity *identity);

#endif
