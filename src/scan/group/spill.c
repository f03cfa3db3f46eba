/*
 * The temporary files that groups are written to when they outgrow memory. A few bits of a group's
 * hash choose its file, so all its records meet again. A file that is still too large is divided by
 * the next bits.
 */
#include "prelude.h"

#include "nodes/pg_list.h"
#include "utils/datum.h"
#include "utils/expandeddatum.h"

#include "scan/group/spill.h"

/* The table is divided into as many files as the memory has buffers for, and a file into fewer. */
#define FEWEST_BITS 5
#define MOST_BITS 8

typedef struct Part
{
	BufFile *file;
	int64 record_count;
	int used_bits; /* of the hash, which all its groups have in common */
} Part;

struct BkSpill
{
	MemoryContext memory;
	Part input; /* has no file while the table is being read */
	int table_bits;
	Part *outputs; /* NULL until the input sends a group to one */

	List *unread;
	int64 files_read;
};

BkSpill *
bk_spill_create(Size buffer_bytes)
{
	BkSpill *spill = palloc0(sizeof(BkSpill));

	spill->memory = CurrentMemoryContext;
	spill->table_bits = FEWEST_BITS;
	while (spill->table_bits < MOST_BITS &&
		   (Size) BLCKSZ << (spill->table_bits + 1) <= buffer_bytes)
		spill->table_bits++;
	return spill;
}

/* How many bits of the hash divide the current input. */
static int
division_bits(const BkSpill *spill)
{
	return spill->input.file == NULL ? spill->table_bits : FEWEST_BITS;
}

bool
bk_spill_has_begun(const BkSpill *spill)
{
	return spill->outputs != NULL;
}

bool
bk_spill_can_divide(const BkSpill *spill)
{
	return spill->input.used_bits + division_bits(spill) <= 64;
}

int64
bk_spill_files_read(const BkSpill *spill)
{
	return spill->files_read;
}

BufFile *
bk_spill_add_record(BkSpill *spill, uint64 hash)
{
	Assert(bk_spill_can_divide(spill));

	int bits = division_bits(spill);

	if (spill->outputs == NULL)
		spill->outputs = MemoryContextAllocZero(spill->memory, sizeof(Part) << bits);

	Part *part = &spill->outputs[(hash >> spill->input.used_bits) & ((1 << bits) - 1)];

	if (part->file == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(spill->memory);

		*part = (Part){BufFileCreateTemp(false), 0, spill->input.used_bits + bits};
		MemoryContextSwitchTo(caller);
	}

	part->record_count++;
	return part->file;
}

static void
end_input(BkSpill *spill)
{
	MemoryContext caller = MemoryContextSwitchTo(spill->memory);

	for (int i = 0; spill->outputs != NULL && i < 1 << division_bits(spill); i++)
		if (spill->outputs[i].file != NULL)
			spill->unread = lappend(spill->unread,
									memcpy(palloc(sizeof(Part)), &spill->outputs[i], sizeof(Part)));
	if (spill->outputs != NULL)
		pfree(spill->outputs);
	spill->outputs = NULL;
	if (spill->input.file != NULL)
		BufFileClose(spill->input.file);
	spill->input = (Part){0};
	MemoryContextSwitchTo(caller);
}

/* The newest file comes first, which keeps few of them open. */
static bool
start_next_input(BkSpill *spill)
{
	end_input(spill);
	if (spill->unread == NIL)
		return false;
	spill->input = *(Part *) llast(spill->unread);
	pfree(llast(spill->unread));
	spill->unread = list_delete_last(spill->unread);
	return true;
}

BufFile *
bk_spill_next_file(BkSpill *spill, int64 *record_count)
{
	if (!start_next_input(spill))
		return NULL;
	if (BufFileSeek(spill->input.file, 0, 0, SEEK_SET) != 0)
		ereport(ERROR, errcode_for_file_access(),
				errmsg("could not rewind a temporary file of the batch scan"));
	spill->files_read++;
	*record_count = spill->input.record_count;
	return spill->input.file;
}

void
bk_spill_reset(BkSpill *spill)
{
	while (start_next_input(spill))
		continue;
}

void
bk_spill_read(BufFile *file, void *into, Size size)
{
	Size found = size > 0 ? BufFileRead(file, into, size) : 0;

	if (found != size)
		ereport(ERROR, errcode_for_file_access(),
				errmsg("could not read from a temporary file of the batch scan: read only %zu of "
					   "%zu bytes",
					   found, size));
}

/* A value is its size, which is 0 for NULL, and then its bytes. */
void
bk_spill_write_value(BufFile *file, NullableDatum value, bool by_value, int length)
{
	void *bytes = &value.value;
	uint32 size = value.isnull ? 0 : sizeof(Datum);

	if (!value.isnull && !by_value)
	{
		if (length == -1 && VARATT_IS_EXTERNAL_EXPANDED(DatumGetPointer(value.value)))
			value.value = datumCopy(value.value, false, length);
		bytes = DatumGetPointer(value.value);
		size = datumGetSize(value.value, false, length);
	}
	BufFileWrite(file, &size, sizeof(size));
	if (size > 0)
		BufFileWrite(file, bytes, size);
}

NullableDatum
bk_spill_read_value(BufFile *file, bool by_value)
{
	NullableDatum value = {0, false};
	uint32 size;

	bk_spill_read(file, &size, sizeof(size));
	if (size == 0)
		return (NullableDatum){0, true};
	if (!by_value)
		value.value = PointerGetDatum(palloc(size));
	bk_spill_read(file, by_value ? (void *) &value.value : DatumGetPointer(value.value), size);
	return value;
}
