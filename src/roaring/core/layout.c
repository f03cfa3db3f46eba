/* Choosing the stored form of each chunk, and measuring the result. */
#include "prelude.h"

#include "roaring/core/layout.h"

/* Runs of two members or fewer are never smaller than an array. */
#define FEWEST_IN_USEFUL_RUN 3

static inline void
choose_form(BkChunk *chunk, BkForms forms)
{
	bool is_run = chunk->type == BK_RUN_CONTAINER;

	chunk->form = bk_plain_form(chunk->count);
	if (forms == BK_FORMS_NO_RUNS || (forms == BK_FORMS_UNCHANGED && !is_run) ||
		(forms != BK_FORMS_UNCHANGED && chunk->count < FEWEST_IN_USEFUL_RUN))
		return;

	int runs = bk_chunk_run_count(chunk);
	Size as_runs = bk_body_size(BK_RUN_CONTAINER, chunk->count, runs);
	Size plain = bk_body_size(chunk->form, chunk->count, 0);

	if (forms == BK_FORMS_UNCHANGED || as_runs < plain ||
		(as_runs == plain && is_run && forms == BK_FORMS_IMPROVED))
	{
		chunk->form = BK_RUN_CONTAINER;
		chunk->form_runs = (uint16) runs;
	}
}

BkBucket
bk_plan_bucket(const BkSet *set, int64 first, Size start)
{
	uint32 high = first < set->length ? (uint32) (set->chunks[first].key >> 16) : 0;
	bool has_runs = false;
	int64 end = first;

	for (; end < set->length && set->chunks[end].key >> 16 == high; end++)
		has_runs |= set->chunks[end].form == BK_RUN_CONTAINER;
	return bk_bucket_layout(high, start, (uint32) (end - first), has_runs);
}

Size
bk_set_measure(const BkSet *set, BkWidth width, BkForms forms)
{
	Size size = 0;

	if (set->length > 0 && set->chunks[set->length - 1].key > bk_width_last_member(width) >> 16)
		ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
				errmsg("member is out of range for type %s", bk_width_type_name(width)));
	for (int64 i = 0; i < set->length; i++)
	{
		CHECK_FOR_INTERRUPTS();
		choose_form(&set->chunks[i], forms);
		size += bk_stored_body_size(&set->chunks[i]);
	}
	if (width == BK_WIDTH_32)
		return bk_plan_bucket(set, 0, size).bodies;

	size += 8;
	for (int64 first = 0; first < set->length;)
	{
		BkBucket bucket = bk_plan_bucket(set, first, size + 4);

		CHECK_FOR_INTERRUPTS();
		size = bucket.bodies;
		first += bucket.length;
	}
	return size;
}
