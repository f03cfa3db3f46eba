/* Bit-sliced indexes as SQL values. */
#include "prelude.h"

#include "bsi/core/lookup.h"
#include "bsi/sql/datum.h"

BkBsi
bk_bsi_read(Datum datum)
{
	BkReader reader;

	bk_reader_open(&reader, datum);
	return bk_bsi_view(bk_reader_whole(&reader), reader.size);
}

BkBsi
bk_bsi_read_header(Datum datum)
{
	BkReader reader;

	bk_reader_open(&reader, datum);
	return bk_bsi_stored_header(&reader);
}

Datum
bk_bsi_partial_result(const BkBsi *bsi)
{
	return PointerGetDatum(bsi->owned != NULL ? bsi->owned : bk_bsi_copy(bsi).owned);
}

Datum
bk_bsi_result(const BkBsi *bsi)
{
	if (bsi->depth > BK_BSI_BIGINT_DEPTH)
	{
		BkSet beyond = bk_bsi_between(bsi, PG_INT64_MIN, PG_INT64_MAX, false);

		ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
				errmsg("value is out of range for type %s", bk_bsi_type_name(bsi->width)),
				errdetail("The value of id " INT64_FORMAT " does not fit bigint.",
						  bk_member_to_number(bk_set_member_at(&beyond, 0), bsi->width)));
	}
	return bk_bsi_partial_result(bsi);
}
