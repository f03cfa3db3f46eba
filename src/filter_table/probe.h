/* Answering for a filter table: under which snapshots, and whether "absent" can be believed. */
#ifndef BITKIT_FILTER_TABLE_PROBE_H
#define BITKIT_FILTER_TABLE_PROBE_H

#include "filter_table/kind.h"
#include "filter_table/reader.h"

/*
 * Sets found[i] where hashes[i] may be present. While the filter is in doubt that is all of them,
 * unless the probe is for an add, which then raises 55000.
 */
extern void bk_filter_probe(Oid id, BkKeyType key_type, const uint64 *hashes, Size count,
							bool *found, bool is_for_add);

/* A whole filter, with what this transaction has yet to write. */
typedef struct BkSurvey
{
	BkBloomShape shape;
	bool has_shape;
	const char *doubt;
	BkTableCensus census;
	bytea *value; /* if that was asked for, and there is no doubt */
} BkSurvey;

extern BkSurvey bk_filter_survey(Oid id, bool wants_value);

extern void bk_refuse_in_doubt(Oid id, const char *action, const char *doubt)
	__attribute__((noreturn));

#endif
