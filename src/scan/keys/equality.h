/* Which values the batch scan can tell apart by their bytes. */
#ifndef BITKIT_SCAN_KEYS_EQUALITY_H
#define BITKIT_SCAN_KEYS_EQUALITY_H

#include "nodes/primnodes.h"

typedef enum BkEquality
{
	BK_EQUALITY_OTHER,
	BK_EQUALITY_WORD, /* passed by value */
	BK_EQUALITY_UUID,
	BK_EQUALITY_VARLENA,
	BK_EQUALITY_PADDED /* char(n), whose trailing spaces do not count */
} BkEquality;

/* For any values that the operator may be given. */
extern BkEquality bk_operator_equality(Oid operator_id, Oid collation);

/* For the values of one expression, as DISTINCT compares them. */
extern BkEquality bk_value_equality(const Expr *value, Oid operator_id);

/* The same, but equal values must also look the same, because a group shows only one of them. */
extern BkEquality bk_key_equality_of(const Expr *key, Oid operator_id);

#endif
