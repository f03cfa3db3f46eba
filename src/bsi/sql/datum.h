/* Bit-sliced indexes as SQL values. */
#ifndef BITKIT_BSI_SQL_DATUM_H
#define BITKIT_BSI_SQL_DATUM_H

#include "bsi/core/index.h"

/*
 * A bsi, bsi64 or bsi_partial, which may be the running state of an aggregate. It is borrowed on
 * the terms of storage/reader.h.
 */
extern BkBsi bk_bsi_read(Datum datum);

#define BK_GETARG_BSI(n) bk_bsi_read(PG_GETARG_DATUM(n))

/* Fetches only the header: every field is set but `data`. */
extern BkBsi bk_bsi_read_header(Datum datum);

/* The index as a bsi_partial. A borrowed one is copied. */
extern Datum bk_bsi_partial_result(const BkBsi *bsi);

/* The same as a bsi or bsi64. Raises 22003 if a value does not fit bigint. */
extern Datum bk_bsi_result(const BkBsi *bsi);

#endif
